//! The authorization probe: a signed call for a subject who does not exist, which a provider must deny.

use serde_json::Value;

/// The subject of the probe: a user who does not exist.
pub const SUBJECT: &str = "__bailing_authz_probe__:nobody";
/// The job id that the probe carries.
pub const JOB: &str = "probe";
/// The client name that the probe carries.
pub const CLIENT: &str = "__probe__";
/// The scope that the probe carries to a dedicated endpoint.
pub const SCOPE: &str = "__probe__.authz";
/// The body of the probe when its endpoint takes a POST.
pub const BODY: &str = r#"{"subject":"__bailing_authz_probe__:nobody","reason":"bailing-authz-probe","expect":"deny"}"#;

/// What the dedicated endpoint's response says: `Some(false)` is a denial, and `None` is no decision.
pub fn authorized(status: u16, body: &[u8]) -> Option<bool> {
    match status {
        401 | 403 => Some(false),
        200..=299 => {
            let json: Value = serde_json::from_slice(body).ok()?;
            ["authorized", "allow", "allowed", "ok"]
                .iter()
                .find_map(|field| json[field].as_bool())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_boolean_decides() {
        for (status, body, decision) in [
            (401, "", Some(false)),
            (403, r#"{"authorized":true}"#, Some(false)),
            (200, r#"{"ok":true,"authorized":false}"#, Some(false)),
            (200, r#"{"ok":false,"allowed":true}"#, Some(true)),
            (299, r#"{"authorized":"no","allow":false}"#, Some(false)),
            (200, r#"{"ok":true}"#, Some(true)),
            (200, "{}", None),
            (200, "denied", None),
            (404, r#"{"authorized":false}"#, None),
        ] {
            assert_eq!(
                authorized(status, body.as_bytes()),
                decision,
                "{status} {body}"
            );
        }
    }
}
