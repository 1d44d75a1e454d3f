//! One model of a body, and the comparisons of bodies that are the proof behind a verdict.

pub(crate) mod changes;
pub(crate) mod conventions;
mod keys;
mod model;
pub(crate) mod records;
mod similarity;

pub(crate) use self::keys::{is_id_key, split_key};
pub(crate) use self::model::{Body, Field, Format, ValueKind, strip_bom};
pub(crate) use self::similarity::{Similarity, compare_bodies};
