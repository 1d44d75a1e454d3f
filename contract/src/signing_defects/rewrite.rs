//! What frameworks and proxies make of a request's target and JSON body before the signer sees them.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::form_urlencoded;

use super::SigningDefect;

/// Prefixes that a proxy commonly puts before the path that the hub signed.
const USUAL_PREFIXES: [&str; 4] = ["/api", "/v1", "/api/v1", "/index.php"];
/// The most leading segments that a proxy is taken to strip.
const MAX_STRIPPED: usize = 4;

/// Each rewritten target, with its mistake and its description.
pub(super) fn targets(target: &str, prefix: &str) -> Vec<(SigningDefect, String, String)> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut found = vec![(
        SigningDefect::QueryOmitted,
        "signs the path without the query".to_owned(),
        path.to_owned(),
    )];
    if !query.is_empty() {
        found.extend(queries(query).into_iter().map(|(how, rewritten)| {
            (
                SigningDefect::QueryRewritten,
                format!("{how} the query"),
                format!("{path}?{rewritten}"),
            )
        }));
    }
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let rest = &target[path.len()..];
    let (how, reslashed) = match path.strip_suffix('/') {
        Some(bare) => ("drops the path's last slash", [bare, rest].concat()),
        None => ("adds a slash to the path", [path, "/", rest].concat()),
    };
    let others = [
        (
            SigningDefect::PathDecoded,
            "decodes the path",
            decoded(path) + rest,
        ),
        (
            SigningDefect::PathDecoded,
            "decodes the path and the query",
            decoded(target),
        ),
        (SigningDefect::TrailingSlash, how, reslashed),
    ];
    found.extend(others.map(|(defect, how, target)| (defect, how.to_owned(), target)));
    for added in [prefix].into_iter().chain(USUAL_PREFIXES) {
        found.push((
            SigningDefect::PathPrefix,
            format!("sees the path with {added} added"),
            [added, target].concat(),
        ));
    }
    // A router that is mounted on the whole path leaves just `/`.
    let cuts = path.match_indices('/').skip(1).map(|(at, _)| at);
    for at in cuts.chain([path.len()]).take(MAX_STRIPPED) {
        let (stripped, rest) = target.split_at(at);
        let slash = if rest.starts_with('/') { "" } else { "/" };
        let how = format!("sees the path with {stripped} stripped");
        found.push((SigningDefect::PathPrefix, how, [slash, rest].concat()));
    }
    found
}

/// The ways in which common JSON libraries write `body` again.
pub(super) fn json(body: &[u8]) -> Vec<String> {
    let Ok(value) = serde_json::from_slice::<Value>(body) else {
        return Vec::new();
    };
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let texts = [
        value.to_string(),
        spaced(&value),
        sorted.to_string(),
        spaced(&sorted),
    ];
    let with_escapes = |text: String| {
        let ascii = ascii_only(&text);
        [text, ascii.replace('/', "\\/"), ascii]
    };
    texts.into_iter().flat_map(with_escapes).collect()
}

fn queries(query: &str) -> [(&'static str, String); 9] {
    let mut pairs: Vec<&str> = query.split('&').collect();
    pairs.sort_by_key(|pair| pair.split('=').next());
    let sorted = pairs.join("&");
    let reencoded = |query: &str| {
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(form_urlencoded::parse(query.as_bytes()))
            .finish()
    };
    [
        ("sorts", sorted.clone()),
        (
            "decodes",
            percent_decode_str(query).decode_utf8_lossy().into_owned(),
        ),
        ("re-encodes", reencoded(query)),
        ("re-encodes", reencoded(query).replace('+', "%20")),
        ("sorts and re-encodes", reencoded(&sorted)),
        // Python, PHP, JavaScript and Go each escape `*`, `~` and the space in their own way.
        ("re-encodes", query.replace("%20", "+")),
        ("re-encodes", query.replace("%20", "+").replace('~', "%7E")),
        ("re-encodes", query.replace("%2A", "*")),
        ("sorts and re-encodes", sorted.replace("%20", "+")),
    ]
}

/// With a space after each comma and colon, as Python writes it.
fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(spaced).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(name, value)| format!("{}: {}", Value::from(&**name), spaced(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// With `\u` escapes for all but ASCII, as Python and PHP write it.
fn ascii_only(text: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit).ok().filter(u8::is_ascii) {
        Some(byte) => char::from(byte).to_string(),
        None => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(escaped).collect()
}
