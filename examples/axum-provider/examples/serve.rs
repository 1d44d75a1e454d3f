//! Serves the example shop: `HUBSPEC_SECRET=... cargo run -p axum-provider --example serve`.

use std::error::Error;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let secret = std::env::var("HUBSPEC_SECRET").unwrap_or_default();
    if secret.is_empty() {
        return Err("set HUBSPEC_SECRET".into());
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
    Ok(axum::serve(listener, axum_provider::app(&secret)).await?)
}
