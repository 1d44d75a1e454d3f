//! Sums an endpoint's results up as the four checks of its tool.

use hubspec_contract::bailing::catalog::Tool;
use hubspec_reports::{CaseResult, Check, CheckDetail, CheckStatus, Outcome, Verification};
use serde_json::Value;

use super::options::ToolOptions;
use super::rules;
use crate::live::results::Results;
use crate::setting::Setting;

/// The status of one check, with its reason where it is not verified.
type CheckState = (CheckStatus, Option<CheckDetail>);

/// Fills in the checks of a tool that got no call.
pub(super) fn mark_not_called(
    summary: &mut hubspec_reports::Tool,
    tool: &Tool,
    reason: &str,
    setting: Option<&Setting>,
) {
    let states = CHECKS.map(|check| match is_applicable(check, tool) {
        true => build_state(
            check,
            CheckStatus::Unverified,
            reason,
            None,
            setting.map(|it| format_setting(it, tool)),
        ),
        false => (CheckStatus::NotApplicable, None),
    });
    set_states(summary, states);
    summary.checked = Some(false);
}

/// Fills in the checks of a tool from the results of its endpoint, which may be the authorization probe.
pub(super) fn summarize(
    summary: &mut hubspec_reports::Tool,
    tool: &Tool,
    options: &ToolOptions,
    results: &Results<'_>,
    is_probe: bool,
) {
    let lacks_result = results.iter().any(|(result, _)| {
        result.rule == rules::RETURNS_RESULT.id && get_status(result) == CheckStatus::Unverified
    });
    let get_state = |check| {
        // The decision of the probe is its result.
        let source = if is_probe && check == Check::Result {
            Check::Authorization
        } else {
            check
        };
        let own = results
            .iter()
            .filter(|(result, _)| find_check(&result.rule) == Some(source));
        let worst = own.min_by_key(|(result, _)| std::cmp::Reverse(get_status(result)));
        let status = worst.map_or(CheckStatus::NotApplicable, |(result, _)| get_status(result));
        match worst {
            _ if status != CheckStatus::Failed
                && (!is_applicable(check, tool) || is_probe && check == Check::Effects) =>
            {
                (CheckStatus::NotApplicable, None)
            }
            Some((result, setting)) if status > CheckStatus::Verified => {
                let is_waiting = lacks_result
                    && status == CheckStatus::Unverified
                    && matches!(check, Check::Authorization | Check::Effects);
                let needs_arguments = result.outcome == Outcome::Skip && result.unproven;
                let setting = match setting
                    .as_ref()
                    .or(needs_arguments.then_some(&Setting::Args))
                {
                    Some(Setting::Args | Setting::OtherSubject)
                        if tool.subject_required && options.subject.is_none() =>
                    {
                        Some(&Setting::Subject)
                    }
                    // Until the tool returns a result, no other option can settle its later checks.
                    _ if is_waiting => None,
                    Some(Setting::StateCommand) if options.state_command.is_some() => None,
                    setting => setting,
                };
                let reason = match setting {
                    Some(Setting::Subject) => {
                        "the tool requires a subject. Give `--subject` with the id of a user who may use the tools"
                    }
                    _ if is_waiting => "this needs a correct call that returns a result",
                    _ => &*result.message,
                };
                build_state(
                    check,
                    status,
                    reason,
                    Some(result.id.clone()),
                    setting.map(|it| format_setting(it, tool)),
                )
            }
            _ if results.is_filtered => build_state(
                check,
                CheckStatus::Unverified,
                "`--only` or `--skip` left cases out",
                None,
                None,
            ),
            _ => (status, None),
        }
    };
    set_states(summary, CHECKS.map(get_state));
    let is_open = |result: &CaseResult| {
        find_check(&result.rule) == Some(Check::Signature)
            && (result.unproven || result.outcome == Outcome::Error || is_blocked_control(result))
    };
    summary.checked =
        Some(!results.is_filtered && !results.iter().any(|(result, _)| is_open(result)));
}

const CHECKS: [Check; 4] = [
    Check::Signature,
    Check::Result,
    Check::Authorization,
    Check::Effects,
];

/// Whether the case was not evaluated, for lack of a control or because an earlier request may have taken effect.
fn is_blocked_control(result: &CaseResult) -> bool {
    result.outcome == Outcome::Blocked
        && result.sent.is_none()
        && result.rule == rules::ACCEPTS_VALID.id
        || result.blocked_by.as_deref() == Some(rules::ACCEPTS_VALID.id)
}

fn is_applicable(check: Check, tool: &Tool) -> bool {
    match check {
        Check::Signature | Check::Result => true,
        Check::Authorization => tool.subject_required,
        Check::Effects => !super::endpoint::is_read(tool),
    }
}

fn find_check(rule_id: &str) -> Option<Check> {
    let is_one_of = |rules: &[&crate::Rule]| rules.iter().any(|rule| rule.id == rule_id);
    match () {
        () if is_one_of(&[&rules::RETURNS_RESULT]) => Some(Check::Result),
        () if is_one_of(&[&rules::AUTHORIZES_SUBJECT, &rules::ISOLATES_SUBJECTS]) => {
            Some(Check::Authorization)
        }
        () if is_one_of(&[&rules::DENIED_NO_EFFECT, &rules::IDEMPOTENT]) => Some(Check::Effects),
        () if is_one_of(&[&rules::OUTPUT, &rules::HANDLES_ARGUMENTS, &rules::READ_ONLY]) => None,
        () => Some(Check::Signature),
    }
}

fn get_status(result: &CaseResult) -> CheckStatus {
    match result.outcome {
        Outcome::Fail => CheckStatus::Failed,
        // A second effect only warns, as its rule is a `should`.
        Outcome::Warn if result.withholds_certificate && result.rule == rules::IDEMPOTENT.id => {
            CheckStatus::Failed
        }
        Outcome::Error | Outcome::Blocked => CheckStatus::Unverified,
        _ if result.unproven || result.withholds_certificate => CheckStatus::Unverified,
        Outcome::Pass | Outcome::Warn => CheckStatus::Verified,
        Outcome::Skip => CheckStatus::NotApplicable,
    }
}

fn build_state(
    check: Check,
    status: CheckStatus,
    reason: &str,
    case: Option<String>,
    setting: Option<String>,
) -> CheckState {
    (
        status,
        Some(CheckDetail {
            check,
            reason: reason.to_owned(),
            case,
            setting,
        }),
    )
}

fn set_states(summary: &mut hubspec_reports::Tool, states: [CheckState; 4]) {
    let [signature, result, authorization, effects] = states.each_ref().map(|(status, _)| *status);
    summary.verification = Some(Verification {
        signature,
        result,
        authorization,
        effects,
    });
    summary.verification_details = states
        .into_iter()
        .filter_map(|(_, detail)| detail)
        .collect();
}

/// The setting as a line of the provider's table in `hubspec.toml`. JSON's strings are TOML's too.
fn format_setting(setting: &Setting, tool: &Tool) -> String {
    let name = Value::from(&*tool.name);
    match setting {
        Setting::Subject => r#"subject = "USER_ID""#.to_owned(),
        Setting::OtherSubject => r#"other-subject = ["OTHER_USER_ID"]"#.to_owned(),
        Setting::AllowCall => format!("allow-call = [{name}]"),
        Setting::SharedTool => format!("shared-tool = [{name}]"),
        Setting::PrivateValue => r#"private-value = ["${PRIVATE_VALUE}"]"#.to_owned(),
        Setting::Success(marker) => format!("success = [{}]", Value::from(&**marker)),
        Setting::StateCommand => r#"state-command = "COMMAND""#.to_owned(),
        Setting::Args => {
            let format_key = |key: &str| match key
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
            {
                true => key.to_owned(),
                false => Value::from(key).to_string(),
            };
            let required = tool
                .parameters()
                .iter()
                .filter(|parameter| parameter.required);
            let members: Vec<_> = required
                .map(|parameter| format!(r#" {} = "…""#, format_key(&parameter.name)))
                .collect();
            format!(
                "args.{} = {{{} }}",
                format_key(&tool.name),
                members.join(",")
            )
        }
    }
}
