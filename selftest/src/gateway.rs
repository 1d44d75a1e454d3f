//! What stands in front of a live target: a ban, a rate limit, an outage, a load balancer or a careless router.

use std::sync::atomic::{AtomicUsize, Ordering};

use hubspec_mock::MockResponse;
use percent_encoding::percent_decode_str;

use crate::live::{Handler, handler, html};

/// Bans the client for `length` requests, once `inner` has rejected `limit` of them.
pub(crate) fn banning(inner: Handler, limit: usize, length: usize) -> Handler {
    let (rejected, banned) = (AtomicUsize::new(0), AtomicUsize::new(0));
    handler(move |request, site| {
        if rejected.load(Ordering::SeqCst) >= limit
            && banned.fetch_add(1, Ordering::SeqCst) < length
        {
            return html(403, "Your address is blocked").into();
        }
        let reply = inner(request, site);
        rejected.fetch_add(usize::from(reply.status() == Some(401)), Ordering::SeqCst);
        reply
    })
}

/// Gives `response` to each request whose number, from 0, `is_hit`.
pub(crate) fn interrupting(
    inner: Handler,
    is_hit: fn(usize) -> bool,
    response: MockResponse,
) -> Handler {
    let count = AtomicUsize::new(0);
    handler(
        move |request, site| match is_hit(count.fetch_add(1, Ordering::SeqCst)) {
            true => response.clone().into(),
            false => inner(request, site),
        },
    )
}

/// The response of a gateway whose backend is down for longer than hubspec waits.
pub(crate) fn long_outage() -> MockResponse {
    MockResponse::error(503, "down for maintenance").with_header("retry-after", "3600")
}

/// Sends the requests to each of the backends in turn.
pub(crate) fn round_robin<const N: usize>(backends: [Handler; N]) -> Handler {
    let count = AtomicUsize::new(0);
    handler(move |request, site| backends[count.fetch_add(1, Ordering::SeqCst) % N](request, site))
}

/// Rewrites a path as a lenient router reads it.
pub(crate) type Leniency = fn(&str) -> String;

pub(crate) const LENIENCIES: [(&str, Leniency); 4] = [
    ("letter-case", str::to_lowercase),
    ("a-trailing-slash", |path| {
        path.trim_end_matches('/').to_owned()
    }),
    ("a-doubled-slash", |path| path.replace("//", "/")),
    ("escapes", |path| {
        percent_decode_str(path).decode_utf8_lossy().into_owned()
    }),
];

/// Gives a request to `unguarded`, at the path that the router reads, if the guard does not know its spelling.
pub(crate) fn verifying_one_path_variant(
    guarded: Handler,
    unguarded: Handler,
    read: Leniency,
) -> Handler {
    handler(move |mut request, site| {
        let path = read(request.path());
        let has_signature = request
            .headers
            .keys()
            .any(|name| name.as_str().ends_with("signature"));
        if path == request.path() || has_signature {
            return guarded(request, site);
        }
        request.target = path;
        unguarded(request, site)
    })
}
