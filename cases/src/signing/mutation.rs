//! How one request differs from the plain correct one.

use std::sync::Arc;

use hubspec_wire::Request;

use super::invalid_credentials::Kind;
use super::template::RequestTemplate;

pub(super) type Edit<T> = Arc<dyn Fn(&mut T) + Send + Sync>;

/// A mutation is applied anew for each try, so that a retry has a fresh timestamp and nonce.
#[derive(Clone)]
pub(crate) struct RequestMutation {
    /// How the credentials are made.
    pub credentials: Kind,
    /// What the correct signature looks like.
    pub digits: Digits,
    pub(super) edit: Option<Edit<RequestTemplate>>,
    pub(super) signed_for: Option<Edit<RequestTemplate>>,
    pub(super) after_signing: Option<Edit<Request>>,
    pub(super) defect: Option<DefectChoice>,
}

/// The outer digits of a signature. Some verifiers lose certain ones, so they are never left to chance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Digits {
    /// None of those below.
    Harmless,
    /// A verifier that reads the signature as a number loses it.
    LeadingZero,
    /// A digit that the label `sha256=` has too. Python's `lstrip` and PHP's `ltrim` take it away with the label.
    LeadingLikeTheLabel,
    /// A verifier that trims padding loses it.
    TrailingZero,
}

/// One of the known signing defects. Several may have the same description.
#[derive(Clone)]
pub(super) struct DefectChoice {
    pub detail: String,
    pub nth: usize,
    /// Also change a character of the mistaken signature.
    pub garbled: bool,
}

impl RequestMutation {
    /// The plain correct request.
    pub const CORRECT: Self = Self::forged(Kind::CORRECT);

    pub const fn forged(credentials: Kind) -> Self {
        Self {
            credentials,
            digits: Digits::Harmless,
            edit: None,
            signed_for: None,
            after_signing: None,
            defect: None,
        }
    }

    /// Changes the request, which is then signed as it has become.
    pub fn edited(mut self, edit: impl Fn(&mut RequestTemplate) + Send + Sync + 'static) -> Self {
        self.edit = Some(match self.edit.take() {
            None => Arc::new(edit),
            Some(earlier) => Arc::new(move |template| {
                earlier(template);
                edit(template);
            }),
        });
        self
    }

    /// Sends the request unchanged, with a signature that was made for this change of it.
    pub fn signed_for(
        mut self,
        change: impl Fn(&mut RequestTemplate) + Send + Sync + 'static,
    ) -> Self {
        self.signed_for = Some(Arc::new(change));
        self
    }

    /// Changes the request, and keeps the signature of what it was.
    pub fn after_signing(mut self, change: impl Fn(&mut Request) + Send + Sync + 'static) -> Self {
        self.after_signing = Some(Arc::new(change));
        self
    }

    /// The same request, with other credentials.
    pub fn with_credentials(&self, credentials: Kind) -> Self {
        Self {
            credentials,
            ..self.clone()
        }
    }

    /// The same request, with a timestamp or a nonce that gives its signature these digits.
    pub fn with_digits(self, digits: Digits) -> Self {
        Self { digits, ..self }
    }

    /// Whether a conforming target may accept the request.
    pub fn is_valid(&self) -> bool {
        matches!(self.credentials, Kind::Age(-299..300))
            && self.signed_for.is_none()
            && self.defect.is_none()
    }

    /// A correct request whose signature starts with 0.
    pub fn with_leading_zero(self) -> Self {
        self.with_digits(Digits::LeadingZero)
    }
}

impl Digits {
    pub(super) fn from_mac(mac: &[u8; 32]) -> Self {
        match (mac[0] >> 4, mac[31] & 0xf) {
            (0, _) => Self::LeadingZero,
            (0xa | 2 | 5 | 6, _) => Self::LeadingLikeTheLabel,
            (_, 0) => Self::TrailingZero,
            _ => Self::Harmless,
        }
    }
}
