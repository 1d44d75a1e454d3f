//! Recognises what kind of thing responded: an HTML page, a cache, a web server or a router.

use hubspec_wire::Response;
use memchr::memmem;

/// How much of a body is searched for the text of a page or for stray output.
const MAX_SEARCHED_BYTES: usize = 8 * 1024;

/// Text that only a web server's own error page has, and not an application's.
const SERVER_PAGE_TEXTS: [&str; 8] = [
    "<center>nginx",
    "<center>openresty",
    "<center>tengine",
    "<address>apache",
    "was not found on this server",
    "you don't have permission to access",
    "litespeed",
    "<h1>server error</h1>",
];

/// Text by which a framework's router says that it has no such route, in lower case.
const ROUTER_TEXTS: [&str; 7] = [
    "cannot get /",
    "cannot post /",
    "\"message\":\"route ",
    "no static resource",
    "404 page not found",
    "no route found for",
    "\"message\":\"the route ",
];

/// The status, and what kind of body came with it.
pub(crate) fn describe(response: &Response) -> String {
    let status = response.status;
    match location(response).filter(|_| response.is_redirect()) {
        Some(location) => format!("{status} to {location}"),
        None if !response.is_success() => status.to_string(),
        None if is_html(response) => format!("{status} with an HTML page"),
        None if start(response).contains("openapi") => format!("{status} with the catalog"),
        None => status.to_string(),
    }
}

/// Where a redirect leads, without the query, which may hold a token or business data.
pub(crate) fn location(response: &Response) -> Option<&str> {
    response.header("location")?.split(['?', '#']).next()
}

/// Whether a web server's own 403 or 404 page responded, and not an application.
pub(crate) fn is_server_page(response: &Response) -> bool {
    let page = start(response);
    matches!(response.status, 403 | 404) && SERVER_PAGE_TEXTS.iter().any(|text| page.contains(text))
}

/// Whether the response plainly says that the method and the path lead nowhere.
pub(crate) fn is_missing_route(response: &Response) -> bool {
    let says_so = || {
        let page = start(response).replace("\": \"", "\":\"");
        ROUTER_TEXTS.iter().any(|text| page.contains(text))
    };
    response.status == 405 || (response.status == 404 && says_so())
}

/// Whether `Age` or a header such as `X-Cache` or `Cache-Status` says that a cache responded.
pub(crate) fn is_stored_copy(response: &Response) -> bool {
    let cache_says = |word: &str| {
        let mut reports = response
            .headers
            .iter()
            .filter(|(name, _)| name.as_str().contains("cache"));
        reports.any(|(name, value)| {
            name != "cache-control"
                && memmem::find(&value.as_bytes().to_ascii_lowercase(), word.as_bytes()).is_some()
        })
    };
    cache_says("hit") || (response.headers.contains_key("age") && !cache_says("miss"))
}

/// The length of the text that stands before a whole JSON object.
pub(crate) fn output_before_json(body: &[u8]) -> Option<usize> {
    /// A warning may hold a brace or two of its own.
    const BRACES_TRIED: usize = 4;
    let mut braces =
        memchr::memchr_iter(b'{', &body[..body.len().min(MAX_SEARCHED_BYTES)]).take(BRACES_TRIED);
    let at =
        braces.find(|at| serde_json::from_slice::<serde::de::IgnoredAny>(&body[*at..]).is_ok())?;
    // Every PHP diagnostic has a colon. So has YAML that ends in `{}`, but there it is the last character.
    let before = body[..at].trim_ascii_end();
    let is_json_or_yaml = before.starts_with(b"{") || before.ends_with(b":");
    (before.iter().any(u8::is_ascii_alphabetic) && !is_json_or_yaml).then_some(at)
}

/// Whether the body is an HTML page. The content type is no guide, since a catalog may have any.
pub(crate) fn is_html(response: &Response) -> bool {
    let page = start(response);
    page.trim_start_matches('\u{feff}')
        .trim_start()
        .starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body", "<div", "<h1"]
            .iter()
            .any(|tag| page.contains(tag))
}

/// The start of the body, in lower case.
fn start(response: &Response) -> String {
    String::from_utf8_lossy(&response.body[..response.body.len().min(MAX_SEARCHED_BYTES)])
        .to_ascii_lowercase()
}
