//! How a target marks a result and a failure, as its own responses and `--success` show.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::model::{Body, Field, Format, ValueKind, hash};
use super::similarity::{Similarity, compare_bodies};

/// How many different known failures are kept.
const MAX_FAILURES: usize = 256;
/// A longer value is data or a message, and no status code.
const MAX_CODE_BYTES: usize = 20;

/// One `--success POINTER=JSON`.
#[derive(Clone, Debug)]
pub struct SuccessMarker {
    pointer: String,
    value: Value,
}

/// Why a `--success` cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("--success takes POINTER=JSON, such as /code=0 or '/status=\"ok\"'")]
pub struct InvalidSuccessMarker;

#[derive(Clone, Default)]
pub(crate) struct Conventions {
    declared: Vec<SuccessMarker>,
    failures: Vec<Arc<Body>>,
    /// The top-level fields that all results with nested data share, and that some known failure has with another value.
    success_codes: Vec<(u64, String)>,
    /// The top-level fields that all results share, beside nested data that differs between them.
    pub envelope: HashSet<(u64, String)>,
}

/// What the body of a 2xx is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BodyClass {
    /// It matches `--success`.
    DeclaredResult,
    /// It differs from every known failure.
    Result,
    /// It cannot be told from a known failure.
    Failure,
    /// It does not match `--success`.
    DeclaredFailure,
}

impl std::str::FromStr for SuccessMarker {
    type Err = InvalidSuccessMarker;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (pointer, json) = text.split_once('=').ok_or(InvalidSuccessMarker)?;
        let value = serde_json::from_str(json)
            .ok()
            .filter(|_| pointer.starts_with('/'));
        Ok(Self {
            pointer: pointer.to_owned(),
            value: value.ok_or(InvalidSuccessMarker)?,
        })
    }
}

impl SuccessMarker {
    fn is_in(&self, json: &Value) -> bool {
        json.pointer(&self.pointer).is_some_and(|found| {
            *found == self.value
                || found
                    .as_f64()
                    .is_some_and(|number| self.value.as_f64() == Some(number))
        })
    }
}

impl Conventions {
    pub fn new(declared: &[SuccessMarker]) -> Self {
        Self {
            declared: declared.to_vec(),
            ..Self::default()
        }
    }

    pub fn add_failure(&mut self, failure: Arc<Body>) {
        let is_known = |known: &Arc<Body>| is_same(known, &failure);
        if failure.format != Format::Empty
            && self.failures.len() < MAX_FAILURES
            && !self.failures.iter().any(is_known)
        {
            self.failures.push(failure);
        }
    }

    /// Learns what the 2xx bodies of the subject's reads share. Call it once the failures are added.
    pub fn learn_results(&mut self, results: &[Arc<Body>]) {
        let is_nested = |body: &&Arc<Body>| body.format == Format::Json && !body.is_flat();
        let is_new = |body: &&Arc<Body>| {
            self.failures
                .iter()
                .all(|failure| failure.shape != body.shape)
        };
        let nested: Vec<_> = results.iter().filter(is_nested).filter(is_new).collect();
        let list_fields = |body: &Body| -> HashSet<_> {
            body.get_top_fields()
                .iter()
                .map(|it| (it.path, it.value.clone()))
                .collect()
        };
        let mut fields = nested.iter().map(|body| list_fields(body));
        let shared = fields
            .next()
            .map(|first| fields.fold(first, |shared, own| &shared & &own))
            .unwrap_or_default();
        let digest_payload = |body: &Body| {
            hash(Vec::from_iter(
                body.fields[body.get_top_fields().len()..]
                    .iter()
                    .map(|it| &it.value),
            ))
        };
        let mut digests = nested.iter().map(|body| digest_payload(body));
        let first_digest = digests.next();
        // Two tools may return the same object with different details. Its id shows that it is no envelope.
        let is_object = nested.iter().any(|body| {
            body.get_top_fields()
                .iter()
                .any(|it| super::keys::is_primary_key(&it.key))
        });
        if !is_object && digests.any(|digest| Some(digest) != first_digest) {
            self.envelope = shared.clone();
        }
        let template = nested.first().filter(|_| !is_object);
        let is_in_envelope = |failure: &&Arc<Body>| {
            let paths = || template.into_iter().flat_map(|body| body.get_top_fields());
            let mut codes = failure
                .get_top_fields()
                .iter()
                .filter(|field| matches!(field.kind, ValueKind::Bool | ValueKind::Number));
            codes.all(|code| paths().any(|field| field.path == code.path))
        };
        let sets_apart = |(path, value): &(u64, String)| {
            let mut fields = self
                .failures
                .iter()
                .filter(is_in_envelope)
                .flat_map(|failure| failure.get_top_fields());
            template.is_some()
                && value.len() <= MAX_CODE_BYTES
                && fields.any(|field| field.path == *path && field.value != *value)
        };
        self.success_codes = shared.into_iter().filter(sets_apart).collect();
    }

    /// `bytes` is the body as it arrived.
    pub fn classify(&self, body: &Body, bytes: &[u8]) -> BodyClass {
        if body.format == Format::Json && !self.declared.is_empty() {
            let json = serde_json::from_slice(super::model::strip_bom(bytes)).unwrap_or_default();
            return match self.declared.iter().any(|marker| marker.is_in(&json)) {
                true => BodyClass::DeclaredResult,
                false => BodyClass::DeclaredFailure,
            };
        }
        let has_success_code = self.has_success_code(body);
        let is_like = |failure: &Arc<Body>| match body.format {
            Format::Json => failure.shape == body.shape && !has_opposite_flag(body, failure),
            Format::Markup | Format::Table => failure.shape == body.shape && !body.holds_record(),
            Format::Text | Format::Empty => is_same(failure, body),
        };
        match has_success_code {
            Some(true) => BodyClass::Result,
            Some(false) if !body.holds_record() => BodyClass::Failure,
            _ if self.failures.iter().any(is_like) => BodyClass::Failure,
            _ => BodyClass::Result,
        }
    }

    /// Whether `body` has the code that sets the target's results apart. `None` if it has no such field.
    fn has_success_code(&self, body: &Body) -> Option<bool> {
        let compare = |field: &Field| {
            let marker = self
                .success_codes
                .iter()
                .find(|(path, _)| *path == field.path)?;
            Some((field.kind != ValueKind::String, field.value == marker.1))
        };
        // A number or a flag decides before a string, which may be a message.
        body.get_top_fields()
            .iter()
            .filter_map(compare)
            .max()
            .map(|(_, matches)| matches)
    }
}

/// Whether a flag that is false in the failure is true in `body`, or the reverse.
fn has_opposite_flag(body: &Body, failure: &Body) -> bool {
    let is_opposite = |field: &Field| {
        failure
            .get_top_fields()
            .iter()
            .any(|other| other.path == field.path && other.value != field.value)
    };
    body.get_top_fields()
        .iter()
        .filter(|field| field.kind == ValueKind::Bool)
        .any(is_opposite)
}

fn is_same(one: &Body, other: &Body) -> bool {
    one.format == other.format
        && compare_bodies([one, one, other].map(|body| (body, None))) == Similarity::Same
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Arc<Body> {
        Body::parse(text.as_bytes(), "").into()
    }

    #[test]
    fn a_code_tells_a_result_from_a_failure_of_the_same_structure() {
        let mut conventions = Conventions::default();
        conventions.add_failure(parse(r#"{"c":404,"m":"none","d":null}"#));
        let classify = |conventions: &Conventions, text: &str| {
            conventions.classify(&parse(text), text.as_bytes())
        };
        let written = r#"{"c":0,"m":"saved","d":null}"#;
        assert_eq!(classify(&conventions, written), BodyClass::Failure);
        conventions.learn_results(&[parse(r#"{"c":0,"m":"ok","d":{"name":"Ann Lee"}}"#)]);
        for (text, expected) in [
            (written, BodyClass::Result),
            (r#"{"c":500,"m":"ok","d":null}"#, BodyClass::Failure),
            (r#"{"c":500,"m":"down"}"#, BodyClass::Failure),
            ("[]", BodyClass::Result),
            ("", BodyClass::Result),
            ("id,name\n7,Ann", BodyClass::Result),
        ] {
            assert_eq!(classify(&conventions, text), expected, "{text}");
        }
    }

    #[test]
    fn any_declared_marker_decides_json_alone() {
        let conventions =
            Conventions::new(&["/c=0", r#"/s="ok""#].map(|text| text.parse().unwrap()));
        for (text, expected) in [
            (r#"{"c":0.0}"#, BodyClass::DeclaredResult),
            (r#"{"s":"ok"}"#, BodyClass::DeclaredResult),
            (r#"{"c":"0"}"#, BodyClass::DeclaredFailure),
            ("done", BodyClass::Result),
        ] {
            assert_eq!(
                conventions.classify(&parse(text), text.as_bytes()),
                expected,
                "{text}"
            );
        }
        assert!(
            ["code=0", "/code", "/s=ok"]
                .iter()
                .all(|text| text.parse::<SuccessMarker>().is_err())
        );
    }
}
