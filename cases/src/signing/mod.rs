//! Builds the signed requests of every suite, correct or spoiled, and finds a verifier's signing defect.

mod blame;
pub(crate) mod invalid_credentials;
mod mutation;
pub(crate) mod search;
mod signer;
mod template;

pub(crate) use blame::blame;
pub(crate) use mutation::{Digits, RequestMutation};
pub(crate) use signer::{EVENT_ID_FIELD, Signed};
pub(crate) use template::{RequestTemplate, Scheme};
