//! The JSON that a v2 request carries, and the `OBJECT_NOT_FOUND` response to one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The subject of the safe probe, which touches no real object.
pub const PROBE_SUBJECT: &str = "kanyman_configuration_test";
/// The error code with which a connector says that no such object exists.
pub const NOT_FOUND_CODE: &str = "OBJECT_NOT_FOUND";

/// The body of a request to a connector. A model controls `input` and nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    /// Names this request. A signed 404 repeats it.
    pub request_id: String,
    /// The integration that makes the call, from the hub's validated context.
    pub integration_id: String,
    /// An opaque reference to the user, from the hub's validated context.
    pub subject: String,
    /// The objects that the call is about, from the hub's validated context.
    pub entities: Vec<Value>,
    /// The only part that the model chooses.
    pub input: Value,
}

impl Envelope {
    /// The request that activates a draft: its subject is no real user, and it names no entity.
    pub fn safe_probe(request_id: String, integration_id: String, input: Value) -> Self {
        Self {
            request_id,
            integration_id,
            subject: PROBE_SUBJECT.to_owned(),
            entities: Vec::new(),
            input,
        }
    }

    /// The request's body.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings and JSON values always serialize")
    }
}

/// An `OBJECT_NOT_FOUND` response. Whether it is signed is a matter of its headers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotFound {
    /// The `request_id` that the response repeats, if it has one.
    pub request_id: Option<String>,
}

impl NotFound {
    /// Recognises a 404 whose JSON has the code at `error.code`, `code` or `error`.
    pub fn read(status: u16, body: &[u8]) -> Option<Self> {
        let json: Value = serde_json::from_slice(body)
            .ok()
            .filter(|_| status == 404)?;
        let codes = [&json["error"]["code"], &json["code"], &json["error"]];
        let request_id = json["request_id"].as_str().map(str::to_owned);
        codes
            .iter()
            .any(|code| **code == NOT_FOUND_CODE)
            .then_some(Self { request_id })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_may_stand_in_three_places() {
        for body in [
            r#"{"request_id":"r","error":{"code":"OBJECT_NOT_FOUND"}}"#,
            r#"{"request_id":"r","code":"OBJECT_NOT_FOUND"}"#,
            r#"{"request_id":"r","error":"OBJECT_NOT_FOUND"}"#,
        ] {
            assert_eq!(
                NotFound::read(404, body.as_bytes()),
                Some(NotFound {
                    request_id: Some("r".into())
                })
            );
            assert_eq!(NotFound::read(400, body.as_bytes()), None);
        }
        for body in [
            r#"{"request_id":"r","code":"NOT_FOUND"}"#,
            "[]",
            "OBJECT_NOT_FOUND",
        ] {
            assert_eq!(NotFound::read(404, body.as_bytes()), None);
        }
    }

    #[test]
    fn the_safe_probe_names_no_object() {
        let probe = Envelope::safe_probe("ktc_0001".into(), "ext_1".into(), serde_json::json!({}));
        assert_eq!(
            probe.to_json(),
            r#"{"request_id":"ktc_0001","integration_id":"ext_1","subject":"kanyman_configuration_test","entities":[],"input":{}}"#
        );
    }
}
