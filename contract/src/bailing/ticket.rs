//! Visitor tickets, by which a business system tells a hub who is chatting: `v1.PAYLOAD.MAC`.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::json;

use crate::Secret;
use crate::digest::{hmac_hex, same};

/// How long a ticket lasts unless its issuer says otherwise.
pub const LIFETIME: Duration = Duration::from_secs(7200);
/// The longest `uid`, in bytes of UTF-8.
pub const MAX_UID_BYTES: usize = 64;

/// What a ticket says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claims {
    /// The visitor's id in the business system, which becomes the subject.
    pub uid: String,
    /// Unix seconds.
    pub exp: u64,
}

/// Why a ticket cannot be made, or is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// The `uid` is empty or longer than [`MAX_UID_BYTES`].
    #[error("the uid is not 1 to {MAX_UID_BYTES} bytes")]
    Uid,
    /// The text is not `v1.PAYLOAD.MAC`.
    #[error("the ticket is not v1.PAYLOAD.MAC")]
    Layout,
    /// The payload is not unpadded base64url.
    #[error("the payload is not unpadded base64url")]
    Encoding,
    /// The MAC was not made with this token.
    #[error("the MAC is not the lower-case hex HMAC of the encoded payload")]
    Mac,
    /// The payload is not JSON with a `uid` and an `exp`.
    #[error("the payload is not JSON with a string uid and a numeric exp")]
    Payload,
}

impl Claims {
    /// A visitor for the default lifetime from `now` (the time since the epoch).
    pub fn new(uid: impl Into<String>, now: Duration) -> Self {
        Self {
            uid: uid.into(),
            exp: (now + LIFETIME).as_secs(),
        }
    }

    /// The ticket. `token` is the client's token for the Hub API.
    pub fn sign(&self, token: &Secret) -> Result<String, Invalid> {
        if !(1..=MAX_UID_BYTES).contains(&self.uid.len()) {
            return Err(Invalid::Uid);
        }
        let payload = URL_SAFE_NO_PAD.encode(json!({"uid": self.uid, "exp": self.exp}).to_string());
        Ok(format!(
            "v1.{payload}.{}",
            hmac_hex(token.key(), payload.as_bytes())
        ))
    }

    /// The claims of a ticket that `token` signed. Whether it has expired is for the caller to say.
    pub fn read(ticket: &str, token: &Secret) -> Result<Self, Invalid> {
        #[derive(Deserialize)]
        struct Payload {
            uid: String,
            /// A language with only floats may write `1782919200.0`.
            exp: f64,
        }
        let ["v1", payload, mac] = ticket.split('.').collect::<Vec<_>>()[..] else {
            return Err(Invalid::Layout);
        };
        let json = URL_SAFE_NO_PAD
            .decode(payload)
            .map_err(|_| Invalid::Encoding)?;
        if !same(&hmac_hex(token.key(), payload.as_bytes()), mac) {
            return Err(Invalid::Mac);
        }
        let object = serde_json::from_slice(&json)
            .ok()
            .filter(serde_json::Value::is_object);
        let Payload { uid, exp } = object
            .and_then(|json| Payload::deserialize(json).ok())
            .ok_or(Invalid::Payload)?;
        Ok(Self {
            uid,
            exp: exp as u64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Computed with Python's `hmac` and `base64`.
    const TICKET: &str = "v1.eyJ1aWQiOiJ1Pj4-Pz8_w6kiLCJleHAiOjE3ODI5MTkyMDB9.183fc438bb089b85e0fead3dd356acebbc688f6eb45d056c3a4a529d1bc31c74";

    #[test]
    fn a_ticket_equals_an_independent_one_and_reads_back() {
        let claims = Claims::new("u>>>???é", Duration::from_secs(1_782_912_000));
        assert_eq!(claims.sign(&Secret::new("token")).as_deref(), Ok(TICKET));
        assert_eq!(Claims::read(TICKET, &Secret::new("token")), Ok(claims));
    }

    #[test]
    fn a_uid_is_measured_in_bytes() {
        for (uid, fits) in [
            (String::new(), false),
            ("a".into(), true),
            ("é".repeat(32), true),
            ("é".repeat(32) + "a", false),
        ] {
            assert_eq!(
                Claims { uid, exp: 1 }.sign(&Secret::new("token")).is_ok(),
                fits
            );
        }
    }

    #[test]
    fn each_flaw_is_named() {
        let signed = |json: &str| {
            let payload = URL_SAFE_NO_PAD.encode(json);
            format!("v1.{payload}.{}", hmac_hex(b"token", payload.as_bytes()))
        };
        for (ticket, flaw) in [
            (TICKET.replace("v1.", "v2."), Invalid::Layout),
            (format!("{TICKET}.0"), Invalid::Layout),
            ("v1.e30=.00".to_owned(), Invalid::Encoding),
            (format!("{TICKET}0"), Invalid::Mac),
            (signed(r#"{"uid":7,"exp":1}"#), Invalid::Payload),
            (signed(r#"["u",1]"#), Invalid::Payload),
        ] {
            assert_eq!(
                Claims::read(&ticket, &Secret::new("token")),
                Err(flaw),
                "{ticket}"
            );
        }
    }
}
