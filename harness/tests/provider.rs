//! `hubspec provider`, as a user runs it.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use common::{Ran, SECRET, Server, hubspec, run};
use hubspec_mock::{
    CATALOG, CATALOG_PATH, Class, Config, Endpoint, Mock, MockResponse, RecordedRequest, Secret,
    Setup,
};
use serde_json::{Value, json};

/// The mock as a library, on threads of its own.
struct Shop {
    mock: Mock,
    _runtime: tokio::runtime::Runtime,
}

impl Shop {
    fn start(change_catalog: impl FnOnce(&mut Value)) -> Self {
        Self::on(Config::default(), change_catalog)
    }

    fn on(config: Config, change_catalog: impl FnOnce(&mut Value)) -> Self {
        let mut catalog = serde_json::from_str(CATALOG).unwrap();
        change_catalog(&mut catalog);
        let setup = Setup {
            catalog: catalog.to_string().into(),
            ..Setup::new(Secret::new(SECRET))
        };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        Self {
            mock: runtime.block_on(Mock::start(config, setup)).unwrap(),
            _runtime: runtime,
        }
    }

    fn check(&self, args: &[&str]) -> Ran {
        run(hubspec(&["provider", &self.mock.root().spec_url(), "--json", "-"]).args(args))
    }

    /// `METHOD PATH` of each request that was not for the catalog, once each.
    fn called(&self) -> Vec<String> {
        let calls = self
            .mock
            .root()
            .requests()
            .into_iter()
            .filter(|recorded| recorded.endpoint != Endpoint::Catalog);
        let calls = calls
            .map(|recorded| format!("{} {}", recorded.request.method, recorded.request.path()));
        calls
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}

/// The options under which every tool of the mock's shop is checked.
const WITH_WRITES: [&str; 4] = [
    "--subject=u_42",
    "--allow-call=refund_*",
    "--allow-call=customer_export",
    r#"--args=refund_request={"order_id":"1001","amount":5}"#,
];

fn result<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["targets"][0]["results"]
        .as_array()
        .unwrap()
        .iter()
        .find(|result| result["id"] == id)
        .unwrap()
}

#[test]
fn every_act_in_every_position_gives_the_status_of_the_table() {
    const SPOILED_2XX: [&str; 9] = [
        "stall",
        "drip",
        "truncated",
        "oversize",
        "oversize-chunked",
        "oversize-gzip",
        "empty",
        "html",
        "not-a-spec",
    ];
    const GOOD_2XX: [&str; 5] = ["200", "203", "slow", "max-size", "cacheable"];
    const REJECTIONS: [&str; 3] = ["401", "403", "404"];
    const UNCLEAR: [&str; 11] = [
        "301", "307", "400", "405", "410", "422", "429", "500", "503", "hang", "reset",
    ];
    let groups: [(&[&str], _, _); 4] = [
        (&GOOD_2XX, "protected", "public"),
        (&SPOILED_2XX, "inconclusive", "public"),
        (&REJECTIONS, "inconclusive", "protected"),
        (&UNCLEAR, "inconclusive", "inconclusive"),
    ];
    let mut rows = Vec::new();
    for (acts, as_primary, as_negative) in groups {
        for act in acts {
            let public = if as_primary == "protected" {
                "public"
            } else {
                "inconclusive"
            };
            rows.push((
                format!("{act}/401/401"),
                "signed_required",
                as_primary,
                as_primary == "protected",
            ));
            rows.push((
                format!("200/{act}/401"),
                "signed_required",
                as_negative,
                as_negative == "protected",
            ));
            rows.push((
                format!("200/401/{act}"),
                "signed_required",
                as_negative,
                as_negative == "protected",
            ));
            rows.push((
                format!("500/{act}/500"),
                "public_allowed",
                public,
                public == "public",
            ));
        }
    }
    let mock = Server::mock();
    let check = |(acts, policy, status, applied): &(String, &str, &str, bool)| {
        let url = format!("{}/act/{acts}/tools.json", mock.url);
        let ran = run(&mut hubspec(&[
            "provider", &url, "--policy", policy, "--quick", "--json", "-",
        ]));
        let expected = json!({ "policy": policy, "status": status, "applied": applied });
        assert_eq!(ran.report()["targets"][0]["probe"], expected, "{acts}");
        assert_eq!(
            ran.code,
            i32::from(!applied || acts.starts_with("cacheable")),
            "{acts} {policy}"
        );
    };
    let waits = |row: &&(String, &str, &str, bool)| {
        ["slow", "hang", "stall", "drip"]
            .iter()
            .any(|act| row.0.contains(act))
    };
    rows.iter().filter(|row| !waits(row)).for_each(check);
    std::thread::scope(|scope| {
        rows.iter()
            .filter(waits)
            .for_each(|row| _ = scope.spawn(|| check(row)))
    });
}

#[test]
fn checked_signatures_alone_earn_no_certificate() {
    let verdict = |ran: Ran| {
        let report = ran.report();
        let coverage = &report["targets"][0]["coverage"];
        json!([
            ran.code,
            report["certified"],
            coverage["checked"],
            coverage["tools"]
        ])
    };
    let shop = Shop::start(|_| {});
    assert_eq!(verdict(shop.check(&[])), json!([0, false, 3, 5]));
    assert_eq!(
        verdict(shop.check(&["--require-certified"])),
        json!([1, false, 3, 5])
    );
    assert_eq!(verdict(shop.check(&WITH_WRITES)), json!([0, false, 5, 5]));
    let empty = Shop::start(|catalog| catalog["paths"] = json!({}));
    assert_eq!(verdict(empty.check(&[])), json!([0, false, 0, 0]));

    shop.mock.root().intercept(|recorded| {
        let is_called = recorded.endpoint != Endpoint::Catalog && recorded.request.method == "GET";
        (is_called && recorded.class == Class::Signed)
            .then(|| MockResponse::error(500, "down").into())
    });
    assert_eq!(verdict(shop.check(&[])), json!([2, false, 0, 5]));
}

#[test]
fn a_write_gets_invalid_requests_then_other_callers_then_two_correct_calls_with_one_key() {
    let shop = Shop::start(|_| {});
    let plan = shop.check(&[&WITH_WRITES[..], &["--dry-run"]].concat());
    assert!(
        plan.stdout
            .contains("would call POST /refunds for real: up to")
    );
    assert_eq!(shop.called(), [""; 0]);

    shop.check(&[&WITH_WRITES[..], &["--only", "call.*/refund_request"]].concat());
    let mut refunds = shop.mock.root().requests();
    refunds.retain(|recorded| recorded.request.path() == "/refunds");
    let first_correct = refunds
        .iter()
        .position(|recorded| recorded.class == Class::Signed)
        .unwrap();
    let (subject_calls, other_calls): (Vec<_>, Vec<_>) = refunds[first_correct..]
        .iter()
        .filter(|recorded| recorded.class == Class::Signed)
        .partition(|recorded| recorded.request.header("x-bailing-on-behalf-of") == Some("u_42"));
    assert_eq!(other_calls.len(), 2);
    assert!(
        other_calls
            .iter()
            .all(|other| other.at <= subject_calls[0].at)
    );
    let keys: Vec<_> = subject_calls
        .iter()
        .map(|recorded| {
            recorded
                .request
                .header("x-bailing-idempotency-key")
                .unwrap()
        })
        .collect();
    assert!(first_correct > 30);
    assert_eq!(keys, [keys[0]; 2]);
}

#[test]
fn a_write_is_never_retried() {
    for (class, status, code, count) in [
        (Class::Signed, 429, 2, 2),
        (Class::Signed, 503, 2, 2),
        (Class::Signed, 401, 1, 2),
        (Class::Signed, 422, 1, 2),
        (Class::Unsigned, 201, 1, 1),
        (Class::Unsigned, 502, 2, 1),
    ] {
        let shop = Shop::start(|_| {});
        let is_hit = move |recorded: &RecordedRequest| {
            let is_subject = recorded.request.header("x-bailing-on-behalf-of") == Some("u_42");
            recorded.class == class && recorded.request.path() == "/refunds" && is_subject
        };
        shop.mock.root().intercept(move |recorded| {
            is_hit(recorded).then(|| MockResponse::json(status, "{}").into())
        });
        let ran = shop.check(&[&WITH_WRITES[..], &["--only", "call.*/refund_request"]].concat());
        let hits = shop
            .mock
            .root()
            .requests()
            .iter()
            .filter(|recorded| is_hit(recorded))
            .count();
        assert_eq!((ran.code, hits), (code, count), "{class:?} {status}");
    }
}

#[test]
fn evidence_shows_the_data_of_a_tool_only_when_asked() {
    let shop = Shop::start(|_| {});
    shop.mock.root().intercept(|recorded| {
        let order = MockResponse::json(200, r#"{"customer":"Ann Lee-Smith","ann@shop.example":1}"#);
        (recorded.request.path() == "/orders")
            .then(|| order.with_header("x-phone", "13800138000").into())
    });
    let shown = |args: &[&str]| {
        let stdout = shop
            .check(&[&["--only", "call.rejects-stale"], args].concat())
            .stdout;
        ["Ann Lee-Smith", "ann@shop", "13800138000", "customer"].map(|text| stdout.contains(text))
    };
    assert_eq!(shown(&[]), [false, false, false, true]);
    assert_eq!(shown(&["--keep-bodies"]), [true; 4]);
}

#[test]
fn data_in_place_of_a_catalog_is_shown_only_when_asked() {
    let shows = |body: &'static str, args: &[&str]| {
        let shop = Shop::start(|_| {});
        shop.mock
            .root()
            .intercept(move |_| Some(MockResponse::json(200, body).into()));
        shop.check(args).stdout.contains("Lee-Smith")
    };
    for data in [
        r#"{"customer":"Ann Lee-Smith"}"#,
        r#"["Ann Lee-Smith"]"#,
        r#"{"error":"Lee-Smith Ltd is closed"}"#,
    ] {
        assert!(!shows(data, &[]), "{data}");
        assert!(shows(data, &["--keep-bodies"]), "{data}");
    }
}

#[test]
fn the_query_of_a_redirect_is_shown_only_when_asked() {
    for next in ["/login?mail=ann@shop", "http://127.0.0.1:9/a#mail=ann@shop"] {
        let shop = Shop::start(|_| {});
        let moved = MockResponse::new(302, "").with_header("location", next);
        shop.mock
            .root()
            .intercept(move |_| Some(moved.clone().into()));
        let shows = |args: &[&str]| shop.check(args).stdout.contains("ann@shop");
        assert!(!shows(&[]) && shows(&["--keep-bodies"]), "{next}");
    }
}

#[test]
fn the_secret_is_doubted_only_while_nothing_has_accepted_it() {
    for (path, status, advice) in [
        (CATALOG_PATH, 401, "hold the same secret"),
        (CATALOG_PATH, 404, "Check the URL"),
        ("/orders", 401, "The secret is right"),
        ("/orders", 403, "the subject (`--subject`)"),
    ] {
        let shop = Shop::start(|_| {});
        shop.mock.root().intercept(move |recorded| {
            (recorded.request.path() == path && recorded.class == Class::Signed)
                .then(|| MockResponse::error(status, "no").into())
        });
        let ran = shop.check(&[
            "--subject",
            "u_42",
            "--only",
            "catalog.readable",
            "--only",
            "call.accepts-valid/plain",
        ]);
        assert!(ran.stdout.contains(advice), "{path} {status}");
        assert_eq!(
            ran.stdout.contains("same secret."),
            advice.contains("same secret"),
            "{path} {status}"
        );
    }
}

#[test]
fn nothing_is_sent_to_a_write_or_a_risky_get_even_when_it_is_named() {
    let declared = |extra: Value| {
        let mut declaration = json!({ "version": 1, "enabled": true, "scope": "s" });
        declaration
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        json!({ "x-agent-capability": declaration })
    };
    let shop = Shop::start(|catalog| {
        catalog["paths"]["/reset"] =
            json!({ "get": declared(json!({ "execution": { "readonly": false } })) });
        catalog["paths"]["/held"] =
            json!({ "get": declared(json!({ "approval": { "required": true } })) });
        catalog["paths"]["/off"] = json!({ "get": declared(json!({ "enabled": false })) });
        catalog["paths"]["/search"] =
            json!({ "post": declared(json!({ "execution": { "readonly": true } })) });
        catalog["paths"]["/orders/purge"] =
            json!({ "get": declared(json!({ "risk": { "level": "medium" } })) });
        catalog["x-bailing-authz-probe"] = json!({ "path": "/refunds" });
    });
    let ran = shop.check(&[
        "--subject=u_42",
        r#"--args=refund_request={"order_id":"1","amount":1}"#,
        "--args=customer_export={}",
        r#"--args=order_get={"id":"purge"}"#,
        "--skip-tool=product_search",
    ]);
    let mut others = shop.called();
    others.retain(|call| {
        let call = call
            .to_lowercase()
            .replace("%6f", "o")
            .replace("//", "/")
            .replace("/index.php", "");
        let route = call.trim_end_matches('/').split(['.', ';']).next().unwrap();
        !["get /orders", "get /hubspec-no-such-route"].contains(&route)
    });
    assert_eq!(others, ["HEAD /orders"]);
    let report = ran.report();
    let tools = report["targets"][0]["tools"].as_array().unwrap();
    let called: Vec<_> = tools
        .iter()
        .filter(|tool| tool["not_called"].is_null())
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(called, ["order_list"]);
}

#[test]
fn quick_and_dry_run_send_only_the_three_requests_of_a_hub() {
    for option in ["--quick", "--dry-run"] {
        let shop = Shop::start(|_| {});
        let ran = shop.check(&["--subject", "u_42", option]);
        assert_eq!((ran.code, &ran.report()["certified"]), (0, &json!(false)));
        let classes: Vec<_> = shop
            .mock
            .root()
            .requests()
            .iter()
            .map(|recorded| recorded.class)
            .collect();
        std::assert_matches!(
            classes[..],
            [Class::Signed, Class::Unsigned, Class::Invalid]
                | [Class::Signed, Class::Invalid, Class::Unsigned]
        );
        assert_eq!(
            ran.stdout.contains("would call GET /orders"),
            option == "--dry-run"
        );
    }
}

#[test]
fn a_429_on_an_extra_case_is_retried_and_never_a_rejection() {
    const CASE: &str = "catalog.rejects-stale/nan";
    let throttled = |times: usize, retry_after: &'static str| {
        let (shop, count) = (Shop::start(|_| {}), Arc::new(AtomicUsize::new(0)));
        let counter = count.clone();
        shop.mock.root().intercept(move |recorded| {
            let is_the_case = recorded.request.header("x-bailing-timestamp") == Some("NaN");
            let response =
                MockResponse::error(429, "later").with_header("retry-after", retry_after);
            (is_the_case && counter.fetch_add(1, Ordering::SeqCst) < times).then(|| response.into())
        });
        let ran = shop.check(&["--only", CASE]);
        let verdict = result(&ran.report(), CASE).clone();
        json!([
            ran.code,
            verdict["outcome"],
            verdict["cause"],
            count.load(Ordering::SeqCst)
        ])
    };
    assert_eq!(throttled(2, "0"), json!([0, "pass", null, 3]));
    assert_eq!(throttled(1, "61"), json!([2, "error", "rate-limited", 1]));
}

#[test]
fn the_rate_spaces_the_requests() {
    let shop = Shop::start(|_| {});
    let started = hubspec_system::now();
    assert_eq!(shop.check(&["--quick", "--rate", "5"]).code, 0);
    assert!((shop.mock.root().requests()[2].at - started).as_millis() >= 400);
}

#[test]
fn the_options_of_a_live_target_reach_it_and_stay_out_of_the_report() {
    let shop = Shop::on(Config::tls().unwrap(), |_| {});
    let directory = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &str| {
        std::fs::write(
            directory.path().join(name),
            format!("\u{feff}{}", content.replace('\n', "\r\n")),
        )
        .unwrap();
        directory.path().join(name).to_str().unwrap().to_owned()
    };
    shop.mock.root().intercept(|recorded| {
        (recorded.class == Class::Unsigned)
            .then(|| MockResponse::json(500, format!("{:?}", recorded.request.headers)).into())
    });
    let port = shop.mock.server().address().port();
    let url = format!("https://ann:pass-w0rd-9@localhost:{port}{CATALOG_PATH}");
    let ran = run(hubspec(&[
        "provider",
        &url,
        "--quick",
        "--json",
        "-",
        "--header",
        "X-Gate: gate-token-1",
    ])
    .args(["--resolve", &format!("localhost:{port}:127.0.0.1")])
    .args([
        "--ca-file",
        &file("ca.pem", shop.mock.server().ca_pem().unwrap()),
    ])
    .args([
        "--header-file",
        &file("headers", "# the tenant\rX-Tenant: tenant-token-2\n"),
    ])
    .args([
        "--secret-file",
        &file("secret", &format!("{SECRET}  \n \n")),
    ])
    .env("HUBSPEC_SECRET", "the file comes first"));

    assert_eq!(ran.rules_with("fail"), ["catalog.rejects-unsigned"]);
    let first = &shop.mock.root().requests()[0].request;
    assert_eq!(
        [first.header("x-gate"), first.header("x-tenant")],
        [Some("gate-token-1"), Some("tenant-token-2")]
    );
    let basic = first
        .header("authorization")
        .unwrap()
        .strip_prefix("Basic ")
        .unwrap();
    for secret in [
        SECRET,
        "gate-token-1",
        "tenant-token-2",
        "pass-w0rd-9",
        basic,
    ] {
        assert!(
            !ran.stdout.contains(secret) && !ran.stderr.contains(secret),
            "{secret}"
        );
    }
}

#[test]
fn a_remote_provider_goes_through_the_proxy_and_a_local_one_does_not() {
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", proxy.local_addr().unwrap());
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in proxy.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            sender.send(head[0].clone()).unwrap();
            let status = if head[0].contains("locked") { 407 } else { 502 };
            write!(stream, "HTTP/1.1 {status} No\r\nContent-Length: 0\r\n\r\n").unwrap();
        }
    });
    let check = |url: &str| {
        let mut command = hubspec(&["provider", url, "--quick"]);
        for variable in ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"] {
            command.env(variable, &address);
        }
        (
            run(command.env_remove("no_proxy").env_remove("NO_PROXY")).code,
            lines.try_iter().last(),
        )
    };
    assert_eq!(
        check("http://shop.invalid/t.json"),
        (1, Some("GET http://shop.invalid/t.json HTTP/1.1".into()))
    );
    assert_eq!(
        check("https://shop.invalid/t.json"),
        (1, Some("CONNECT shop.invalid:443 HTTP/1.1".into()))
    );
    for scheme in ["http", "https"] {
        assert_eq!(check(&format!("{scheme}://locked.invalid/t.json")).0, 2);
    }
    assert_eq!(
        check(&Shop::start(|_| {}).mock.root().spec_url()),
        (0, None)
    );
}

#[test]
fn a_provider_that_is_down_has_one_failure() {
    // A socket that is bound and does not listen refuses connections, and keeps its port from other tests.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let ran = run(&mut hubspec(&[
        "provider",
        &format!("http://{}/t.json", socket.local_addr().unwrap()),
        "--json",
        "-",
    ]));
    assert_eq!(
        (ran.code, ran.rules_with("fail"), ran.rules_with("pass")),
        (1, vec!["catalog.readable".into()], vec![])
    );
}

#[test]
fn an_again_line_repeats_its_case_in_a_shell() {
    let shop = Shop::start(|_| {});
    shop.mock.root().intercept(|recorded| {
        recorded
            .request
            .path()
            .starts_with("/orders/")
            .then(|| MockResponse::json(200, "{}").into())
    });
    let id = "call.rejects-stale/310s-old/order_get";
    let report = shop
        .check(&[
            "--subject=-o'neil$HOME",
            "--args",
            r#"order_get={"id":"it's \"北\" `x` !*"}"#,
            "--seed",
            "7",
        ])
        .report();
    let again =
        result(&report, id)["again"]
            .as_str()
            .unwrap()
            .replacen("hubspec", common::BINARY, 1);
    let repeated = run(std::process::Command::new("sh")
        .args(["-c", &format!("{again} --json -")])
        .env("HUBSPEC_SECRET", SECRET))
    .report();
    assert_eq!(
        repeated["targets"][0]["results"].as_array().unwrap().len(),
        1
    );
    assert_eq!(
        (&repeated["seed"], &result(&repeated, id)["sent"]),
        (&json!(7), &result(&report, id)["sent"])
    );
}

#[test]
fn bad_usage_gets_one_clear_message() {
    let shop = Shop::start(|_| {});
    let url = shop.mock.root().spec_url();
    let directory = tempfile::tempdir().unwrap();
    let file = |name: &str, content: String| {
        std::fs::write(directory.path().join(name), content).unwrap();
        format!("--{name}={}", directory.path().join(name).display())
    };
    for (args, message) in [
        (vec!["shop.example/tools.json"], "is not a URL"),
        (vec!["ftp://127.0.0.1/tools.json"], "must start with http"),
        (
            vec![&url, "--secret-env=HUBSPEC_UNSET"],
            "set HUBSPEC_UNSET",
        ),
        (
            vec![&url, "--secret-file=missing.txt"],
            "cannot read missing.txt",
        ),
        (
            vec![&url, &file("secret-file", "one\ntwo\n".into())],
            "several lines",
        ),
        (vec![&url, &file("ca-file", "text".into())], "PEM"),
        (vec![&url, "--header=no colon"], "Name: value"),
        (
            vec![&url, "--header=X-Bailing-Job-Id: mine"],
            "sets x-bailing-job-id itself",
        ),
        (vec![&url, "--rate=0"], "--rate"),
        (vec![&url, "--resolve=shop.example"], "HOST:PORT:ADDR"),
        (
            vec![&url, "--resolve=localhost:1:127.0.0.1"],
            "none would apply",
        ),
        (vec![&url, "--subject=名"], "visible ASCII"),
        (vec![&url, "--args=order_get"], "TOOL=JSON"),
        (vec![&url, r#"--args=order_get={"id":7}"#], "do not fit"),
        (vec![&url, "--args=order_gte={}"], "no such tool"),
        (vec![&url, "--allow-call=refunds_*"], "no such tool"),
        (
            vec![&url, "--subject=a", "--other-subject=a"],
            "someone else",
        ),
        (
            vec![&url, "--subject=a", "--private-value=12345"],
            "at least 6 bytes",
        ),
        (vec![&url, "--success=code=0"], "POINTER=JSON"),
        (vec![&url, "--shared-tool=prodcut_*"], "no such tool"),
        (vec![&url, "--only=catalog.nothing"], "catalog.nothing"),
    ] {
        let ran = run(hubspec(&["provider"]).args(&args));
        assert_eq!(
            (ran.code, ran.stderr.lines().count()),
            (2, 1),
            "{args:?} {ran:?}"
        );
        assert!(ran.stderr.contains(message), "{args:?} {ran:?}");
    }
    let ran = run(hubspec(&["provider", &url]).env_remove("HUBSPEC_SECRET"));
    assert_eq!(
        (ran.code, &*ran.stderr),
        (
            2,
            "hubspec: no secret: set HUBSPEC_SECRET, or give --secret-file\n"
        )
    );
    assert_eq!(shop.called(), [""; 0]);
}

#[test]
fn a_leak_is_found_in_the_first_mib_of_a_rejection() {
    let leaks = |size: usize| {
        let shop = Shop::start(|_| {});
        shop.mock.root().intercept(move |recorded| {
            (recorded.class == Class::Unsigned)
                .then(|| MockResponse::json(401, " ".repeat(size - SECRET.len()) + SECRET).into())
        });
        shop.check(&["--quick"]).rules_with("fail")
    };
    assert_eq!(
        (leaks(1 << 20), leaks((1 << 20) + 1)),
        (vec!["catalog.no-leak".to_owned()], vec![])
    );
}

#[test]
fn a_provider_that_checks_nothing_has_one_root_failure_for_its_catalog_and_one_for_its_tools() {
    let shop = Shop::start(|_| {});
    shop.mock.root().intercept(|recorded| {
        let body = if recorded.endpoint == Endpoint::Catalog {
            CATALOG
        } else {
            r#"{"authorized":false}"#
        };
        Some(MockResponse::json(200, body).into())
    });
    let headings = |args: &[&str]| {
        let ran = run(hubspec(&[
            "provider",
            &shop.mock.root().spec_url(),
            "--subject",
            "u_42",
        ])
        .args(args));
        let failures = ran.stdout.lines().filter(|line| line.ends_with(" must"));
        failures
            .map(|line| line.trim_end_matches("must").trim_end().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        headings(&[]),
        [
            "FAIL catalog.rejects-unsigned/no-headers",
            "FAIL call.rejects-unsigned/no-headers/authz-probe"
        ]
    );
    assert_eq!(
        headings(&["--only", "catalog.rejects-stale"]),
        ["FAIL catalog.rejects-stale/310s-old"]
    );

    let report = shop.check(&[]).report();
    let stale = result(&report, "catalog.rejects-stale/310s-old");
    assert_eq!(
        [&stale["outcome"], &stale["follows_from"]],
        ["fail", "catalog.rejects-unsigned"]
    );
}
