//! Verifies what a hub signed, and names the mistake where the signature shows one.

use hubspec_contract::Secret;
use hubspec_contract::bailing::call;
use hubspec_contract::kanyman::v2::{self, Key};
use hubspec_contract::signing_defects::{self, SigningDefect};
use hubspec_contract::timestamp::{Unit, WINDOW, is_fresh};
use hubspec_mock::RecordedRequest;

use crate::signing::blame;
use crate::{Verdict, assumptions};

const WHO: &str = "The hub";
const EXPECTED: &str = "a request that verifies";

/// `prefix` is the path of `base_url` for a tool call, and empty for a catalog fetch.
pub fn bailing(recorded: &RecordedRequest, secret: &Secret, prefix: &str) -> Verdict {
    let call = recorded.request.call(prefix);
    let Some(signature) = recorded.request.header(call::SIGNATURE_HEADER) else {
        return Verdict::fail(EXPECTED, "one with no signature");
    };
    let Err(rejection) = call.verify(secret, signature, recorded.at) else {
        return Verdict::pass(EXPECTED, EXPECTED);
    };
    let failed = Verdict::fail(
        format!(
            "a fresh timestamp, and a signature of {:?}",
            call.string_to_sign()
        ),
        format!("a request where {rejection}"),
    );
    match call.sign(secret) == signature {
        true => blame_clock(failed, call.timestamp, recorded),
        false => blame(
            WHO,
            failed,
            &signing_defects::build_call_attempts(&call, secret, prefix),
            signature,
        ),
    }
}

pub fn v2(recorded: &RecordedRequest, key: &Key) -> Verdict {
    let failed = |rejection| Verdict::fail(EXPECTED, format!("one that does not: {rejection}"));
    let (message, keys) = (recorded.request.v2_message(), std::slice::from_ref(key));
    let headers = match recorded.request.v2_headers() {
        Ok(headers) => headers,
        Err(rejection) => return failed(rejection),
    };
    match (
        message.authenticate(&headers, keys),
        message.verify(&headers, keys, recorded.at),
    ) {
        (_, Ok(())) => Verdict::pass(EXPECTED, EXPECTED),
        (Err(rejection), _) => {
            let attempts = signing_defects::build_v2_attempts(
                &message,
                &key.secret,
                &headers.timestamp,
                &headers.nonce,
            );
            blame(WHO, failed(rejection), &attempts, &headers.signature)
        }
        (Ok(()), Err(rejection @ v2::Rejection::Timestamp)) => {
            let verdict = blame_clock(failed(rejection), &headers.timestamp, recorded);
            match in_milliseconds(&headers.timestamp, recorded) {
                true => verdict.resting_on(assumptions::TIMESTAMP).unproven(),
                false => verdict.assuming(assumptions::TIMESTAMP),
            }
        }
        (Ok(()), Err(rejection)) => failed(rejection),
    }
}

/// Names what is wrong with the timestamp of a signature that is right for it.
fn blame_clock(failed: Verdict, timestamp: &str, recorded: &RecordedRequest) -> Verdict {
    if in_milliseconds(timestamp, recorded) {
        return failed.defect(
            WHO,
            SigningDefect::TimestampUnit,
            "sends its timestamp in milliseconds",
        );
    }
    let Some(then) = Unit::Seconds.parse(timestamp) else {
        return failed;
    };
    let side = if then < recorded.at {
        "behind"
    } else {
        "ahead"
    };
    failed.defect(
        WHO,
        SigningDefect::ClockSkew,
        &format!(
            "has a clock {} s {side}",
            then.abs_diff(recorded.at).as_secs()
        ),
    )
}

fn in_milliseconds(timestamp: &str, recorded: &RecordedRequest) -> bool {
    is_fresh(timestamp, Unit::Milliseconds, recorded.at, WINDOW)
}
