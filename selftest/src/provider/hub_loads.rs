//! Providers whose catalog response has HTTP syntax or a content coding that Node's `fetch` rejects or accepts.

use hubspec_mock::{MockResponse, Reply};

use super::built::{on_catalog, test_target};
use crate::live::handler;
use crate::{Expectation, TestTarget};

/// Builds the bytes after the common headers from the conforming response.
type Encoder = fn(MockResponse) -> Vec<u8>;

const HEAD: &[u8] = b"HTTP/1.1 200 OK\r\nConnection: close\r\nCache-Control: private, no-store\r\n";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let cannot_load = || Expectation::breaks("catalog.hub-loads");
    vec![
        build_target("folds-a-header", cannot_load(), |response| {
            add_length("X-Note: a\r\n b", &response.body)
        }),
        build_target("pads-a-chunk-size", cannot_load(), |response| {
            encode_chunked(" ", &response.body)
        }),
        build_target(
            "sends-a-chunk-extension",
            Expectation::conforms(),
            |response| encode_chunked(";a=b", &response.body),
        ),
        build_target(
            "omits-the-gzip-trailer",
            Expectation::conforms(),
            |response| {
                let body = response.gzipped().body;
                add_length("Content-Encoding: gzip", &body[..body.len() - 8])
            },
        ),
    ]
}

fn build_target(name: &str, expectation: Expectation, encode: Encoder) -> TestTarget {
    let encoding = handler(move |request, site| match site.answer(request) {
        Reply::Response(response) if response.status == 200 => {
            Reply::Raw([HEAD, &encode(response)].concat().into())
        }
        reply => reply,
    });
    test_target(name, expectation, on_catalog(encoding))
}

fn add_length(header: &str, body: &[u8]) -> Vec<u8> {
    [
        format!("{header}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(),
        body,
    ]
    .concat()
}

fn encode_chunked(size_suffix: &str, body: &[u8]) -> Vec<u8> {
    let start = format!(
        "Transfer-Encoding: chunked\r\n\r\n{:x}{size_suffix}\r\n",
        body.len()
    );
    [start.as_bytes(), body, b"\r\n0\r\n\r\n"].concat()
}
