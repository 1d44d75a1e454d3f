//! `wiremock-peer PORT FILE` serves the file with the `wiremock` crate.

use std::error::Error;
use std::net::{Ipv4Addr, TcpListener};

use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, port, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: wiremock-peer PORT FILE".into());
    };
    let response = ResponseTemplate::new(200).set_body_raw(std::fs::read(file)?, "application/json");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.parse()?))?;
    let server = MockServer::builder()
        .listener(listener)
        .disable_request_recording()
        .start()
        .await;
    Mock::given(matchers::path("/.well-known/bailing/tools.json"))
        .respond_with(response)
        .mount(&server)
        .await;
    std::future::pending().await
}
