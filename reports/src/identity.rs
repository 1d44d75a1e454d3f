//! Masks secrets inside names and URLs, in a way that keeps different ones different.

use std::ops::Range;

use sha2::{Digest, Sha256};

/// What stands in for a secret.
pub(crate) const REDACTED: &str = "[redacted]";
/// How a placeholder with a digest begins.
const PLACEHOLDER_PREFIX: &str = "[redacted-";
/// The bytes of a digest that a placeholder shows. They tell values apart, and are too few to recover a random one.
const DIGEST_BYTES: usize = 4;
const PLACEHOLDER_BYTES: usize = PLACEHOLDER_PREFIX.len() + 2 * DIGEST_BYTES + "]".len();
/// The longest name of a parameter that has no value.
const MAX_NAME_BYTES: usize = 16;

/// One parameter of a query, as spans of its URL.
pub(crate) struct Parameter {
    /// From the `?` or `&` before the name to the end of the value.
    pub whole: Range<usize>,
    pub value: Range<usize>,
}

/// `url` with no user name or password, and with a placeholder in place of each value in its query.
///
/// A placeholder holds a short digest of its value, so two URLs that differ stay different. Showing a URL twice changes
/// nothing.
///
/// ```
/// let shown = hubspec_reports::redact_url("https://me:pw@shop.example/tools.json?key=abc");
/// assert_eq!(shown, "https://shop.example/tools.json?key=[redacted-ba7816bf]");
/// ```
pub fn redact_url(url: &str) -> String {
    let mut shown = mask_query(url);
    if let Some(start) = shown.find("://").map(|at| at + "://".len()) {
        let authority = shown[start..].split(['/', '?', '#']).next();
        if let Some(at) = authority.and_then(|authority| authority.rfind('@')) {
            shown.drain(start..=start + at);
        }
    }
    shown
}

/// `name` with the values of its query masked, if it is a URL.
pub(crate) fn mask_query(name: &str) -> String {
    let mut masked = name.to_owned();
    for Parameter { value, .. } in parameters(name).into_iter().rev() {
        masked.replace_range(value.clone(), &build_placeholder(&name.as_bytes()[value]));
    }
    masked
}

/// The parameters of a URL's query and fragment that have a value to mask. A part with no `=` is all value.
pub(crate) fn parameters(url: &str) -> Vec<Parameter> {
    let Some(mut separator) = url.find(['?', '#']).filter(|_| is_url(url)) else {
        return Vec::new();
    };
    let mut parameters = Vec::new();
    for part in url[separator + 1..].split(['&', '#']) {
        let value = match part.split_once('=') {
            // The `=` after a long bare token is the padding of base64.
            Some((name, "" | "=")) if name.len() > MAX_NAME_BYTES => part,
            Some((_, value)) => value,
            None => part,
        };
        let end = separator + 1 + part.len();
        if !value.is_empty() && replace_placeholders(value, REDACTED) != REDACTED {
            parameters.push(Parameter {
                whole: separator..end,
                value: end - value.len()..end,
            });
        }
        separator = end;
    }
    parameters
}

pub(crate) fn is_url(text: &str) -> bool {
    text.contains("://")
}

/// What stands in for a secret inside a name or an id.
pub(crate) fn build_placeholder(secret: &[u8]) -> String {
    let digest = hex::encode(&Sha256::digest(secret)[..DIGEST_BYTES]);
    format!("{PLACEHOLDER_PREFIX}{digest}]")
}

/// `text` with `replacement` for each placeholder that holds a digest.
pub(crate) fn replace_placeholders(text: &str, replacement: &str) -> String {
    let mut replaced = text.to_owned();
    for (start, _) in text.rmatch_indices(PLACEHOLDER_PREFIX) {
        let span = start..start + PLACEHOLDER_BYTES;
        let digits = span.start + PLACEHOLDER_PREFIX.len()..span.end - 1;
        let is_placeholder = text.as_bytes().get(digits.end) == Some(&b']')
            && text.as_bytes()[digits].iter().all(u8::is_ascii_hexdigit);
        if is_placeholder {
            replaced.replace_range(span, replacement);
        }
    }
    replaced
}
