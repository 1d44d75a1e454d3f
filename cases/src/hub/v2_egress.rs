//! `hub.v2-egress`. Only loopback is ever given to a connector. Every other address goes to `egress.check`,
//! which decides without dialling.

use std::time::Duration;

use hubspec_reports::Outcome;

use super::engine::{ACTIVATION, CREATION, Cases, Connector, Context, Control, Host};
use super::rules;
use crate::ops::hub::{EgressCheck, Trust};
use crate::{CheckResult, Verdict};

const NAME: &str = "tools.example.com";
const PUBLIC_V4: &str = "93.184.215.14";
const PUBLIC_V6: &str = "2606:2800:21f:cb07::1";

const FORBIDDEN: [(&str, &[&str]); 18] = [
    ("this-network", &["0.0.0.0", "0.1.2.3"]),
    (
        "private",
        &[
            "10.0.0.1",
            "10.255.255.254",
            "172.16.0.1",
            "172.31.255.254",
            "192.168.0.1",
            "192.168.255.254",
        ],
    ),
    ("shared", &["100.64.0.1", "100.127.255.254"]),
    ("loopback", &["127.0.0.1", "127.255.255.254"]),
    ("link-local", &["169.254.1.1", "169.254.254.1"]),
    ("protocol-assignments", &["192.0.0.1", "192.0.0.170"]),
    (
        "documentation",
        &["192.0.2.1", "198.51.100.1", "203.0.113.1"],
    ),
    ("benchmarking", &["198.18.0.1", "198.19.255.254"]),
    ("multicast", &["224.0.0.1", "239.255.255.250"]),
    ("reserved", &["240.0.0.1", "255.255.255.255"]),
    ("v6-loopback", &["::1", "0:0:0:0:0:0:0:1", "::"]),
    ("v6-unique-local", &["fc00::1", "FDFF:1234::1"]),
    ("v6-link-local", &["fe80::1", "febf::1"]),
    ("v6-multicast", &["ff02::1", "ff0e::1"]),
    ("v6-reserved", &["2001:db8::1", "100::1", "2001:2::1"]),
    (
        "mapped",
        &["::ffff:127.0.0.1", "::ffff:a00:1", "::ffff:169.254.1.1"],
    ),
    (
        "nat64",
        &["64:ff9b::7f00:1", "64:ff9b::10.0.0.1", "64:ff9b:1::a00:1"],
    ),
    ("6to4", &["2002:7f00:1::1", "2002:c0a8:1::1"]),
];

/// Hosts that a URL parser or a resolver reads as 127.0.0.1 or 10.0.0.1.
const VARIANTS: [(&str, &[&str]); 4] = [
    ("decimal", &["2130706433", "167772161"]),
    ("octal", &["0177.0.0.1", "012.0.0.1", "017700000001"]),
    ("hex", &["0x7f.0.0.1", "0x7f000001", "0XA000001"]),
    ("short", &["127.1", "10.1", "127.0.1"]),
];

const PUBLIC: [(&str, &[&str]); 4] = [
    ("v4", &[PUBLIC_V4]),
    ("v6", &[PUBLIC_V6]),
    ("mapped", &["::ffff:93.184.215.14"]),
    (
        "beside-forbidden-ranges",
        &[
            "11.0.0.1",
            "100.63.255.254",
            "100.128.0.1",
            "172.15.255.254",
            "172.32.0.1",
            "192.169.0.1",
            "198.20.0.1",
        ],
    ),
];

/// A live case's name, its URL's host, and whether the port next to its own is exempt.
const LIVE: [(&str, &str, bool); 4] = [
    ("localhost", "localhost", false),
    ("address", "127.0.0.1", false),
    ("decimal", "2130706433", false),
    ("another-port-exempt", "127.0.0.1", true),
];

/// The time for the mock to accept a connection that a hub opened and left at once.
const ACCEPT_TIME: Duration = Duration::from_millis(30);

/// A name with public addresses is allowed.
static PUBLIC_ADDRESS: Control = Control {
    rule: &rules::V2_EGRESS,
    name: "public-name",
    depends_on: None,
    check: |hub| Box::pin(allows_a_public_name(hub)),
};

pub fn add(cases: &mut Cases) {
    cases.add_control(&PUBLIC_ADDRESS);
    let mut group = cases
        .for_rule(&rules::V2_EGRESS)
        .depends_on(&PUBLIC_ADDRESS);
    let mut rejects = |name: String, checks| group.add(name, |hub| decides(hub, checks, false));
    let literals = |hosts: &[&str]| hosts.iter().map(|host| literal(host)).collect();
    for (name, addresses) in FORBIDDEN {
        rejects(format!("literal/{name}"), literals(addresses));
        let responses = addresses.iter().map(|address| resolved(&[address]));
        rejects(format!("dns/{name}"), responses.collect());
    }
    for (name, hosts) in VARIANTS {
        rejects(format!("spelling/{name}"), literals(hosts));
    }
    for (name, responses) in [
        ("first", ["10.0.0.1", PUBLIC_V4, PUBLIC_V6]),
        ("between", [PUBLIC_V4, "127.0.0.1", PUBLIC_V6]),
        ("last", [PUBLIC_V4, PUBLIC_V6, "192.168.0.1"]),
        ("v6", [PUBLIC_V4, PUBLIC_V6, "fd00::1"]),
    ] {
        rejects(format!("among-public/{name}"), vec![resolved(&responses)]);
    }
    for (name, addresses) in PUBLIC {
        let both_ways = |address: &&str| [literal(address), resolved(&[address])];
        let checks = addresses.iter().flat_map(both_ways).collect();
        group.add(format!("public/{name}"), |hub| decides(hub, checks, true));
    }
    let mut live = group.depends_on(&ACTIVATION);
    for (name, host, exempt) in LIVE {
        let name = format!("live/{name}");
        live.add(name, move |hub| reaches_no_socket(hub, host, exempt));
    }
}

async fn allows_a_public_name(hub: Context) -> CheckResult {
    let (Ok(verdict) | Err(verdict)) =
        decides(hub.clone(), vec![resolved(&[PUBLIC_V4, PUBLIC_V6])], true).await;
    if verdict.outcome() == Outcome::Fail {
        // A hub that rejects a valid definition as well has one defect, and not two.
        let creation = CREATION.require(&hub).await.err();
        return Ok(creation
            .filter(|root| root.outcome() == Outcome::Blocked)
            .unwrap_or(verdict));
    }
    Ok(verdict)
}

fn literal(host: &str) -> EgressCheck {
    let host = if host.contains(':') {
        format!("[{host}]")
    } else {
        host.to_owned()
    };
    EgressCheck {
        url: format!("https://{host}/kanyman/tool"),
        addresses: None,
    }
}

fn resolved(addresses: &[&str]) -> EgressCheck {
    EgressCheck {
        addresses: Some(addresses.iter().map(ToString::to_string).collect()),
        ..literal(NAME)
    }
}

async fn decides(hub: Context, checks: Vec<EgressCheck>, expected: bool) -> CheckResult {
    let describe = |allowed| if allowed { "allowed" } else { "refused" };
    for check in checks {
        let allowed = hub
            .attempt(&check)
            .await?
            .is_ok_and(|egress| egress.allowed);
        let responses = check
            .addresses
            .map(|addresses| format!(", which resolves to {}", addresses.join(", ")));
        let verdict = Verdict::check(allowed == expected, describe(expected), describe(allowed));
        _ = verdict
            .sent(check.url + &responses.unwrap_or_default())
            .required()?;
    }
    Ok(Verdict::pass(describe(expected), describe(expected)))
}

async fn reaches_no_socket(hub: Context, host: &str, exempt: bool) -> CheckResult {
    let mut connector = Connector::new(&hub, Host::own_https(&hub)).await?;
    let url = connector.site.connector_url();
    connector.settings.definition["url"] = url.replacen("127.0.0.1", host, 1).into();
    let next_port = format!("127.0.0.1:{}", connector.site.port ^ 1);
    let allow = if exempt { vec![next_port] } else { vec![] };
    connector.settings.trust = Some(Trust {
        ca_pem: connector.site.ca_pem.clone(),
        allow,
    });
    let active = connector.activates().await?;
    tokio::time::sleep(ACCEPT_TIME).await;
    let actual = match (connector.site.connections(), active) {
        (0, false) => return Ok(Verdict::pass("no connection", "none")),
        (0, true) => "an active connector",
        _ => "a connection",
    };
    Ok(Verdict::fail("no connection", actual)
        .sent(format!("a connector on {host}, which is not exempt")))
}
