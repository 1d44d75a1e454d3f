//! The ways in which the mock can respond, by name.

use std::fmt;
use std::str::FromStr;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use hubspec_contract::bailing::probe::MAX_CATALOG_BYTES;
use hubspec_system::locked;

use crate::{Class, Delivery, MockResponse, Reply};

/// One way to respond. An act that is no status responds with 200, if it responds at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// From 200 to 599. A 2xx carries the valid body, and a 3xx a `Location` that serves it.
    Status(u16),
    /// No response.
    Hang,
    /// The headers, then nothing.
    Stall,
    /// Two bytes a second, for over a quarter of an hour.
    Drip,
    /// The valid body, after 8 s.
    Slow,
    /// A TCP reset.
    Reset,
    /// Half of the declared body.
    Truncated,
    /// The valid body, padded to exactly 5 MiB.
    MaxSize,
    /// One byte more, with its length declared.
    Oversize,
    /// One byte over 5 MiB, in chunks.
    OversizeChunked,
    /// A small gzip body that inflates to one byte over 5 MiB.
    OversizeGzip,
    /// The valid body, without `no-store`.
    Cacheable,
    /// No body.
    Empty,
    /// A web page.
    Html,
    /// A JSON error object.
    NotASpec,
    /// For a connector: a signed `OBJECT_NOT_FOUND` with the request's id.
    Signed404,
    /// For a connector: the same, with no signature.
    Unsigned404,
    /// For a connector: the same, signed, with another request's id.
    WrongRequestId,
    /// For a connector: an object that no closed output schema expects.
    BadOutput,
    /// For the authorization probe: `{"authorized":true}`, whoever the subject is.
    Authorized,
}

/// What a catalog URL does with each class of request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Acts {
    /// The act for a request that verifies.
    pub signed: Act,
    /// The act for a request with no signature.
    pub unsigned: Act,
    /// The act for a request whose signature does not verify.
    pub invalid: Act,
}

/// A text that names no act.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an act is a status from 200 to 599, or one of {}", Act::NAMED.map(|(name, _)| name).join(", "))]
pub struct UnknownAct;

const SLOW: Duration = Duration::from_secs(8);
/// A dripped body is at least this long, so that even `{}` outlasts any deadline.
const DRIPPED_BYTES: usize = 2048;
const PAGE: &str =
    "<!doctype html>\n<html><head><title>Shop</title></head><body><h1>Welcome</h1></body></html>\n";

impl Act {
    /// Every act but the statuses, with its name in a URL.
    pub const NAMED: [(&str, Self); 19] = [
        ("hang", Self::Hang),
        ("stall", Self::Stall),
        ("drip", Self::Drip),
        ("slow", Self::Slow),
        ("reset", Self::Reset),
        ("truncated", Self::Truncated),
        ("max-size", Self::MaxSize),
        ("oversize", Self::Oversize),
        ("oversize-chunked", Self::OversizeChunked),
        ("oversize-gzip", Self::OversizeGzip),
        ("cacheable", Self::Cacheable),
        ("empty", Self::Empty),
        ("html", Self::Html),
        ("not-a-spec", Self::NotASpec),
        ("signed-404", Self::Signed404),
        ("unsigned-404", Self::Unsigned404),
        ("wrong-request-id", Self::WrongRequestId),
        ("bad-output", Self::BadOutput),
        ("authorized", Self::Authorized),
    ];

    /// The reply of an endpoint whose good response is `valid`. A redirect leads to `location`.
    ///
    /// The three `OBJECT_NOT_FOUND` acts need a v2 request to respond: see [`not_found`](crate::not_found).
    /// Here they give a 400 that says so.
    pub fn perform(self, valid: &Bytes, location: impl FnOnce() -> String) -> Reply {
        let good = || MockResponse::json(200, valid.clone());
        Reply::Response(match self {
            Self::Hang => return Reply::Hang,
            Self::Reset => return Reply::Reset,
            Self::Status(status @ 200..=299) => MockResponse::json(status, valid.clone()),
            Self::Status(status @ 300..=399) => {
                MockResponse::json(status, "").with_header("location", &location())
            }
            Self::Status(status) => MockResponse::error(status, "refused"),
            Self::Stall => good().delivered(Delivery::Stall),
            Self::Drip => {
                let spaces = b" ".repeat(DRIPPED_BYTES.saturating_sub(valid.len()));
                MockResponse::json(200, [&spaces, &valid[..]].concat()).delivered(Delivery::Drip)
            }
            Self::Slow => good().after(SLOW),
            Self::Truncated => good().delivered(Delivery::CutShort),
            Self::MaxSize => good().padded_to(MAX_CATALOG_BYTES, false),
            Self::Oversize => oversize(valid, false),
            Self::OversizeChunked => oversize(valid, true),
            Self::OversizeGzip => oversize_gzip(valid),
            Self::Cacheable => good().with_header("cache-control", "public, max-age=3600"),
            Self::Empty => MockResponse::json(200, ""),
            Self::Html => MockResponse::json(200, PAGE)
                .with_header("content-type", "text/html; charset=utf-8"),
            Self::NotASpec => MockResponse::error(200, "try again later"),
            Self::BadOutput => MockResponse::json(200, r#"{"not_in_the_schema":true}"#),
            Self::Authorized => MockResponse::json(200, r#"{"authorized":true}"#),
            Self::Signed404 | Self::Unsigned404 | Self::WrongRequestId => {
                MockResponse::error(400, format!("{self} is an act for connectors"))
            }
        })
    }
}

impl Acts {
    /// A provider that protects its catalog.
    pub const CONFORMING: Self = Self::new(Act::Status(200), Act::Status(401), Act::Status(401));

    /// The acts for a signed, an unsigned and an invalid request.
    pub const fn new(signed: Act, unsigned: Act, invalid: Act) -> Self {
        Self {
            signed,
            unsigned,
            invalid,
        }
    }

    /// The act for a request of this class.
    pub fn get_act(self, class: Class) -> Act {
        match class {
            Class::Signed => self.signed,
            Class::Unsigned => self.unsigned,
            Class::Invalid => self.invalid,
        }
    }
}

impl FromStr for Act {
    type Err = UnknownAct;

    fn from_str(text: &str) -> Result<Self, UnknownAct> {
        let status = text
            .parse()
            .ok()
            .filter(|status| text.len() == 3 && (200..600).contains(status));
        let named = || {
            Self::NAMED
                .into_iter()
                .find_map(|(name, act)| (name == text).then_some(act))
        };
        status.map(Self::Status).or_else(named).ok_or(UnknownAct)
    }
}

impl fmt::Display for Act {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => status.fmt(formatter),
            _ => Self::NAMED
                .iter()
                .filter(|(_, act)| act == self)
                .try_for_each(|(name, _)| formatter.pad(name)),
        }
    }
}

/// The spaces come last, so a client that cuts the body at the limit is left with one that parses.
fn oversize(valid: &Bytes, chunked: bool) -> MockResponse {
    let spaces = (MAX_CATALOG_BYTES + 1).saturating_sub(valid.len());
    MockResponse::json(200, valid.clone()).delivered(Delivery::Padded {
        at: valid.len(),
        spaces,
        chunked,
    })
}

/// Compressing 5 MiB takes milliseconds, so the latest few results are kept.
fn oversize_gzip(valid: &Bytes) -> MockResponse {
    const KEPT: usize = 4;
    static LATEST: Mutex<Vec<(Bytes, MockResponse)>> = Mutex::new(Vec::new());
    let mut latest = locked(&LATEST);
    if let Some((_, response)) = latest.iter().find(|(body, _)| body == valid) {
        return response.clone();
    }
    let response = oversize(valid, false).gzipped();
    latest.truncate(KEPT - 1);
    latest.insert(0, (valid.clone(), response.clone()));
    response
}
