//! The rules of hubspec, and the cases that check them.
//!
//! Each suite has `RULES` and `list_cases(seed)`. A [`Case`] observes a target and gives a [`Verdict`]; running
//! cases and printing results is left to the caller.

pub mod assumptions;
pub mod callback;
mod case;
pub mod connector;
pub mod evidence;
mod filter;
pub mod hub;
pub mod lint;
mod live;
pub mod ops;
pub mod provider;
mod rule;
pub mod sdk;
mod setting;
mod signing;
mod verdict;

pub use case::{Case, CaseInfo, DEFAULT_SEED, WHOLE_RULE};
pub use filter::Filter;
pub use live::body::conventions::{InvalidSuccessMarker, SuccessMarker};
pub use live::client::{ClientOptions, TargetClient, limit_sockets};
pub use live::results::Recorder;
pub use live::state::StateCommand;
pub use rule::{Basis, Profile, Rule};
pub use verdict::{CheckResult, Verdict};
