//! Turns what was sent and received into a report's evidence.

use http::HeaderMap;
use hubspec_reports::{Exchange, Message};
use hubspec_wire::{Failure, Request, Response, target_of};
use serde_json::Value;

/// The most of a body that is handed to the report, which removes secrets and then shortens it further.
const BODY_BYTES: usize = 16 * 1024;

/// The keys of a response that are shown in place of its data.
const MAX_DISPLAYED_KEYS: usize = 20;
/// What the names of the headers that hold no business data start with.
const PLAIN_HEADERS: [&str; 14] = [
    "content-type",
    "content-length",
    "content-encoding",
    "transfer-encoding",
    "connection",
    "cache-control",
    "x-cache",
    "date",
    "age",
    "server",
    "allow",
    "retry-after",
    "via",
    "x-kanyman-",
];

/// A request and its response as evidence.
pub fn http(request: &Request, reply: &Result<Response, Failure>) -> Exchange {
    let line = format!("{} {}", request.method, target_of(&request.url));
    let response = match reply {
        Ok(Response {
            status,
            headers,
            body,
            incomplete: None,
        }) => message(status.to_string(), headers, body),
        Ok(Response {
            status,
            headers,
            body,
            incomplete: Some(failure),
        }) => message(format!("{status}, then: {failure}"), headers, body),
        Err(failure) => Message {
            line: failure.to_string(),
            ..Message::default()
        },
    };
    Exchange {
        request: message(line, &request.headers, &request.body),
        response: Some(response),
    }
}

/// The same exchange, with the size and the keys of the response in place of its data.
pub(crate) fn redact_http(request: &Request, reply: &Result<Response, Failure>) -> Exchange {
    let mut exchange = http(request, reply);
    if let (Some(message), Ok(response)) = (&mut exchange.response, reply) {
        for (name, value) in &mut message.headers {
            match value.split_once(['?', '#']) {
                _ if PLAIN_HEADERS.iter().any(|start| name.starts_with(start)) => {}
                // The target of a redirect explains it. Its query may hold a token or business data.
                Some((url, query)) if name == "location" && response.is_redirect() => {
                    *value = format!("{url}?[{} bytes]", query.len())
                }
                None if name == "location" && response.is_redirect() => {}
                _ => *value = format!("[{} bytes]", value.len()),
            }
        }
        message.body = outline(&response.body);
    }
    exchange
}

/// The keys of a map may themselves be data, such as an email address or a customer's number.
pub(crate) fn is_displayable_key(key: &str) -> bool {
    let is_word = key
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "_-$@".contains(it));
    is_word
        && key.len() <= 40
        && key.chars().filter(char::is_ascii_digit).count() <= 2
        && !key.trim_start_matches('@').contains('@')
}

/// The size and the keys of a body.
pub(crate) fn outline(body: &[u8]) -> String {
    if body.is_empty() {
        return String::new();
    }
    let kind = match serde_json::from_slice(body) {
        Ok(Value::Object(members)) => {
            let names: Vec<_> = members
                .keys()
                .filter(|key| is_displayable_key(key))
                .take(MAX_DISPLAYED_KEYS)
                .map(String::as_str)
                .collect();
            let others = members.len() - names.len();
            let rest = if others > 0 {
                format!(" and {others} more")
            } else {
                String::new()
            };
            format!("a JSON object with the keys {}{rest}", names.join(", "))
        }
        Ok(Value::Array(items)) => format!("a JSON list of {} items", items.len()),
        Ok(_) => "a JSON value".to_owned(),
        Err(_) => "not JSON".to_owned(),
    };
    format!("[{} bytes, {kind}; --keep-bodies shows them]", body.len())
}

/// A request or a response as evidence. `line` is its request line or its status.
pub fn message(line: String, headers: &HeaderMap, body: &[u8]) -> Message {
    let text =
        |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(BODY_BYTES)]).into_owned();
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
        .collect();
    Message {
        line,
        headers,
        body: text(body),
    }
}
