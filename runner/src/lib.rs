//! Runs hubspec's cases against targets: live endpoints, adapters, files and the built-in implementations.

#![warn(missing_docs)]

pub mod adapter;
mod again;
mod assignments;
pub mod bailinghub;
pub mod input;
mod job;
pub mod live;
mod private;
mod process;
mod readiness;
pub mod registry;
mod servers;
mod session;
mod startup;
mod state_command;
mod subjects;
mod suite;
pub mod targets;

pub use job::Job;
pub use private::redact_env_file_variables;
pub use process::Leftovers;
pub use servers::Servers;
pub use session::Session;
pub use startup::Startup;
pub use suite::{Descriptor, SuiteSettings};
