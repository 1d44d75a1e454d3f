//! Finds credentials that nobody declared, by their shape or their location.

use std::ops::Range;

use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;

use super::Origin;
use crate::Exchange;
use crate::finder::DISTINCTIVE_BYTES;

/// A SHA-256 HMAC in hex, and in base64 without its padding.
const MAC_HEX_DIGITS: usize = 64;
const MAC_BASE64_DIGITS: usize = 43;
/// The digits of a signature that stay, so that a reader can tell two signatures apart.
const MAX_DISPLAYED_DIGITS: usize = 6;

/// A header with one of these in its name carries a credential.
const CREDENTIAL_HEADERS: [&str; 7] = [
    "signature",
    "authorization",
    "cookie",
    "token",
    "secret",
    "api-key",
    "password",
];
/// How the arguments of an adapter op that hold credentials begin.
const CREDENTIAL_ARGUMENTS: [&str; 3] = [r#""secret":"#, r#""token":"#, r#""keys":"#];

/// Passwords in URLs, and whatever looks like a signature.
pub(super) fn find(text: &[u8], origin: Origin) -> Vec<Range<usize>> {
    let mut found: Vec<_> = find_url_passwords(text).collect();
    if origin == Origin::User || text.len() < MAC_HEX_DIGITS / 2 {
        return found;
    }
    // Half a signature is enough for a target that compares only as much as it was sent.
    let is_name = matches!(origin, Origin::Id | Origin::Name);
    let shortest = if is_name {
        MAC_HEX_DIGITS
    } else {
        MAC_HEX_DIGITS / 2
    };
    let hex = runs(text, u8::is_ascii_hexdigit).filter(|run| run.len() >= shortest);
    let base64 = runs(text, |byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
    })
    .filter(|run| !is_name && is_base64_mac(text, run.clone()));
    let signatures = hex
        .chain(base64)
        .filter(|run| !is_filler(&text[run.clone()]));
    found.extend(signatures.map(|run| run.start + MAX_DISPLAYED_DIGITS..run.end));
    found
}

pub(super) fn find_url_passwords(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(b':', text).filter_map(|at| url_password(text, at))
}

/// The part of a header's value that grants access, if it is such a header.
pub(super) fn credential_in_header(name: &str, value: &str) -> Option<Range<usize>> {
    let name = name.to_ascii_lowercase();
    let label = ["sha256=", "Bearer ", "Basic "]
        .into_iter()
        .find(|label| value.starts_with(label));
    let span = label.map_or(0, str::len)..value.len();
    let is_credential = CREDENTIAL_HEADERS.iter().any(|word| name.contains(word));
    (is_credential && !is_filler(&value.as_bytes()[span.clone()])).then_some(span)
}

/// The credentials that the requests carried, which a response or a message may repeat.
pub(super) fn credentials_in(evidence: &[Exchange]) -> Vec<String> {
    let mut credentials = Vec::new();
    for request in evidence.iter().map(|exchange| &exchange.request) {
        // Signatures are found by their shape, which leaves their first digits to compare.
        let headers = request
            .headers
            .iter()
            .filter(|(name, _)| !name.to_ascii_lowercase().contains("signature"));
        credentials.extend(headers.filter_map(|(name, value)| {
            Some(value[credential_in_header(name, value)?].to_owned())
        }));
        for key in CREDENTIAL_ARGUMENTS {
            // The body may be cut short, so only the value after the key is parsed.
            for at in memmem::find_iter(request.body.as_bytes(), key) {
                match Value::deserialize(&mut serde_json::Deserializer::from_str(
                    &request.body[at + key.len()..],
                )) {
                    Ok(Value::String(secret)) => credentials.push(secret),
                    Ok(Value::Object(keys)) => {
                        credentials.extend(keys.values().filter_map(Value::as_str).map(Into::into))
                    }
                    _ => {}
                }
            }
        }
    }
    credentials.retain(|credential| credential.len() >= DISTINCTIVE_BYTES);
    credentials.sort();
    credentials.dedup();
    credentials
}

/// The password of a URL whose `://` is at `at`.
fn url_password(text: &[u8], at: usize) -> Option<Range<usize>> {
    let rest = text[at..].strip_prefix(b"://")?;
    let authority = rest
        .split(|byte| byte.is_ascii_whitespace() || b"/?#\"".contains(byte))
        .next()?;
    let user_end = authority.iter().rposition(|&byte| byte == b'@')?;
    let colon = authority[..user_end]
        .iter()
        .position(|&byte| byte == b':')?;
    let start = text.len() - rest.len();
    Some(start + colon + 1..start + user_end).filter(|password| !password.is_empty())
}

fn is_base64_mac(text: &[u8], run: Range<usize>) -> bool {
    let has = |class: fn(&u8) -> bool| text[run.clone()].iter().any(class);
    let padded = text.get(run.end) == Some(&b'=');
    // Without the padding, slashes or a lack of digits make a path or a long name more likely.
    let unpadded = || has(u8::is_ascii_digit) && !has(|&byte| byte == b'/');
    run.len() == MAC_BASE64_DIGITS
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase)
        && (padded || unpadded())
}

/// Such as the 64 zeros of a wrongly signed probe.
fn is_filler(text: &[u8]) -> bool {
    text.iter().all(|byte| Some(byte) == text.first())
}

fn runs(text: &[u8], belongs: impl Fn(&u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    text.split(move |byte| !belongs(byte))
        .scan(0, |start, run| {
            let span = *start..*start + run.len();
            *start = span.end + 1;
            Some(span)
        })
}
