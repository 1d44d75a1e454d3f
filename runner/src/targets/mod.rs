//! The suites. Each has a module with its descriptor, its settings and its `check`.

pub mod callback;
pub mod connector;
pub mod hub;
pub mod lint;
pub mod provider;
pub mod reference_hub;
pub mod reference_sdk;
pub mod sdk;
pub mod source;

pub use crate::live;
use crate::{Descriptor, Job};

/// The one list of suites. The subcommands, `hubspec.toml`, `list`, `explain` and `selftest` all follow it.
pub const SUITES: &[&Descriptor] = &[
    &provider::SUITE,
    &connector::SUITE,
    &callback::SUITE,
    &hub::SUITE,
    &sdk::SUITE,
    &lint::SUITE,
];

/// A target, with the settings of its command.
pub enum Suite {
    /// As `hubspec provider`.
    Provider(Box<provider::Settings>),
    /// As `hubspec connector`.
    Connector(Box<connector::Settings>),
    /// As `hubspec callback`.
    Callback(Box<callback::Settings>),
    /// As `hubspec hub`.
    Hub(hub::Settings),
    /// As `hubspec sdk`.
    Sdk(sdk::Settings),
}

impl From<Suite> for Job {
    fn from(suite: Suite) -> Self {
        match suite {
            Suite::Provider(settings) => Self::new(*settings),
            Suite::Connector(settings) => Self::new(*settings),
            Suite::Callback(settings) => Self::new(*settings),
            Suite::Hub(settings) => Self::new(settings),
            Suite::Sdk(settings) => Self::new(settings),
        }
    }
}
