//! A mock Bailing provider, callback receiver and Kanyman connector that conforms, or misbehaves on request.
//!
//! The mock serves and records. It never evaluates: that is left to the test that uses it.
//!
//! | To | Use |
//! |---|---|
//! | Serve what `hubspec mock` serves | [`Mock::start`] |
//! | Give one test its own secret, catalog, acts and record | [`Mock::mount`] |
//! | Serve your own handler, or one that wraps the conforming [`Site`] | [`serve`] |
//!
//! ```
//! use hubspec_mock::{Act, Class, Config, Mock, Secret, Setup};
//! use hubspec_wire::{Client, Limits, Request};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let setup = Setup::new(Secret::new("a-test-secret"));
//! let mock = Mock::start(Config::default(), setup.clone()).await?;
//! let site = mock.mount(setup);
//! site.change(|setup| setup.acts.unsigned = Act::Status(429));
//!
//! // The code under test goes here.
//! let request = Request::new(http::Method::GET, site.spec_url().parse()?);
//! let limits = Limits::status_only(std::time::Duration::from_secs(10));
//! let response = Client::default().send(&request, limits).await?;
//!
//! assert_eq!(response.status, 429);
//! assert_eq!(site.requests()[0].class, Class::Unsigned);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod act;
mod connector;
mod log;
mod message;
mod mock;
mod provider;
mod receiver;
mod server;
mod site;
mod stream;
mod tls;

pub use act::{Act, Acts, UnknownAct};
pub use connector::{CONNECTOR_PATH, KEY_ID, MAX_NONCES, PREVIOUS_KEY_ID, definition, not_found};
pub use hubspec_contract::Secret;
pub use log::{Class, Endpoint, MAX_LOGGED_BODY_BYTES, MAX_LOGGED_REQUESTS, RecordedRequest};
pub use message::{Delivery, MockResponse, Reply, Request};
pub use mock::{Mock, Mounted};
pub use provider::{AUTHZ_PROBE_PATH, CATALOG, CATALOG_PATH};
pub use receiver::RECEIVER_PATH;
pub use server::{Config, MAX_HEAD_BYTES, MAX_REQUEST_BODY_BYTES, Server, serve, serve_up_to};
pub use site::{Intercept, Setup, Site};
pub use tls::Identity;
