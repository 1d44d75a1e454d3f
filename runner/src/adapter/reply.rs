//! Reads one line of an adapter's output as a reply, forgiving what cannot change its meaning.

use hubspec_cases::ops::{ErrorKind, OpError};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::fault::Fault;
use crate::process::excerpt;

#[derive(Debug, PartialEq)]
pub(super) struct Reply {
    pub id: u64,
    pub outcome: Result<Value, OpError>,
}

impl Reply {
    pub(super) fn parse(line: &[u8]) -> Result<Self, Fault> {
        let mut fields = match serde_json::from_slice(line) {
            Ok(Value::Object(fields)) => fields,
            Err(error) if line.trim_ascii_start().starts_with(b"{") => {
                return Err(Fault::BadJson {
                    line: excerpt(line),
                    reason: error.to_string(),
                });
            }
            _ => return Err(Fault::StrayOutput(excerpt(line))),
        };
        let outcome = match (
            fields.remove("error").filter(|error| !error.is_null()),
            fields.remove("result"),
        ) {
            (Some(error), _) => {
                Err(op_error(&error).ok_or_else(|| Fault::BadError(excerpt(line)))?)
            }
            (None, Some(result)) => Ok(as_object(result)),
            (None, None) if fields.contains_key("id") => {
                return Err(Fault::NoOutcome(excerpt(line)));
            }
            (None, None) => return Err(Fault::StrayOutput(excerpt(line))),
        };
        // Some JSON libraries read every number as a float, and write 7 back as 7.0.
        let id = fields
            .get("id")
            .and_then(Value::as_f64)
            .filter(|&id| id == (id as u64) as f64);
        Ok(Self {
            id: id.ok_or_else(|| Fault::WrongId(excerpt(line)))? as u64,
            outcome,
        })
    }
}

fn op_error(error: &Value) -> Option<OpError> {
    let kind = ErrorKind::deserialize(&error["kind"]).ok()?;
    Some(OpError::new(
        kind,
        error["message"].as_str().unwrap_or_default(),
    ))
}

/// PHP writes an empty object as `[]`, and a function that returns nothing gives `null`.
fn as_object(result: Value) -> Value {
    let empty = result.is_null() || result.as_array().is_some_and(Vec::is_empty);
    if empty { Map::new().into() } else { result }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn harmless_differences_are_read() {
        for (line, outcome) in [
            (r#"{"id":7,"result":[]}"#, Ok(json!({}))),
            (r#"{"id":7,"result":null}"#, Ok(json!({}))),
            (
                r#"{"took":3,"error":null,"result":{"a":1},"id":7.0}"#,
                Ok(json!({"a": 1})),
            ),
            (
                r#"{"id":7,"result":null,"error":{"kind":"refused","message":null}}"#,
                Err(OpError::rejected("")),
            ),
        ] {
            assert_eq!(
                Reply::parse(line.as_bytes()).unwrap(),
                Reply { id: 7, outcome },
                "{line}"
            );
        }
    }

    #[test]
    fn each_breach_has_its_own_advice() {
        let deep = format!(r#"{{"id":7,"result":{}}}"#, "[".repeat(100_000));
        for (line, advice) in [
            ("Listening on 8080", "logs to standard error"),
            (r#"{"level":"info"}"#, "logs to standard error"),
            ("{", "on one line"),
            (&deep, "recursion limit"),
            (r#"{"id":7,"valid":true}"#, "neither `result` nor `error`"),
            (r#"{"id":"7","result":{}}"#, "wrong id"),
            (r#"{"id":-1,"result":{}}"#, "wrong id"),
            (r#"{"id":7.5,"result":{}}"#, "wrong id"),
            (r#"{"result":{}}"#, "wrong id"),
            (r#"{"id":7,"error":"no"}"#, "`kind`"),
            (r#"{"id":7,"error":{"kind":"broken"}}"#, "`kind`"),
        ] {
            let fault = Reply::parse(line.as_bytes()).unwrap_err().to_string();
            assert!(fault.contains(advice), "{fault}");
        }
    }
}
