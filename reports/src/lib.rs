//! The hubspec report: its model, baselines, merging and renderers.
//!
//! Targets pass through a [`Redactor`] once, and become a [`Report`]. Every [`Format`] is rendered from that.

#![warn(missing_docs)]

mod baseline;
mod bound;
mod compare;
mod escape;
mod evaluate;
mod finder;
mod identity;
mod json;
mod legacy;
mod merge;
mod model;
mod redact;
mod render;
mod stored;
mod view;

pub use baseline::Baseline;
pub use bound::DetailBudget;
pub use escape::{escape_control_characters, escape_multiline_text};
pub use evaluate::Conclusion;
pub use finder::{Form, Found, SecretFinder};
pub use identity::redact_url;
pub use merge::MergeError;
pub use model::*;
pub use redact::{Redactor, join_command};
pub use render::Format;
pub use stored::ReadError;
