//! The defects of BailingHub's own SDKs. Whoever uses or has ported one of those learns where a failure comes from.

use hubspec_contract::bailing::upstream_hub::RELEASE;

use crate::Verdict;

/// A defect, with its fix and the official SDKs that have it.
pub struct KnownDefect {
    fix: &'static str,
    /// Each group of SDKs, with the release that fixed it there. Every earlier release has the defect.
    found_in: &'static [(&'static str, Option<&'static str>)],
}

pub const NAN_TIMESTAMP: KnownDefect = KnownDefect {
    fix: "Check that the timestamp is all digits. Every comparison with NaN is false, so it \
        is never too old.",
    found_in: &[("the Node SDK", None)],
};
pub const THROWS: KnownDefect = KnownDefect {
    fix: "Check that the timestamp is all digits before you convert it, and compare \
        signatures as bytes.",
    found_in: &[("the Python SDK", None)],
};
pub const BLANK_SECRET: KnownDefect = KnownDefect {
    fix: "Reject every request while the secret is blank. Anyone can sign with the empty key \
        when a setting is missing.",
    found_in: &[("every SDK but Java's", None)],
};
pub const PROMISE_IS_TRUE: KnownDefect = KnownDefect {
    fix: "Await the callback, and authorize only when its result is exactly true. A promise \
        is truthy.",
    found_in: &[("the Node and Python SDKs", None)],
};
pub const PANIC_ESCAPES: KnownDefect = KnownDefect {
    fix: "Catch what the callback throws, and deny.",
    found_in: &[("the Go SDK", None)],
};
pub const SUBJECT_BY_SEARCH: KnownDefect = KnownDefect {
    fix: "Parse the body as JSON, and take its top-level `subject`. A search of the text \
        finds a nested one, and keeps escapes.",
    found_in: &[("the Java SDK", None)],
};
pub const DROPS_LOW: KnownDefect = KnownDefect {
    fix: "Write `risk.level` whenever it is given. `low` is the default only for a read.",
    found_in: &[("every SDK", Some("0.10.1"))],
};
pub const DROPS_NOT_READONLY: KnownDefect = KnownDefect {
    fix: "Write `execution.readonly` whenever it is given. On a GET, false is not the \
        default.",
    found_in: &[("every SDK", Some("0.10.1"))],
};
pub const DROPS_NOT_IDEMPOTENT: KnownDefect = KnownDefect {
    fix: "Write `execution.idempotent` whenever it is given. On a GET, false is not the \
        default.",
    found_in: &[("every SDK", Some("0.10.1"))],
};
pub const PATH_IN_BODY: KnownDefect = KnownDefect {
    fix: "Declare a path parameter under `parameters`, with `in: path`.",
    found_in: &[("the Node and Python SDKs", None)],
};
pub const METADATA_AS_LIST: KnownDefect = KnownDefect {
    fix: "Send an empty `metadata` as `{}`, or leave it out.",
    found_in: &[("the PHP SDKs", None)],
};
pub const INVALID_BODY: KnownDefect = KnownDefect {
    fix: "Report an error unless the whole response has arrived, and is JSON.",
    found_in: &[("the PHP SDKs", None)],
};
pub const PLUS_FOR_SPACE: KnownDefect = KnownDefect {
    fix: "Percent-encode the job id. In a path a space is `%20`, and `+` is a plus.",
    found_in: &[("the Java SDK", None)],
};
const OLD_PHP_SDKS: (&str, Option<&str>) = (
    "the PHP SDKs (on a PHP that has CVE-2026-91766)",
    Some("0.5.0"),
);
pub const TOKEN_TO_OTHER_HOST: KnownDefect = KnownDefect {
    fix: "Do not follow a redirect, or remove `Authorization` when the origin changes.",
    found_in: &[("the Python SDK", None), OLD_PHP_SDKS],
};
pub const TOKEN_TO_OTHER_PORT: KnownDefect = KnownDefect {
    fix: "Do not follow a redirect, or remove `Authorization` when the scheme, host or port \
        changes.",
    found_in: &[("the Python and Go SDKs", None), OLD_PHP_SDKS],
};

impl KnownDefect {
    /// Gives `verdict` this defect's fix if `is_match`, which says that the evidence fits the defect.
    pub fn explain(&self, verdict: Verdict, is_match: bool) -> Verdict {
        if !is_match {
            return verdict;
        }
        let groups = self.found_in.iter().map(|(sdks, fixed_in)| match fixed_in {
            Some(release) => format!("{sdks} before {release}"),
            None => format!("{sdks} in every release, including {RELEASE}"),
        });
        let groups = groups.collect::<Vec<_>>().join(", and of ");
        verdict.fix(format!(
            "{} In BailingHub, this is a known defect of {groups}.",
            self.fix
        ))
    }
}
