//! A shared secret that cannot be printed by accident.

use secrecy::{ExposeSecret, SecretString};

/// A signing secret. The key is its UTF-8 bytes.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    /// Takes the text as it is, with nothing trimmed or decoded.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    /// The secret's text, which must stay out of logs and reports.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// The HMAC key: the UTF-8 bytes of the text.
    pub fn key(&self) -> &[u8] {
        self.expose().as_bytes()
    }
}
