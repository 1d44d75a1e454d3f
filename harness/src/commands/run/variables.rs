//! `${NAME}` in the strings of `hubspec.toml`.

use std::env::{self, VarError};

use hubspec_contract::Secret;
use hubspec_runner::Session;
use toml::de::DeValue;
use url::Url;

/// A shorter value is a port, a count or an id. Removing it wherever it stands would garble the report.
const SHORTEST_SECRET: usize = 8;

#[derive(Debug, thiserror::Error)]
pub(super) enum BadVariable {
    #[error("uses the variable {0}, which is not set. Set it, or give --env-file")]
    NotSet(String),
    #[error("uses the variable {0}, which is not UTF-8 text")]
    NotText(String),
    #[error(
        "has a `${{` that is neither ${{NAME}} nor ${{NAME:-default}}. Write `$${{` for the characters themselves"
    )]
    Malformed,
}

/// Replaces each `${NAME}` and `${NAME:-default}`. `session` redacts the values that may be secrets.
pub(super) fn expand(text: &str, session: Option<&Session>) -> Result<String, BadVariable> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let (reference, after) = after.split_once('}').ok_or(BadVariable::Malformed)?;
        expanded.push_str(&value(reference, session)?);
        rest = after;
    }
    Ok(expanded + rest)
}

/// Whether any string in `value` names a variable.
pub(super) fn occur_in(value: &DeValue) -> bool {
    match value {
        DeValue::String(text) => text.contains("${"),
        DeValue::Array(items) => items.iter().any(|item| occur_in(item.get_ref())),
        DeValue::Table(members) => members.values().any(|member| occur_in(member.get_ref())),
        _ => false,
    }
}

fn value(reference: &str, session: Option<&Session>) -> Result<String, BadVariable> {
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (reference, None),
    };
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name || default.is_some_and(|it| it.contains("${")) {
        return Err(BadVariable::Malformed);
    }
    // A CI service gives an empty value for a secret that it does not have.
    match env::var(name) {
        Ok(value) if !value.is_empty() => {
            if let Some(session) = session.filter(|_| may_be_secret(&value)) {
                session.redact(Secret::new(&value));
            }
            Ok(value)
        }
        Err(VarError::NotUnicode(_)) => Err(BadVariable::NotText(name.to_owned())),
        _ => default
            .map(str::to_owned)
            .ok_or_else(|| BadVariable::NotSet(name.to_owned())),
    }
}

/// A plain web address is none: the report says where it sent each request.
fn may_be_secret(value: &str) -> bool {
    let is_plain_address = Url::parse(value).is_ok_and(|url| {
        url.scheme().starts_with("http") && !url.authority().contains('@') && url.query().is_none()
    });
    value.len() >= SHORTEST_SECRET && !is_plain_address
}
