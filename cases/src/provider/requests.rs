//! What each endpoint is sent: the calls that it must accept, and those that it must reject.

use http::Method;
use hubspec_contract::bailing::call::{
    CLIENT_HEADER, IDEMPOTENCY_HEADER, JOB_HEADER, SCOPE_HEADER, SUBJECT_HEADER,
};
use hubspec_contract::bailing::catalog::ToolRequest;

use super::arguments::{self, ESCAPED_TEXT};
use super::endpoint::{EndpointKind, GENERATED_SUBJECT, RULES, ToolEndpoint};
use super::plan::CallPlan;
use crate::live::path_variants::{self, Depth};
use crate::live::request::{
    self, CaseRequest, Expectation, Flaw, Sending, TRIES_FOR_FOUR_WORKERS, Variant,
};
use crate::signing::{RequestMutation, RequestTemplate, Scheme, invalid_credentials};

/// Enough requests in a row for a round robin to reach each of four workers.
const MIN_REPEATS: usize = 4;
const NO_BODY_CASE: &str = "no-body";

/// The ways in which a correct call can differ from the plain one, where the endpoint allows them.
#[derive(Default)]
pub(super) struct Variants {
    pub query: Option<RequestMutation>,
    pub generated_query: Option<RequestMutation>,
    pub escaped_path: Option<RequestMutation>,
    pub spaced_body: Option<RequestMutation>,
}

/// The batch of `endpoint`. One endpoint of a provider also gets the rarer requests and the repeats.
pub(super) fn build_requests(plan: &CallPlan<'_>, endpoint: &ToolEndpoint<'_>) -> Vec<CaseRequest> {
    let is_chosen = |name: &Option<String>| name.as_ref() == Some(&endpoint.name);
    let (in_depth, sent) = (is_chosen(&plan.in_depth.any), &endpoint.template.request);
    let variants = Variants::from_endpoint(plan, endpoint);
    let with_query = match (sent.url.query(), &variants.query) {
        (Some(_), _) => RequestMutation::CORRECT,
        (None, Some(query)) => query.clone(),
        (None, None) => RequestMutation::CORRECT.edited(RequestTemplate::add_query),
    };
    let mut all = list_invalid(
        plan.provider.seed,
        in_depth,
        with_query,
        !sent.body.is_empty(),
    );
    let path = path_variants::Path {
        sent: endpoint.get_sent_path(),
        declared: &endpoint.path,
    };
    let is_safe = |variant: &str| {
        plan.forbidden
            .is_out_of_reach(sent.method.as_str(), variant, &endpoint.path)
    };
    let depth = Depth {
        varies_route: in_depth,
        varies_argument: is_chosen(&plan.in_depth.with_last_argument),
    };
    all.extend(path_variants::build_requests(&RULES, &path, depth, is_safe));
    all.extend(list_unauthenticated(in_depth));
    if endpoint.is_write() {
        return order_for_write(all);
    }
    if sent.method == Method::GET && plan.forbidden.is_out_of_reach("HEAD", path.sent, "") {
        all.push(path_variants::build_head_request(&RULES));
    }
    all.push(request::two_signatures(&RULES, Scheme::Call));
    all.extend(list_correct(variants, in_depth));
    all.retain(|it| {
        plan.load_error.is_none() || it.expectation != Expectation::Accept(Variant::AsTheHub)
    });
    // The other reads get the same invalid requests once each, and those reach the same workers.
    let other_read_count = plan.in_depth.read_count.saturating_sub(1);
    for request in all
        .iter_mut()
        .filter(|it| it.expectation.must_be_rejected() && it.sending != Sending::Once)
    {
        request.sending = match request.name == NO_BODY_CASE {
            true if is_chosen(&plan.in_depth.with_body) => request.sending,
            false if in_depth => Sending::Repeated(
                TRIES_FOR_FOUR_WORKERS
                    .saturating_sub(other_read_count)
                    .max(MIN_REPEATS),
            ),
            _ => Sending::Once,
        };
    }
    all
}

/// The requests of an endpoint that has everything, for a list of the cases.
pub(super) fn build_all_requests(seed: u64) -> Vec<CaseRequest> {
    let path = path_variants::Path {
        sent: "/shop/orders/7",
        declared: "/shop/orders/{id}",
    };
    let any = || Some(RequestMutation::CORRECT);
    let variants = Variants {
        query: any(),
        generated_query: any(),
        escaped_path: any(),
        spaced_body: any(),
    };
    let others = vec![
        path_variants::build_head_request(&RULES),
        request::two_signatures(&RULES, Scheme::Call),
    ];
    let variant = path_variants::build_requests(&RULES, &path, Depth::ALL, |_| true);
    [
        list_invalid(seed, true, RequestMutation::CORRECT, true),
        variant,
        list_unauthenticated(true),
        others,
        list_correct(variants, true),
    ]
    .concat()
}

fn list_invalid(
    seed: u64,
    in_depth: bool,
    with_query: RequestMutation,
    has_body: bool,
) -> Vec<CaseRequest> {
    let signed_for = |name, what, change: fn(&mut RequestTemplate)| {
        request::signed_for(
            &RULES,
            name,
            what,
            RequestMutation::CORRECT.signed_for(change),
        )
    };
    // A signature can lack only a part that the call has.
    let lacking = |name, what, change: fn(&mut RequestTemplate)| {
        let with_subject = RequestMutation::CORRECT.edited(|template| {
            if template.subject.is_empty() {
                template.subject = GENERATED_SUBJECT.to_owned();
            }
        });
        request::signed_for(&RULES, name, what, with_subject.signed_for(change))
    };
    let four_fields = RequestMutation::forged(invalid_credentials::Kind::FourFields);
    let mut all = request::bad_credentials(&RULES, Scheme::Call, seed, in_depth);
    all.extend(request::other_targets(&RULES, with_query));
    all.extend([
        signed_for("other-method", "another method", |template| {
            let is_get = template.request.method == Method::GET;
            template.request.method = if is_get { Method::POST } else { Method::GET };
        }),
        signed_for("other-body", "another body", |template| {
            let other = if template.request.body == "{}" {
                "[]"
            } else {
                "{}"
            };
            template.request.body = other.into();
        }),
        signed_for("other-subject", "another subject", |it| {
            it.subject += "-other"
        }),
        lacking("no-subject", "no subject", |it| it.subject.clear()).for_each_worker(),
        signed_for("other-job", "another job", |it| it.job += "-other"),
        signed_for("no-job", "no job", |it| it.job.clear()).for_each_worker(),
        lacking("no-subject-or-job", "no subject and no job", |template| {
            (template.subject, template.job) = Default::default();
        })
        .for_each_worker(),
        request::signed_for(
            &RULES,
            "four-fields",
            "a string that ends after the body's hash",
            four_fields,
        )
        .for_each_worker(),
    ]);
    all.extend(has_body.then(|| {
        signed_for(NO_BODY_CASE, "no body", |it| it.request.body.clear()).for_each_worker()
    }));
    all
}

/// Unsigned calls that do not look like a hub's. A route that also serves people may send them to a login page,
/// so only the endpoint's own response fails them.
fn list_unauthenticated(in_depth: bool) -> Vec<CaseRequest> {
    let bare = build_unauthenticated(
        "bare",
        "unsigned, with no `X-Bailing-*` header at all",
        None,
    );
    let description = "unsigned, with no `X-Bailing-*` header but the subject";
    let only_subject =
        in_depth.then(|| build_unauthenticated("only-subject", description, Some(SUBJECT_HEADER)));
    [bare].into_iter().chain(only_subject).collect()
}

fn build_unauthenticated(name: &str, description: &str, kept: Option<&'static str>) -> CaseRequest {
    let mutation = RequestMutation::forged(invalid_credentials::Kind::Unsigned).after_signing(
        move |request| {
            let of_a_hub = [
                SUBJECT_HEADER,
                JOB_HEADER,
                CLIENT_HEADER,
                SCOPE_HEADER,
                IDEMPOTENCY_HEADER,
            ];
            for header in of_a_hub.into_iter().filter(|it| Some(*it) != kept) {
                request.headers.remove(header);
            }
        },
    );
    CaseRequest::new(RULES.unsigned, name, description, Expectation::NoData, mutation).with_fix(
        "The signature is checked only when a request looks like a hub's. Check it on every request to this route.",
    )
}

fn list_correct(variants: Variants, in_depth: bool) -> Vec<CaseRequest> {
    const ENCODED_QUERY: &str = "correctly signed, with its query unsorted and percent-encoded";
    const ESCAPED: &str = "correctly signed, with an escaped character in its path";
    const SPACED: &str = "correctly signed, with spaces in its JSON";
    let generated = [
        ("query", ENCODED_QUERY, variants.query),
        ("generated-query", ENCODED_QUERY, variants.generated_query),
        ("escaped-path", ESCAPED, variants.escaped_path),
    ];
    let mut all = Vec::from(request::inside_the_window(&RULES));
    all.extend(request::correct_requests(&RULES, in_depth));
    all.extend(in_depth.then(|| request::as_the_hub(&RULES)));
    for (name, description, mutation) in generated {
        all.extend(mutation.map(|it| {
            CaseRequest::new(
                RULES.accepts,
                name,
                description,
                Expectation::Accept(Variant::Generated),
                it,
            )
        }));
    }
    if let Some(spaced) = variants.spaced_body {
        all.push(CaseRequest::correct(
            RULES.accepts,
            "spaced-body",
            SPACED,
            spaced.clone(),
        ));
        all.push(request::split_body(&RULES, spaced));
    }
    all
}

/// A write's bad requests end at the first that is not rejected, so those likeliest to crash it go last.
fn order_for_write(mut all: Vec<CaseRequest>) -> Vec<CaseRequest> {
    let both_wrong = request::with_second_signature(Scheme::Call, invalid_credentials::Kind::Zeros);
    let description = "with two wrong signatures";
    all.push(CaseRequest {
        is_malformed: true,
        ..CaseRequest::new(
            RULES.bad_signature,
            "two-signatures",
            description,
            Expectation::Reject(Flaw::Other),
            both_wrong,
        )
    });
    all.sort_by_key(|request| {
        (
            request.expectation == Expectation::NoData,
            request.is_malformed,
        )
    });
    all
}

impl Variants {
    fn from_endpoint(plan: &CallPlan<'_>, endpoint: &ToolEndpoint<'_>) -> Self {
        let has_body = !endpoint.template.request.body.is_empty();
        let with_body = |edit: fn(&mut RequestTemplate)| {
            has_body.then(|| RequestMutation::CORRECT.edited(edit))
        };
        let (tool, args) = match endpoint.kind {
            EndpointKind::Read(tool) => (tool, &endpoint.args),
            EndpointKind::Write(_) => return Self::default(),
            EndpointKind::Probe => {
                return Self {
                    spaced_body: with_body(space_probe_body),
                    ..Self::default()
                };
            }
        };
        let build_variant = |request: Option<ToolRequest>| plan.build_variant(endpoint, &request?);
        let generated = arguments::generated_text(plan.provider.seed);
        let generated = arguments::takes_any_text(tool)
            .then(|| arguments::with_full_query(tool, args, &generated));
        Self {
            query: build_variant(arguments::with_full_query(tool, args, ESCAPED_TEXT)),
            generated_query: build_variant(generated.flatten()),
            escaped_path: build_variant(arguments::with_escaped_path(tool, args)),
            spaced_body: with_body(|template| {
                template.request.body = [b"{ ", &template.request.body[1..]].concat().into()
            }),
        }
    }
}

fn space_probe_body(template: &mut RequestTemplate) {
    let subject = serde_json::Value::from(&*template.subject);
    let body = format!(
        r#"{{ "subject" : {subject},  "reason" : "bailing-authz-probe, 验证/é", "expect" : "deny" }}"#
    );
    template.request.body = body.into();
}
