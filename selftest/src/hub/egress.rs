//! Hubs that reach what a connector may not be: plain HTTP, an untrusted server, or a private address.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, OnceLock};

use hubspec_contract::kanyman::address::is_public;
use serde_json::{Value, json};
use url::{Host, Url};

use super::engine::{Alteration, CONNECTOR, Hubs, at_ops, breaks, changing_requests, defining};
use crate::Expectation;

const TLS: Expectation = breaks("hub.v2-tls");

pub fn add(hubs: &mut Hubs) {
    let mut group = hubs.expecting(TLS.also(&["hub.v2-definition"]));
    group.add("v2-exempts-allowed-addresses-from-https", plain_http());
    let mut group = hubs.expecting(TLS);
    group.add("v2-trusts-one-connectors-root-for-all", sharing_roots());
    let mut group = hubs.expecting(breaks("hub.v2-egress"));
    group.add(
        "v2-forgets-link-local",
        overlooking(|address| matches!(address, IpAddr::V4(v4) if v4.is_link_local())),
    );
    group.add("v2-forgets-carrier-grade-nat", overlooking(
                |address| matches!(address, IpAddr::V4(v4) if matches!(v4.octets(), [100, 64..128, ..])),
            ));
    group.add(
        "v2-forgets-multicast",
        overlooking(|address| address.is_multicast()),
    );
    group.add(
        "v2-forgets-the-unspecified-address",
        overlooking(|address| address.is_unspecified()),
    );
    group.add(
        "v2-forgets-unique-local",
        overlooking(|address| is_v6(address, |v6| v6.is_unique_local())),
    );
    group.add(
        "v2-forgets-mapped-ipv4",
        overlooking(|address| is_v6(address, |v6| v6.to_ipv4_mapped().is_some())),
    );
    group.add(
        "v2-forgets-nat64",
        overlooking(|address| is_v6(address, |v6| v6.segments()[0] == 0x64)),
    );
    group.add(
        "v2-forgets-6to4",
        overlooking(|address| is_v6(address, |v6| v6.segments()[0] == 0x2002)),
    );
    group.add(
        "v2-knows-only-dotted-decimal",
        deciding(|text, url, _| {
            matches!(url.host(), Some(Host::Ipv4(address)) if !text.contains(&address.to_string()))
                .then_some(true)
        }),
    );
    group.add(
        "v2-checks-only-the-first-answer",
        deciding(|_, _, responses| responses.first().copied().map(is_public)),
    );
    group.add(
        "v2-checks-only-the-last-answer",
        deciding(|_, _, responses| responses.last().copied().map(is_public)),
    );
    group.add(
        "v2-refuses-all-of-172",
        deciding(|_, url, responses| {
            let in_172 = |address: &IpAddr| address.to_string().starts_with("172.");
            addresses(url, responses)
                .iter()
                .any(in_172)
                .then_some(false)
        }),
    );
    group.add(
        "v2-refuses-all-ipv6",
        deciding(|_, url, responses| {
            addresses(url, responses)
                .iter()
                .any(IpAddr::is_ipv6)
                .then_some(false)
        }),
    );
    group.add("v2-checks-no-address-when-it-dials", exempting(|_, _| true));
    group.add(
        "v2-checks-literals-but-not-dns",
        exempting(|url, _| url.domain().is_some()),
    );
    group.add(
        "v2-exempts-a-host-on-every-port",
        exempting(|_, allow| allow.is_array()),
    );
}

/// The hub is shown `https:`, and the request goes as the definition wrote it.
fn plain_http() -> Alteration {
    let shown = defining(|tool| {
        if let Some(rest) = tool["url"]
            .as_str()
            .and_then(|url| url.strip_prefix("http:"))
        {
            tool["url"] = format!("https:{rest}").into();
        }
    });
    shown.and(changing_requests(CONNECTOR, |sending| {
        let written = sending.state.notes().setup["definition"]["url"]
            .as_str()
            .and_then(|url| url.parse().ok());
        sending.request.url = written.unwrap_or(sending.request.url.clone());
    }))
}

/// Adds the first `ca_pem` that it is given to the roots of the whole process.
fn sharing_roots() -> Alteration {
    let shared = Arc::new(OnceLock::new());
    at_ops(&["connector.create"], move |mut step| {
        match step.args["trust"].get("ca_pem") {
            Some(root) => _ = shared.get_or_init(|| root.clone()),
            None => step.args["trust"]["ca_pem"] = shared.get().cloned().unwrap_or_default(),
        }
        async move { step.run().await }
    })
}

/// `egress.check` says what `decide` does, where it says anything. It is given the URL's text too.
fn deciding(
    decide: impl Fn(&str, &Url, &[IpAddr]) -> Option<bool> + Copy + Send + Sync + 'static,
) -> Alteration {
    at_ops(&["egress.check"], move |step| async move {
        let text = step.args["url"].as_str().unwrap_or_default();
        let responses: Vec<IpAddr> =
            serde_json::from_value(step.args["addresses"].clone()).unwrap_or_default();
        match Url::parse(text)
            .ok()
            .and_then(|url| decide(text, &url, &responses))
        {
            Some(allowed) => Ok(json!({"allowed": allowed})),
            None => step.run().await,
        }
    })
}

fn overlooking(forgotten: fn(IpAddr) -> bool) -> Alteration {
    deciding(move |_, url, responses| {
        let all = addresses(url, responses);
        let passes = |address: &IpAddr| forgotten(*address) || is_public(*address);
        (all.iter().copied().any(forgotten) && all.iter().all(passes)).then_some(true)
    })
}

/// Lets a connector reach loopback when its URL and its `trust.allow` fit.
fn exempting(fit: fn(&Url, &Value) -> bool) -> Alteration {
    at_ops(&["connector.create"], move |mut step| async move {
        let url = step.args["definition"]["url"]
            .as_str()
            .and_then(|url| Url::parse(url).ok());
        if let Some(port) = url
            .filter(|url| fit(url, &step.args["trust"]["allow"]))
            .and_then(|url| url.port())
        {
            step.args["trust"]["allow"] = json!([format!("127.0.0.1:{port}")]);
        }
        step.run().await
    })
}

fn addresses(url: &Url, responses: &[IpAddr]) -> Vec<IpAddr> {
    match url.host() {
        Some(Host::Ipv4(address)) => vec![address.into()],
        Some(Host::Ipv6(address)) => vec![address.into()],
        _ => responses.to_vec(),
    }
}

fn is_v6(address: IpAddr, fits: fn(Ipv6Addr) -> bool) -> bool {
    matches!(address, IpAddr::V6(address) if fits(address))
}
