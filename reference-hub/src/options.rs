//! The dependencies and the limits of a hub.

use std::sync::Arc;
use std::time::Duration;

use crate::{Clock, Network, Resolver, SystemResolver, Transport};

/// What an embedder may choose. Nothing here turns a check off.
#[derive(Clone)]
pub struct Options {
    /// Sends every request of the hub.
    pub transport: Arc<dyn Transport>,
    /// Looks up the hosts of connectors.
    pub resolver: Arc<dyn Resolver>,
    /// Gives the time.
    pub clock: Arc<dyn Clock>,
    /// Sent to providers as `X-Bailing-Client`. A job of a [`crate::Server`] sends its own client's name.
    pub client: String,
    /// The limits on tool calls and connector requests.
    pub bounds: Bounds,
}

/// The limits on tool calls and connector requests. Those of a catalog refresh are fixed by the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// For a whole request, with its look-up and its response. A tool may declare its own.
    pub timeout: Duration,
    /// The largest response of a connector, after decompression. A tool's may have 5 MiB.
    pub response_bytes: usize,
    /// For each connector. Probes have an allowance of their own, of the same size.
    pub calls_per_minute: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            transport: Arc::new(Network::default()),
            resolver: Arc::new(SystemResolver),
            clock: Arc::new(hubspec_system::now),
            client: "hubspec-reference-hub".to_owned(),
            bounds: Bounds::default(),
        }
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            response_bytes: 1 << 20,
            calls_per_minute: 60,
        }
    }
}
