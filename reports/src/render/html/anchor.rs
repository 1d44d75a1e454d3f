//! The ids of the page's elements. They derive from names and never from indices, so a shared link still leads to the
//! same element after the run has gained a target or a case.

use std::collections::HashSet;
use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::{CheckStatus, Target};

/// Includes `:`, so the id of a case never equals that of a rule, a tool or a step.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');
const DIGEST_BYTES: usize = 5;

/// The id of a target, such as `provider-1a2b3c4d5e`. The id of each element in the target starts with it and a `/`.
pub(super) struct TargetAnchor(String);

impl TargetAnchor {
    /// `used` holds the earlier ids, since `lint` may be given one file twice.
    pub(super) fn new(target: &Target, used: &mut HashSet<String>) -> Self {
        let mut id = format!("{}-{}", target.kind, compute_digest(&target.name));
        while !used.insert(id.clone()) {
            id.push('_');
        }
        Self(id)
    }

    pub(super) fn format_case(&self, id: &str) -> String {
        format!("{self}/{}", utf8_percent_encode(id, ENCODED))
    }

    pub(super) fn format_rule(&self, id: &str) -> String {
        format!("{self}/rule:{}", utf8_percent_encode(id, ENCODED))
    }

    pub(super) fn format_tool(&self, name: &str) -> String {
        format!("{self}/tool:{}", utf8_percent_encode(name, ENCODED))
    }

    pub(super) fn format_step(&self, status: CheckStatus, reason: &str) -> String {
        format!("{self}/{}:{}", status.get_name(), compute_digest(reason))
    }

    pub(super) fn format_rule_list(&self) -> String {
        format!("{self}/list:rules")
    }

    /// The list of rules, with a filter for the cases of the tool `name`.
    pub(super) fn format_tool_cases(&self, name: &str) -> String {
        let name = utf8_percent_encode(name, ENCODED);
        format!("{}?tool={name}", self.format_rule_list())
    }
}

impl fmt::Display for TargetAnchor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn compute_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..DIGEST_BYTES])
}
