//! The causes that show in a response itself.

use hubspec_wire::{Failure, Response};

use super::{page, words};
use crate::Verdict;
use crate::live::observed::Observed;

/// Evaluates a response against `expected`, and names the cause of a failure. `description` says what was sent.
pub(crate) fn check(
    observed: &Observed,
    holds: bool,
    expected: &str,
    description: &str,
) -> Verdict {
    let verdict = Verdict::check(holds, expected, observed.summary());
    let verdict = observed.attach(verdict, description);
    match holds {
        true => verdict,
        false if observed.is_crash() => explain(verdict.crashed(), observed),
        false => explain(verdict, observed),
    }
}

/// Names the cause of an unexpected response, if the response shows one.
pub(crate) fn explain(verdict: Verdict, observed: &Observed) -> Verdict {
    match &observed.response {
        Err(Failure::Tls(fault)) => {
            let fix = format!(
                "TLS failed: {fault}. Serve a current certificate for this name, with its whole chain. For a \
                 private authority, give `--ca-file`."
            );
            verdict.cause("tls", fix)
        }
        Err(Failure::Unreachable(_)) => {
            verdict.fix("Check the address, and that the server is up and reachable from here.")
        }
        Ok(response) if response.is_redirect() => redirected(verdict, observed, response),
        Ok(_) if observed.is_throttled() => verdict.cause("rate-limited", RATE_LIMITED),
        Ok(response) if response.is_success() => explain_body(verdict, response),
        _ => verdict,
    }
}

/// Names the cause of a 2xx to an invalid request: a cache, or a rejection that stands only in the body.
pub(crate) fn explain_acceptance(
    verdict: Verdict,
    observed: &Observed,
    is_like_control: bool,
) -> Verdict {
    if observed.is_html() || !observed.is_success() {
        verdict
    } else if observed.response().is_some_and(page::is_stored_copy) {
        verdict.cause(
            "cached",
            "A cache gave out its copy of a signed response. Make the cache honour `Cache-Control: private, \
             no-store`, or bypass it for this path. Then purge it.",
        )
    } else if !is_like_control && words::looks_like_error(observed.parse_body()) {
        error_in_200(verdict)
    } else {
        verdict
    }
}

/// The advice for a correct request that got another 4xx than a wrong signature gets.
pub(crate) fn advise_on_application_error(
    observed: &Observed,
    zero_signature_status: Option<u16>,
) -> Option<&'static str> {
    let is_verified = matches!(zero_signature_status, Some(400..=499))
        && observed.status() != zero_signature_status;
    Some(match observed.status().filter(|_| is_verified)? {
        403 => {
            "A wrong signature gets another status, so the signature seems to have verified. Check who may \
             call: the subject (`--subject`), and the sender's address."
        }
        415 => {
            "The signature seems to have verified, and the handler rejects the media type. A hub always sends `application/json`."
        }
        400 | 422 => {
            "The signature seems to have verified, and the handler rejects the request. Check the arguments, and that \
             the handler can still read the body after the verifier has read it."
        }
        _ => return None,
    })
}

/// Blames the status of a response whose body is a rejection.
pub(crate) fn error_in_200(verdict: Verdict) -> Verdict {
    verdict.cause(
        "error-in-200",
        "The body is a rejection, but the status is a 2xx, and a hub reads only the status. Change the status to \
         401.",
    )
}

/// Names the web server as the cause of a rejected catalog, if its own error page responded.
pub(crate) fn explain_interception(verdict: Verdict, observed: &Observed) -> Verdict {
    let is_well_known = observed.request.url.path().contains("/.well-known/");
    if !is_well_known || !observed.response().is_some_and(page::is_server_page) {
        return verdict;
    }
    verdict.cause(
        "well-known-intercepted",
        "The web server's own page is served for `/.well-known/`, as under a rule for dot files or for certificate \
         challenges. Pass `/.well-known/bailing/` on to the application.",
    )
}

/// The verdict on the cases that a ban or an outage left open. `failed` is a request that was accepted before.
pub(crate) fn interruption(failed: &Observed) -> Verdict {
    let verdict = Verdict::error(format!(
        "no verdict: the target stopped accepting correct requests, which now get {}",
        failed.summary()
    ));
    let verdict = match failed.status() {
        Some(401 | 403) => verdict.cause(
            "banned",
            "A gateway seems to ban a client after some rejected requests. Exempt this machine from that rule, or \
             check the origin with `--resolve`. Then run again.",
        ),
        _ => unavailable(verdict, failed),
    };
    verdict.evidence([failed.exchange()])
}

/// Ends the case with `error` if the request was still throttled, or the target down, when the retries ran out.
pub(crate) fn available(observed: &Observed, description: &str) -> Result<(), Verdict> {
    if !observed.reached()?.is_throttled() && !observed.is_gateway_error() {
        return Ok(());
    }
    let reason = format!("no verdict: the request got {}", observed.summary());
    Err(observed.attach(unavailable(Verdict::error(reason), observed), description))
}

/// Gives an `error` the cause `rate-limited` or `unavailable`.
pub(crate) fn unavailable(verdict: Verdict, observed: &Observed) -> Verdict {
    match observed.is_throttled() {
        true => verdict.cause("rate-limited", RATE_LIMITED),
        false => verdict.cause(
            "unavailable",
            "The target is down or overloaded. Run again when it is up. If a rate limit responds for it, slow \
             hubspec down with `--rate`.",
        ),
    }
}

const RATE_LIMITED: &str = "A 429 is neither an acceptance nor a rejection. Raise the limit for the hub's address, or \
    slow hubspec down with `--rate`.";

fn redirected(verdict: Verdict, observed: &Observed, response: &Response) -> Verdict {
    let next = page::location(response).and_then(|it| observed.request.url.join(it).ok());
    let to = next.map_or_else(String::new, |url| format!(" It leads to {url}."));
    let fix = format!(
        "A hub follows no redirect.{to} Configure the final URL, and reject a bad request with 401."
    );
    verdict.cause("redirect", fix)
}

fn explain_body(verdict: Verdict, response: &Response) -> Verdict {
    if page::output_before_json(&response.body).is_some() {
        verdict.cause(
            "output-before-json",
            "Something, such as a PHP warning, is printed before the JSON. Send it to the log \
             (`display_errors=Off`).",
        )
    } else if page::is_html(response) {
        verdict.cause(
            "html-fallback",
            "A catch-all page responds in place of the endpoint. Route this path to the application, ahead of the \
             fallback.",
        )
    } else {
        verdict
    }
}
