//! Checks that the catalog arrives: readable, at its own URL, in time, within the size, valid, and uncached.

use hubspec_contract::bailing::probe::Policy;
use hubspec_wire::Failure;

use super::refresh::Refresh;
use super::rules::DEADLINE;
use crate::lint::{CATALOG_SIZE, CATALOG_VALID};
use crate::live::diagnose::{symptoms, words};
use crate::live::observed::Observed;
use crate::{CheckResult, Verdict};

/// The verdict on a primary request whose rejection is not looked into.
pub(super) fn readable(refresh: &Refresh) -> CheckResult {
    let primary = refresh.primary.reached()?;
    let verdict = symptoms::check(
        primary,
        primary.is_success(),
        "a 2xx",
        refresh.description(),
    );
    if !primary.is_rejection() {
        return Ok(verdict);
    }
    let hint = match refresh.policy {
        Policy::SignedRequired => {
            "Run again without `--quick` or `--dry-run`, and hubspec looks for a signing defect."
        }
        Policy::PublicAllowed => {
            "Let anyone read the catalog, or configure signed_required. A hub never falls back to signing."
        }
    };
    Ok(symptoms::explain_interception(verdict.fix(hint), primary))
}

/// `confirmation` says whether the provider still accepted a correct request after the two negatives.
pub(super) fn no_redirect(refresh: &Refresh, confirmation: &Result<(), Verdict>) -> CheckResult {
    evaluate_each(refresh, confirmation, "no 3xx", Observed::is_redirect)
}

pub(super) fn deadline(refresh: &Refresh, confirmation: &Result<(), Verdict>) -> CheckResult {
    const EXPECTED: &str = "a whole response within 10 s";
    if refresh.primary.is_success() && refresh.catalog().is_err_and(|root| root.id == DEADLINE.id) {
        let verdict = Verdict::fail(EXPECTED, "a 2xx whose body had not ended after 10 s");
        return Ok(refresh.primary.attach(verdict, refresh.description()));
    }
    evaluate_each(refresh, confirmation, EXPECTED, Observed::is_timeout)
}

pub(super) fn size(refresh: &Refresh) -> CheckResult {
    const EXPECTED: &str = "at most 5,242,880 bytes after decompression";
    let verdict = match refresh.catalog() {
        Err(root) if root.id == CATALOG_SIZE.id => Verdict::fail(EXPECTED, "more than that"),
        Err(root) if refresh.parsed.is_none() => return Err(refresh.depends_on(root)),
        _ => Verdict::pass(EXPECTED, format!("{} bytes", refresh.primary.body().len())),
    };
    Ok(refresh.primary.attach(verdict, refresh.description()))
}

pub(super) fn valid(refresh: &Refresh) -> CheckResult {
    const EXPECTED: &str = "an OpenAPI 3 document with `paths`";
    let primary = &refresh.primary;
    let verdict = match (refresh.catalog(), &refresh.parsed) {
        (Ok(catalog), _) => Verdict::pass(
            EXPECTED,
            format!("one with {} tools", catalog.tools().len()),
        ),
        (Err(root), _) if root.id != CATALOG_VALID.id => return Err(refresh.depends_on(root)),
        (_, Some(Err(invalid))) => {
            let failed = Verdict::fail(EXPECTED, invalid.to_string());
            match !primary.is_html() && words::mentions_rejection(primary.parse_body()) {
                true => symptoms::error_in_200(failed),
                false => symptoms::explain(failed, primary),
            }
        }
        _ => {
            let failure = primary.response().and_then(|it| it.incomplete.as_ref());
            let why = failure.map(Failure::to_string).unwrap_or_default();
            Verdict::fail(EXPECTED, format!("a body that was cut short ({why})")).fix(
                "Send the whole body, with a Content-Length that counts its bytes as they travel.",
            )
        }
    };
    Ok(primary.attach(verdict, refresh.description()))
}

/// `later` are the responses to more correct requests, which may have come from other workers.
pub(super) fn no_store<'a>(
    refresh: &'a Refresh,
    later: impl Iterator<Item = &'a Observed>,
) -> CheckResult {
    refresh
        .accepted()
        .map_err(|root| refresh.depends_on(root))?;
    let holds = |observed: &Observed| {
        let value = cache_control(observed);
        has_directive(&value, "private") && has_directive(&value, "no-store")
    };
    let mut served = [&refresh.primary]
        .into_iter()
        .chain(later)
        .filter(|it| it.is_success());
    let shown = served.find(|it| !holds(it)).unwrap_or(&refresh.primary);
    if let (false, Err(root)) = (holds(shown), refresh.catalog()) {
        return Err(Verdict::blocked(root, "what responded was not the catalog"));
    }
    let actual = match cache_control(shown) {
        value if value.is_empty() => "no Cache-Control".to_owned(),
        value => format!("Cache-Control: {value}"),
    };
    let verdict = Verdict::check(
        holds(shown),
        "Cache-Control with private and no-store",
        actual,
    );
    Ok(shown.attach(verdict, refresh.description()))
}

fn cache_control(observed: &Observed) -> String {
    let responses = observed.response().into_iter();
    let lines = responses.flat_map(|response| response.headers.get_all("cache-control"));
    let lines: Vec<_> = lines
        .map(|line| String::from_utf8_lossy(line.as_bytes()))
        .collect();
    lines.join(", ")
}

/// A request's response in a word, for the probe table.
pub(super) fn in_a_word(observed: &Observed) -> String {
    match observed.status() {
        Some(status) => status.to_string(),
        None if observed.is_timeout() => "timeout".to_owned(),
        None => "no response".to_owned(),
    }
}

/// Fails on the first of a hub's requests that `breaks` the rule. With none, they must at least have been served.
fn evaluate_each(
    refresh: &Refresh,
    confirmation: &Result<(), Verdict>,
    expected: &str,
    breaks: fn(&Observed) -> bool,
) -> CheckResult {
    if breaks(&refresh.primary) {
        return Ok(symptoms::check(
            &refresh.primary,
            false,
            expected,
            refresh.description(),
        ));
    }
    if let Some((request, observed)) = refresh.negatives.iter().find(|(_, it)| breaks(it)) {
        confirmation.clone()?;
        return Ok(symptoms::check(
            observed,
            false,
            expected,
            &request.description,
        ));
    }
    if let (None, Err(root)) = (refresh.primary.status(), refresh.accepted()) {
        return Err(refresh.depends_on(root));
    }
    let negatives = refresh.negatives.iter().map(|(_, observed)| observed);
    let responses: Vec<_> = [&refresh.primary]
        .into_iter()
        .chain(negatives)
        .map(in_a_word)
        .collect();
    Ok(Verdict::pass(expected, responses.join(", ")))
}

/// Text in quotes is an argument, and `private="field"` keeps only that field out of a cache.
fn has_directive(cache_control: &str, selected: &str) -> bool {
    let unquoted = cache_control.split('"').step_by(2);
    unquoted
        .flat_map(|part| part.split(','))
        .any(|directive| directive.trim().eq_ignore_ascii_case(selected))
}

#[cfg(test)]
mod tests {
    use super::has_directive;

    #[test]
    fn a_directive_counts_only_bare_and_outside_quotes() {
        assert!(has_directive("max-age=0,PRIVATE , no-store", "private"));
        for value in [
            "private=\"set-cookie\"",
            "no-cache=\"a, private, b\"",
            "not-private",
            "private no-store",
        ] {
            assert!(!has_directive(value, "private"), "{value}");
        }
    }
}
