//! Providers that give their data to the wrong caller or in the wrong shape, and odd ones that only seem to.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hubspec_contract::bailing::authz;
use hubspec_contract::bailing::call::SUBJECT_HEADER;
use hubspec_mock::{Delivery, MockResponse, Request};
use serde_json::json;

use super::built::{Built, on_tools};
use super::verifier::verifier;
use crate::live::{Handler, SECRET, conforming, html, responses};
use crate::verifier::{Check, Scheme, Step};
use crate::{Expectation, TestTarget};

const ORDER: &str =
    r#"{"shop":"Tea House Ltd","id":"1001","customer":"Ann Lee-Smith","note":null}"#;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    [
        leaks(),
        subjects(),
        outputs(),
        build_result_targets(),
        generate_arguments(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The mock, where `change` may replace what `order_get` responses. Its order is `ORDER`, and is named by `--args`.
fn shop(change: impl Fn(&Request, u16) -> Option<MockResponse> + Send + Sync + 'static) -> Built {
    let handler = on_order(conforming(), move |request, status| {
        change(request, status).or((status == 200).then(|| MockResponse::json(200, ORDER)))
    });
    Built::new(handler)
        .with(|built| built.settings.args = vec![r#"order_get={"id":"1001"}"#.to_owned()])
}

fn on_order(
    inner: Handler,
    change: impl Fn(&Request, u16) -> Option<MockResponse> + Send + Sync + 'static,
) -> Handler {
    on_tools(responses(inner, move |request, response| {
        let is_order = request.path().starts_with("/orders/");
        is_order
            .then(|| change(request, response.status.as_u16()))
            .flatten()
            .unwrap_or(response)
    }))
}

fn leaks() -> Vec<TestTarget> {
    let rejecting = |body: fn(&Request) -> String| {
        shop(move |request, status| (status == 401).then(|| MockResponse::json(401, body(request))))
    };
    type Body = fn(&Request) -> String;
    let leaking: [(_, Body); 7] = [
        ("goes-on-after-its-401", |_| ORDER.to_owned()),
        ("has-the-order-in-base64-in-its-401", |_| {
            STANDARD.encode(format!("a{ORDER}"))
        }),
        ("tells-the-secret", |_| format!("the key is {SECRET}")),
        ("tells-the-secret-one-byte-into-base64", |_| {
            STANDARD.encode(format!("={SECRET};"))
        }),
        ("tells-the-secret-two-bytes-into-base64", |_| {
            STANDARD.encode(format!("k={SECRET};"))
        }),
        ("tells-the-secret-across-two-lines-of-base64", |_| {
            let mut text = STANDARD.encode(format!("{:50}{SECRET}", "debug"));
            text.insert_str(76, "\r\n");
            text
        }),
        ("tells-the-signature", |request| {
            Check::from_request(Scheme::Call, request, "").expected()
        }),
    ];
    let mut all = Vec::from(leaking.map(|(name, body)| {
        rejecting(body).test_target(&format!("tool-{name}"), Expectation::breaks("call.no-leak"))
    }));
    let naming = rejecting(|_| r#"{"error":"Ann Lee-Smith is not verified"}"#.to_owned());
    let naming =
        naming.with(|built| built.settings.private_value = vec!["Ann Lee-Smith".to_owned()]);
    all.push(naming.test_target(
        "tool-names-the-customer-in-its-401",
        Expectation::breaks("call.no-leak"),
    ));
    let enveloped =
        rejecting(|_| r#"{"shop":"Tea House Ltd","id":"1001","error":"refused"}"#.to_owned());
    all.push(enveloped.test_target("refuses-in-its-usual-envelope", Expectation::conforms()));
    let typed = r#"{"id":"1001","attachment":"application/json"}"#;
    let typed = shop(move |_, status| (status == 200).then(|| MockResponse::json(200, typed)));
    all.push(typed.test_target("has-data-like-a-usual-header", Expectation::conforms()));
    let debug_page = |_: &Request, status| {
        (status == 403).then(|| MockResponse::error(403, format!("unknown user, key {SECRET}")))
    };
    let leak = Expectation::breaks("call.no-leak");
    all.push(shop(debug_page).test_target("tool-tells-a-stranger-the-secret", leak));
    all
}

fn subjects() -> Vec<TestTarget> {
    let to = |subject: &'static str, response: MockResponse| {
        shop(move |request, status| {
            (status != 401 && request.header(SUBJECT_HEADER) == Some(subject))
                .then(|| response.clone())
        })
    };
    let to_other = |response| {
        to("u_43", response).with(|built| built.settings.other_subject = vec!["u_43".to_owned()])
    };
    let (order, error) = (
        MockResponse::json(200, ORDER),
        MockResponse::json(200, r#"{"code":403,"msg":"not yours"}"#),
    );
    let blank = MockResponse::json(
        200,
        r#"{"shop":"Tea House Ltd","id":"1001","customer":null,"note":null}"#,
    );
    let listing_all_for = |query: &'static str| {
        let handler = responses(conforming(), move |request, response| {
            let is_listed =
                request.header(SUBJECT_HEADER) == Some("u_42") || request.target.contains(query);
            match (request.path(), response.status.as_u16()) {
                ("/orders", 200) => {
                    MockResponse::json(200, format!("[{}]", if is_listed { ORDER } else { "" }))
                }
                _ => response,
            }
        });
        Built::new(handler).with(|built| {
            built.settings.other_subject = vec!["u_43".to_owned()];
            built.settings.private_value = vec!["Ann Lee-Smith".to_owned()];
        })
    };
    vec![
        listing_all_for("note=").test_target(
            "a-filter-replaces-the-owner",
            Expectation::breaks("call.isolates-subjects"),
        ),
        listing_all_for("never=").test_target("a-filter-keeps-the-owner", Expectation::conforms()),
        to(authz::SUBJECT, order.clone()).test_target(
            "serves-anyone-behind-a-correct-probe",
            Expectation::breaks("call.authorizes-subject"),
        ),
        to(authz::SUBJECT, MockResponse::json(403, ORDER)).test_target(
            "denies-a-stranger-with-the-order",
            Expectation::breaks("call.authorizes-subject"),
        ),
        to_other(order).test_target(
            "serves-another-user's-order",
            Expectation::breaks("call.isolates-subjects"),
        ),
        to(authz::SUBJECT, MockResponse::json(200, "[]"))
            .test_target("gives-strangers-an-empty-list", Expectation::conforms()),
        to(authz::SUBJECT, error.clone())
            .test_target("gives-strangers-an-error-in-a-200", Expectation::conforms()),
        to_other(MockResponse::error(404, "no such order"))
            .test_target("hides-another-user's-order", Expectation::conforms()),
        to_other(blank).test_target("blanks-another-user's-order", Expectation::conforms()),
    ]
}

fn outputs() -> Vec<TestTarget> {
    let responding = |response: MockResponse| {
        shop(move |_, status| (status == 200).then(|| response.clone())).with_catalog(|catalog| {
            let properties =
                json!({"id": {"type": "string"}, "note": {"type": "string", "nullable": true}});
            let schema = json!({"type": "object", "required": ["id"], "properties": properties});
            catalog["openapi"] = "3.0.3".into();
            catalog["paths"]["/orders/{id}"]["get"]["responses"]["200"]["content"] =
                json!({"application/json": {"schema": schema}});
        })
    };
    let wrong = || Expectation::breaks("call.output");
    vec![
        responding(MockResponse::json(200, r#"{"id":1001}"#))
            .test_target("output-has-a-wrong-type", wrong()),
        responding(MockResponse::json(200, "{}")).test_target("output-lacks-a-field", wrong()),
        responding(MockResponse::json(200, "{'id': '1001'}"))
            .test_target("output-is-no-json", wrong()),
        responding(MockResponse::json(200, ORDER).delivered(Delivery::CutShort))
            .test_target("output-is-cut-short", wrong()),
        responding(MockResponse::json(200, ORDER))
            .test_target("output-is-null-where-it-may-be", Expectation::conforms()),
        responding(MockResponse::json(
            200,
            r#"{"id":"1001","note":"Thanks \ud83d"}"#,
        ))
        .test_target("output-has-half-an-emoji", Expectation::conforms()),
        responding(MockResponse::json(204, ""))
            .test_target("output-is-an-empty-204", Expectation::conforms()),
    ]
}

fn build_result_targets() -> Vec<TestTarget> {
    let with_size = |byte_count| {
        let response = MockResponse::json(
            200,
            format!("{ORDER}{}", " ".repeat(byte_count - ORDER.len())),
        );
        let built = shop(move |request, status| {
            (status == 200 && request.path() == "/orders/1001").then(|| response.clone())
        });
        move |name, expectation| {
            built
                .test_target(name, expectation)
                .selecting(&["call.returns-result"], &[])
        }
    };
    let for_quote = |status| {
        shop(move |request, own| {
            (own == 200 && request.path().contains("Neil")).then(|| html(status, "syntax error"))
        })
    };
    vec![
        with_size(5 * 1024 * 1024 + 1)(
            "result-is-over-5-mib",
            Expectation::breaks("call.returns-result"),
        ),
        with_size(5 * 1024 * 1024)("result-has-5-mib", Expectation::conforms()),
        for_quote(500).test_target(
            "crashes-on-a-quote",
            Expectation::breaks("call.handles-arguments"),
        ),
        for_quote(400).test_target("rejects-a-quote", Expectation::conforms()),
    ]
}

/// No order has the id that hubspec generates, so its control is the application's own 404.
fn generate_arguments() -> Vec<TestTarget> {
    let not_found = || {
        MockResponse::json(
            404,
            json!({"error": "no such order", "trace": hubspec_system::random_hex()}).to_string(),
        )
    };
    let finding_nothing = |guard| {
        Built::new(on_order(guard, move |_, status| {
            (status == 200).then(not_found)
        }))
    };
    let lax_on_orders = verifier(|it| {
        it.passes()
            || (it.target.starts_with("/orders/") && it.passes_with(Step::Age, it.age() < 0.0))
    });
    let expired = on_order(conforming(), move |request, status| match status {
        200 => Some(not_found()),
        401 if !Check::from_request(Scheme::Call, request, "").holds(Step::Age) => {
            Some(MockResponse::error(404, "expired"))
        }
        _ => None,
    });
    let no_route = on_order(conforming(), |request, status| {
        (status != 401).then(|| MockResponse::new(404, format!("Cannot GET {}", request.path())))
    });
    let only_a_page = responses(verifier(|it| it.passes()), |request, response| {
        let is_missing = request.path().starts_with("/orders/") || response.status == 404;
        if is_missing && response.status != 401 {
            html(200, "<div id=app></div>")
        } else {
            response
        }
    });
    let missing_route = || Expectation::breaks("call.accepts-valid").only_warning();
    vec![
        Built::new(only_a_page).test_target(
            "has-a-page-in-place-of-a-route",
            missing_route().because("html-fallback"),
        ),
        finding_nothing(lax_on_orders).test_target(
            "looks-for-an-order-for-a-stale-call",
            Expectation::breaks("call.rejects-stale"),
        ),
        finding_nothing(verifier(|it| {
            it.passes() || it.request.path().ends_with("/health")
        }))
        .test_target(
            "looks-for-an-order-named-like-a-health-check",
            Expectation::breaks("call.rejects-unsigned"),
        ),
        Built::new(no_route).test_target("lacks-a-declared-route", missing_route()),
        finding_nothing(conforming())
            .test_target("has-no-order-with-the-made-up-id", Expectation::conforms()),
        Built::new(expired).test_target(
            "refuses-stale-calls-with-another-404",
            Expectation::conforms(),
        ),
    ]
}
