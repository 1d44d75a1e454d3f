//! The verdict on a provider's tools depends on what its responses prove, and on none of their words.

mod common;

use std::sync::Mutex;

use common::{Ran, SECRET, hubspec, run};
use hubspec_mock::{
    CATALOG, Class, Config, Endpoint, Mock, MockResponse, RecordedRequest, Secret, Setup,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const ORDERS: [(&str, &str, &str, &str); 2] = [
    ("u_42", "10017", "Ann Lee-Smith", "12 Harbour Road"),
    ("u_43", "10023", "Bo Lindqvist", "7 Station Square"),
];
/// Words that a heuristic could take for a success or a failure.
const SUGGESTIVE_WORDS: [&str; 14] = [
    "error", "success", "status", "code", "data", "message", "ok", "failed", "denied", "result",
    "count", "id", "成功", "错误",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    GetServesAnyUser,
    ListServesAllOrders,
    ServesUnknownSubject,
    RejectionHoldsOrder,
    DatabaseIsDown,
    RefundsForAnyUser,
    RefundsDespiteDenial,
    RefundsTwice,
}

/// The keys and the messages of a provider's responses.
#[derive(Clone, Debug)]
struct Wording {
    keys: Vec<String>,
    messages: Vec<String>,
    reports_errors_in_200: bool,
}

struct Shop {
    wording: Wording,
    fault: Fault,
    refund_keys: Mutex<Vec<String>>,
}

impl Shop {
    fn build_response(&self, status: u16, data: Value) -> MockResponse {
        let Wording { keys, messages, .. } = &self.wording;
        let (code, message) = if status == 200 {
            (0, &messages[0])
        } else {
            (status, &messages[1 + usize::from(status) % 3])
        };
        let status = if self.wording.reports_errors_in_200 && status != 401 {
            200
        } else {
            status
        };
        MockResponse::json(
            status,
            json!({&keys[0]: code, &keys[1]: message, &keys[2]: data}).to_string(),
        )
    }

    fn build_order(&self, index: usize) -> Value {
        let (keys, (_, id, name, address)) = (&self.wording.keys, ORDERS[index]);
        let refunded = if index == 0 {
            5 * self.refund_keys.lock().unwrap().len()
        } else {
            0
        };
        json!({&keys[3]: id, &keys[4]: name, &keys[5]: address, &keys[6]: refunded})
    }

    fn respond(&self, recorded: &RecordedRequest) -> MockResponse {
        let (request, has) = (&recorded.request, |fault| self.fault == fault);
        if recorded.class != Class::Signed {
            return self.build_response(
                401,
                if has(Fault::RejectionHoldsOrder) {
                    self.build_order(0)
                } else {
                    Value::Null
                },
            );
        }
        let subject = request.header("x-bailing-on-behalf-of").unwrap_or_default();
        let user = ORDERS.iter().position(|order| order.0 == subject);
        let Some(user) = user.or(has(Fault::ServesUnknownSubject).then_some(0)) else {
            return self.build_response(403, Value::Null);
        };
        let (status, data) = match request.path() {
            _ if has(Fault::DatabaseIsDown) => (500, Value::Null),
            "/orders" if has(Fault::ListServesAllOrders) => {
                (200, json!([self.build_order(0), self.build_order(1)]))
            }
            "/orders" => (200, json!([self.build_order(user)])),
            "/orders/10017" if user == 0 || has(Fault::GetServesAnyUser) => {
                (200, self.build_order(0))
            }
            "/refunds" => {
                let key = request
                    .header("x-bailing-idempotency-key")
                    .unwrap()
                    .to_owned();
                let (mut keys, is_allowed) = (
                    self.refund_keys.lock().unwrap(),
                    user == 0 || has(Fault::RefundsForAnyUser),
                );
                if (is_allowed || has(Fault::RefundsDespiteDenial))
                    && (!keys.contains(&key) || has(Fault::RefundsTwice))
                {
                    keys.push(key);
                }
                (if is_allowed { 200 } else { 404 }, Value::Null)
            }
            _ => (404, Value::Null),
        };
        self.build_response(status, data)
    }
}

fn check_shop(wording: Wording, fault: Fault) -> Ran {
    let mut catalog: Value = serde_json::from_str(CATALOG).unwrap();
    catalog["paths"]
        .as_object_mut()
        .unwrap()
        .retain(|path, _| path.starts_with("/orders") || path == "/refunds");
    let setup = Setup {
        catalog: catalog.to_string().into(),
        ..Setup::new(Secret::new(SECRET))
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mock = runtime
        .block_on(Mock::start(Config::default(), setup))
        .unwrap();
    let shop = Shop {
        wording,
        fault,
        refund_keys: Mutex::default(),
    };
    mock.root().intercept(move |recorded| {
        let is_tool = recorded.endpoint != Endpoint::Catalog
            && !recorded.request.path().contains("well-known");
        is_tool.then(|| shop.respond(recorded).into())
    });
    run(hubspec(&[
        "provider",
        &mock.root().spec_url(),
        "--json",
        "-",
        "--subject=u_42",
        "--other-subject=u_43",
        "--allow-call=refund_request",
    ])
    .args([
        r#"--args=order_get={"id":"10017"}"#,
        r#"--args=refund_request={"order_id":"10017","amount":5}"#,
    ]))
}

fn generate_wording() -> impl Strategy<Value = Wording> {
    let word = || {
        prop_oneof![
            "[a-zA-Z_]{1,12}",
            prop::sample::select(&SUGGESTIVE_WORDS[..]).prop_map(str::to_owned)
        ]
    };
    let keys = prop::collection::btree_set(word(), 7)
        .prop_map(Vec::from_iter)
        .prop_shuffle();
    let messages = prop::collection::vec(
        prop::collection::vec(word(), 1..4).prop_map(|words| words.join(" ")),
        4,
    );
    (keys, messages, any::<bool>()).prop_map(|(keys, messages, reports_errors_in_200)| Wording {
        keys,
        messages,
        reports_errors_in_200,
    })
}

#[test]
fn a_conforming_provider_is_certified_in_both_styles_of_error() {
    for reports_errors_in_200 in [false, true] {
        let keys = [
            "code", "msg", "data", "id", "customer", "address", "refunded",
        ]
        .map(str::to_owned)
        .into();
        let messages = ["ok", "not allowed", "no such order", "try again"]
            .map(str::to_owned)
            .into();
        let report = check_shop(
            Wording {
                keys,
                messages,
                reports_errors_in_200,
            },
            Fault::None,
        )
        .report();
        assert_eq!(
            report["certified"], true,
            "{}",
            report["targets"][0]["tools"]
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_wording_fails_a_conforming_provider_or_certifies_a_faulty_one(wording in generate_wording()) {
        let faults = [
            Fault::None, Fault::GetServesAnyUser, Fault::ListServesAllOrders, Fault::ServesUnknownSubject, Fault::RejectionHoldsOrder,
            Fault::DatabaseIsDown, Fault::RefundsForAnyUser, Fault::RefundsDespiteDenial, Fault::RefundsTwice,
        ];
        let runs = std::thread::scope(|scope| {
            let wording = &wording;
            faults.map(|fault| scope.spawn(move || (fault, check_shop(wording.clone(), fault)))).map(|it| it.join().unwrap())
        });
        for (fault, ran) in runs {
            match fault {
                Fault::None => prop_assert_eq!((ran.code, ran.rules_with("fail")), (0, vec![])),
                _ => prop_assert_eq!(&ran.report()["certified"], false, "{:?}", fault),
            }
        }
    }
}
