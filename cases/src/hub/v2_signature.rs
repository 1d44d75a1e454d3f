//! What a hub signs for a connector: `hub.v2-signature` and `hub.v2-nonce`.

use std::collections::HashSet;

use futures_util::future::try_join_all;
use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::NONCE_HEADER;
use hubspec_mock::{MockResponse, RecordedRequest, Reply};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::engine::{
    ACTIVATION, CONNECTOR_CALL, Cases, Connector, Context, Host, SIGNED_SAFE_PROBE, generated,
    request_id,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// What a signed call varies: the end of the URL's path, the end of the secret, and the input's text.
struct Sample {
    path: String,
    secret: &'static str,
    query: String,
}

pub fn add(cases: &mut Cases, seed: u64) {
    cases.add_control(&SIGNED_SAFE_PROBE);
    let mut group = cases
        .for_rule(&rules::V2_SIGNATURE)
        .depends_on(&SIGNED_SAFE_PROBE);
    let mut add = |name: &str, path: &str, secret, query: &str| {
        let (path, query) = (path.to_owned(), query.to_owned());
        let sample = Sample {
            path,
            secret,
            query,
        };
        group.add(name, |hub| verifies(hub, sample));
    };
    add("call", "", "", "");
    add("non-ascii-input", "", "", "诊断 é 🙂 \"a/b\"\n");
    add("non-ascii-secret", "", "-clé-密钥", "");
    add("encoded-path", "/a%20b/%E8%AF%8A", "", "");
    add("trailing-slash", "/", "", "");
    for (name, mut rng) in generated::list_cases(seed) {
        let segment = generated::segment(&mut rng);
        let path = format!("/{}", utf8_percent_encode(&segment, NON_ALPHANUMERIC));
        add(&name, &path, "", &generated::text(&mut rng));
    }

    let mut nonces = cases.for_rule(&rules::V2_NONCE).depends_on(&ACTIVATION);
    nonces.add("probes", safe_probes);
    let mut nonces = nonces.depends_on(&CONNECTOR_CALL);
    nonces.add("calls", calls);
    let busy = MockResponse::error(503, "busy").into();
    nonces.add("after-a-503", |hub| retries(hub, busy));
    nonces.add("after-a-reset", |hub| retries(hub, Reply::Reset));
}

async fn verifies(hub: Context, sample: Sample) -> CheckResult {
    let (path, query) = (sample.path, sample.query);
    CONNECTOR_CALL.require(&hub).await?;
    let mut connector = Connector::new(&hub, Host::Https).await?;
    connector.settings.definition["url"] = (connector.site.connector_url() + &path).into();
    connector.settings.secret.push_str(sample.secret);
    connector.key.secret = Secret::new(&*connector.settings.secret);
    let connector = connector.activated().await?;
    connector
        .call_with(json!({ "query": query }))
        .await?
        .request()?;
    Ok(connector.all_verify()?.sent(format!(
        "a URL that ends in {path:?}, and the input text {query:?}"
    )))
}

/// The case uses two connectors, since a provider may keep one store of nonces for all of its tools.
async fn safe_probes(hub: Context) -> CheckResult {
    for _ in 0..2 {
        let connector = Connector::draft(&hub).await?;
        connector.set_reply(MockResponse::error(503, "starting"));
        connector.safe_probe().await?;
        connector.safe_probe().await?;
    }
    let requests = hub.all_requests();
    _ = distinct_nonces(&requests)?.required()?;
    // A hub that retries a probe may keep its request_id, so only the four probes need differ.
    let ids: HashSet<_> = requests.iter().map(request_id).collect();
    Ok(Verdict::check(
        ids.len() >= 4,
        "4 request_ids for 4 probes",
        format!("{} of them", ids.len()),
    ))
}

async fn calls(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    connector.ask().await?;
    try_join_all((0..connector.spare_calls()).map(|_| connector.ask())).await?;
    Ok(distinct_nonces(&connector.site.recorded())?
        .sent("the same call once, and then several times at once"))
}

async fn retries(hub: Context, failure: Reply) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    connector.set_reply(failure);
    connector.ask().await?;
    connector.ask().await?;
    distinct_nonces(&connector.site.recorded())
}

fn distinct_nonces(requests: &[RecordedRequest]) -> CheckResult {
    let nonces: Option<HashSet<_>> = requests
        .iter()
        .map(|recorded| recorded.request.header(NONCE_HEADER))
        .collect();
    let nonces =
        nonces.ok_or_else(|| Verdict::blocked(&rules::V2_SIGNATURE, "a request has no nonce"))?;
    let actual = format!("{} in {} requests", nonces.len(), requests.len());
    Ok(Verdict::check(
        nonces.len() == requests.len(),
        "a new nonce in each request",
        actual,
    ))
}
