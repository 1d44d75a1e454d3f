//! The engine that checks a live endpoint: a catalog, a tool, a connector or a callback receiver.
//!
//! A suite describes an [`endpoint::Endpoint`] and lists its [`request::CaseRequest`]s. An
//! [`context::EndpointContext`] sends them between two controls, and [`evaluate`] compares each response with its
//! request's expectation. A check of several steps is an async function on that context.

pub(crate) mod access;
pub(crate) mod batch;
pub(crate) mod body;
pub(crate) mod classify;
pub(crate) mod client;
pub(crate) mod context;
pub(crate) mod control;
pub(crate) mod diagnose;
pub(crate) mod endpoint;
pub(crate) mod evaluate;
pub(crate) mod observed;
pub(crate) mod path_variants;
pub(crate) mod request;
pub(crate) mod results;
pub(crate) mod state;
