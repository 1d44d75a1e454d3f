//! Checks the call for a real subject: its output, and who else gets that.

use std::sync::Arc;

use bytes::Bytes;
use hubspec_contract::kanyman::envelope::{Envelope, PROBE_SUBJECT};
use serde_json::Value;

use super::response;
use super::rules::{ISOLATES_SUBJECTS, NO_LEAK, OUTPUT, REJECTS_BAD_SIGNATURE};
use super::settings::{Connector, RealCall};
use crate::live::access::{Access, Knowledge, SubjectResult, evaluate_access};
use crate::live::body::Body;
use crate::live::context::EndpointContext;
use crate::live::control::CORRECTLY_SIGNED;
use crate::live::diagnose::symptoms;
use crate::live::request::{CaseRequest, Expectation, Sending, number_case};
use crate::live::results::Results;
use crate::signing::RequestMutation;
use crate::{CaseInfo, CheckResult, Verdict};

const OUTPUT_CASE: &str = "subject";
const PROBE_CASE: &str = "safe-probe";
const OTHER_SUBJECT_CASE: &str = "other-subject";
const ZEROS_CASE: &str = "zeros-for-subject";
const LEAK_CASE: &str = "subject-data";
const EXPECTED: &str = "a 2xx that fits the output schema";
const NOT_ISOLATED: &str = "No other user was tried, so nothing shows that the connector keeps users apart. Give `--subject`, `--entities` and `--other-subject`.";

pub(super) fn list_cases() -> Vec<CaseInfo> {
    let cases = [
        (&OUTPUT, OUTPUT_CASE),
        (&ISOLATES_SUBJECTS, PROBE_CASE),
        (&ISOLATES_SUBJECTS, OTHER_SUBJECT_CASE),
        (&NO_LEAK, LEAK_CASE),
        (&REJECTS_BAD_SIGNATURE, ZEROS_CASE),
    ];
    cases.map(|(rule, name)| CaseInfo::new(rule, name)).into()
}

/// `probe` is the context of the safe probe.
pub(super) async fn check_real_call(
    connector: &Connector,
    probe: &EndpointContext<'_>,
    results: &mut Results<'_>,
) {
    let call = connector.call.as_ref();
    if call.is_none_or(|call| call.other_subjects.is_empty()) {
        results.add(
            &ISOLATES_SUBJECTS,
            OTHER_SUBJECT_CASE,
            Err(Verdict::skip("no `--other-subject` was given").caveat(NOT_ISOLATED)),
        );
    }
    let Some(call) = call else {
        let reason = "No output was validated: the safe probe got a 404. Give `--subject` and `--entities` that name a real object.";
        let skipped = Verdict::skip("no `--subject` was given");
        let lacks_output = probe.get_control().is_ok_and(|it| !it.is_success());
        return results.add(
            &OUTPUT,
            OUTPUT_CASE,
            Err(if lacks_output {
                skipped.withholding_certificate(reason)
            } else {
                skipped
            }),
        );
    };
    if !results.selects_any(&list_cases()) {
        return;
    }
    if let Err(blocked) = probe.get_control() {
        return results.add(&OUTPUT, OUTPUT_CASE, Err(blocked));
    }
    let mut endpoint = probe.endpoint.clone();
    let (build_probe, own) = (
        endpoint.template.new_body.take(),
        (call.subject.clone(), call.entities.clone()),
    );
    endpoint.template.new_body =
        build_probe.map(|build| Arc::new(move || set_caller(&build(), &own.0, &own.1)) as _);
    let mut context = EndpointContext::open(endpoint).await;
    let output = evaluate_output(connector, &context);
    let has_output = output
        .as_ref()
        .is_ok_and(|it| it.outcome() == hubspec_reports::Outcome::Pass);
    results.add(&OUTPUT, OUTPUT_CASE, output);
    if !has_output {
        return results.add(
            &ISOLATES_SUBJECTS,
            PROBE_CASE,
            Err(Verdict::blocked(&OUTPUT, "the subject got no output")),
        );
    }
    context.send_batch(build_other_calls(call)).await;

    let knowledge = Knowledge::new(&call.private_values, &[], Bytes::new());
    let sent = Body::parse(
        Value::from([call.entities.clone().into(), connector.input.clone()])
            .to_string()
            .as_bytes(),
        "",
    );
    let arguments: Vec<_> = sent.fields.iter().map(|it| it.value.clone()).collect();
    let subject = SubjectResult::new(&knowledge, &context, &call.subject, &arguments, None);
    let names_object = !call.entities.is_empty();
    for response in &context.responses {
        let classify = |observed: &_| {
            let access = subject
                .as_ref()
                .map_err(Verdict::clone)?
                .classify_other_subject(observed, names_object, names_object);
            Ok(match access {
                Access::Unverified(_, setting) if observed.is_success() => {
                    let reason = "got a 2xx that cannot be told from the subject's output. Give `--entities` that name a private object, and one of its values as `--private-value`";
                    Access::Unverified(reason.to_owned(), setting)
                }
                access => access,
            })
        };
        results.add(
            &ISOLATES_SUBJECTS,
            &response.request.name,
            evaluate_access(response, classify),
        );
    }
    if let (Ok(subject), Some(rejection)) = (&subject, &context.control.zero_signature_response) {
        const DESCRIPTION: &str = "the subject's call, with a signature of zeros";
        let is_accepted = context.endpoint.acceptance.accepts(rejection);
        let check = |holds, expected| {
            symptoms::available(rejection, DESCRIPTION)
                .map(|()| symptoms::check(rejection, holds, expected, DESCRIPTION))
        };
        results.add(
            &REJECTS_BAD_SIGNATURE,
            ZEROS_CASE,
            check(!is_accepted, "no 2xx"),
        );
        let leak = match is_accepted {
            true => Err(Verdict::blocked(
                &REJECTS_BAD_SIGNATURE,
                "the request was not rejected",
            )),
            false => check(
                !subject.is_leaked_by(rejection),
                "a rejection with none of the subject's data",
            ),
        };
        results.add(&NO_LEAK, LEAK_CASE, leak);
    }
}

fn evaluate_output(connector: &Connector, context: &EndpointContext<'_>) -> CheckResult {
    let Some(observed) = &context.control.response else {
        return context.evaluate_control();
    };
    symptoms::available(observed, CORRECTLY_SIGNED)?;
    Ok(match observed.response().filter(|it| it.is_success()) {
        Some(response) => observed.attach(response::evaluate_output(connector, observed, response, EXPECTED), CORRECTLY_SIGNED),
        None => symptoms::check(observed, false, EXPECTED, CORRECTLY_SIGNED).fix("Check that `--subject`, `--entities` and `--input` name an object that this user may see."),
    })
}

/// The safe probe, and the subject's call for each other subject. Each follows a call as the subject, which a cache may keep.
fn build_other_calls(call: &RealCall) -> Vec<CaseRequest> {
    let build_call = |name: &str, subject: &str, entities: &[Value]| {
        let (description, subject, entities) = (
            format!("correctly signed, for the subject {subject}"),
            subject.to_owned(),
            entities.to_vec(),
        );
        let mutation = RequestMutation::CORRECT.edited(move |template| {
            template.request.body = set_caller(&template.request.body, &subject, &entities)
        });
        CaseRequest::new(
            &ISOLATES_SUBJECTS,
            name,
            &description,
            Expectation::Scenario,
            mutation,
        )
        .sent(Sending::AfterControl)
    };
    let others = call
        .other_subjects
        .iter()
        .enumerate()
        .map(|(index, subject)| {
            build_call(
                &number_case(OTHER_SUBJECT_CASE, index),
                subject,
                &call.entities,
            )
        });
    others
        .chain([build_call(PROBE_CASE, PROBE_SUBJECT, &[])])
        .collect()
}

fn set_caller(body: &Bytes, subject: &str, entities: &[Value]) -> Bytes {
    let replace = |envelope| {
        Envelope {
            subject: subject.to_owned(),
            entities: entities.to_vec(),
            ..envelope
        }
        .to_json()
        .into()
    };
    serde_json::from_slice(body).map_or_else(|_| body.clone(), replace)
}
