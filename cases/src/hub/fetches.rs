//! The requests of a refresh: `hub.probes-sent` and `hub.no-redirect`.

use hubspec_contract::Secret;
use hubspec_contract::bailing::call;
use hubspec_contract::timestamp::{Unit, WINDOW, is_fresh};
use hubspec_mock::{CATALOG, Class, Endpoint, MockResponse, RecordedRequest};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::engine::{
    Cases, Context, Host, Policy, Provider, REDIRECTS, SIGNED_FETCH, Script, TOOL, count,
    generated, plain_catalog,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// What sets one of the three requests apart, as a description and as a test.
type Kind = (&'static str, fn(&RecordedRequest) -> bool);

pub fn add(cases: &mut Cases, seed: u64) {
    cases.add_control(&SIGNED_FETCH);
    let mut sent = cases
        .for_rule(&rules::PROBES_SENT)
        .depends_on(&SIGNED_FETCH);
    sent.add("negatives", |hub| negatives(hub, 1));
    sent.add("negatives-on-every-refresh", |hub| negatives(hub, 2));
    sent.add("no-cookie", no_cookie);
    sent.add("changed-policy", no_longer_public);
    sent.add("changed-url", other_url);
    sent.add("changed-secret", |hub| other_secret(hub, ""));
    sent.add("non-ascii-secret", |hub| other_secret(hub, "-clé-密钥"));
    sent.add("query", |hub| with_query(hub, "v=2&tenant=a%20b".into()));
    for (name, mut rng) in generated::list_cases(seed) {
        let mut value =
            || utf8_percent_encode(&generated::text(&mut rng), NON_ALPHANUMERIC).to_string();
        let query = format!("z={}&a={}", value(), value());
        sent.add(name, |hub| with_query(hub, query));
    }
    for status in REDIRECTS {
        for (position, script) in [
            ("signed", Script::primary(Policy::Signed, status)),
            ("unsigned", Script::negatives(status, 401)),
            ("wrongly-signed", Script::negatives(401, status)),
            ("public", Script::primary(Policy::Public, status)),
        ] {
            let sent = format!("{status} with a Location to the {position} request");
            let control = script.policy.control();
            let mut group = cases.for_rule(&rules::NO_REDIRECT).depends_on(control);
            group.add(format!("{position}/{status}"), async |hub| {
                Ok(stays(&hub, script).await?.sent(sent))
            });
        }
    }
}

/// Evaluates the last of some refreshes.
async fn negatives(hub: Context, refreshes: usize) -> CheckResult {
    let provider = Provider::good(&hub, Policy::Signed).await?;
    for _ in 1..refreshes {
        provider.refresh().await?;
    }
    all_three(&provider).await
}

async fn all_three(provider: &Provider) -> CheckResult {
    let (_, requests) = provider.site.during(provider.refresh()).await?;
    let url = provider.settings.spec_url.as_deref().unwrap_or_default();
    let to_catalog = |recorded: &&RecordedRequest| {
        recorded.endpoint == Endpoint::Catalog
            && recorded.request.method == "GET"
            && url.ends_with(&recorded.request.target)
    };
    let kinds: [Kind; 3] = [
        ("a correct signature", |recorded| {
            recorded.class == Class::Signed
        }),
        ("no signature headers", |recorded| {
            recorded.class == Class::Unsigned
                && !recorded
                    .request
                    .headers
                    .contains_key(call::TIMESTAMP_HEADER)
        }),
        (
            "a fresh timestamp and a well-formed wrong signature",
            is_wrongly_signed,
        ),
    ];
    let expected = "a signed, an unsigned and a wrongly signed GET of the catalog's URL";
    for (kind, fits) in kinds {
        if !requests.iter().filter(to_catalog).any(fits) {
            let actual = format!("{}, and none with {kind}", count(&requests));
            return Ok(Verdict::fail(expected, actual));
        }
    }
    Ok(Verdict::pass(expected, "all three"))
}

/// A provider that never compares signatures could still reject a stale or a malformed one.
fn is_wrongly_signed(recorded: &RecordedRequest) -> bool {
    let signature = recorded.request.header(call::SIGNATURE_HEADER);
    let digits = signature.and_then(|value| value.strip_prefix(call::LABEL));
    let well_formed =
        digits.is_some_and(|digits| digits.len() == 64 && hex::decode(digits).is_ok());
    let timestamp = recorded.request.call("").timestamp;
    let fresh = is_fresh(timestamp, Unit::Seconds, recorded.at, WINDOW);
    recorded.class == Class::Invalid && fresh && well_formed
}

async fn with_query(hub: Context, query: String) -> CheckResult {
    let mut provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    provider.settings.spec_url = Some(format!("{}?{query}", provider.site.spec_url()));
    provider.set().await?;
    let evaluated = async {
        _ = provider.signs_a_refresh().await?.required()?;
        all_three(&provider).await
    };
    let (Ok(verdict) | Err(verdict)) = evaluated.await;
    Ok(verdict.sent(format!("a spec_url that ends in ?{query}")))
}

async fn other_secret(hub: Context, suffix: &str) -> CheckResult {
    let mut provider = Provider::good(&hub, Policy::Signed).await?;
    provider.refresh().await?;
    provider.settings.secret = [hub.fixture().provider_secrets[1].expose(), suffix].concat();
    provider
        .site
        .change(|setup| setup.secret = Secret::new(&*provider.settings.secret));
    provider.set().await?;
    let verdict = provider.signs_a_refresh().await?;
    Ok(verdict.sent("the provider again, with another secret"))
}

async fn no_longer_public(hub: Context) -> CheckResult {
    let mut provider = Provider::good(&hub, Policy::Public).await?;
    provider.refresh().await?;
    provider.play(Script::good(Policy::Signed), &plain_catalog(TOOL));
    provider.settings.policy = Some(Policy::Signed.name().to_owned());
    provider.set().await?;
    let verdict = all_three(&provider).await?;
    Ok(verdict.sent("a public provider, set again as signed_required"))
}

async fn other_url(hub: Context) -> CheckResult {
    let mut provider = Provider::good(&hub, Policy::Signed).await?;
    provider.refresh().await?;
    let moved = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    (provider.site, provider.settings.spec_url) = (moved.site, moved.settings.spec_url);
    provider.set().await?;
    let verdict = provider.signs_a_refresh().await?;
    Ok(verdict.sent("the provider again, with another spec_url"))
}

async fn no_cookie(hub: Context) -> CheckResult {
    let provider = Provider::good(&hub, Policy::Signed).await?;
    let cookie = format!("session=signed-in; Path={}", provider.site.prefix());
    let response = MockResponse::json(200, CATALOG).with_header("set-cookie", &cookie);
    let script = Script::primary(Policy::Signed, response);
    provider.play(script, &plain_catalog(TOOL));
    provider.refresh().await?;
    provider.refresh().await?;
    let has_cookie = |recorded: &RecordedRequest| recorded.request.headers.contains_key("cookie");
    let verdict = match provider.site.recorded().iter().any(has_cookie) {
        true => Verdict::fail("no cookie", "the cookie sent back"),
        false => Verdict::pass("no cookie", "none"),
    };
    let fix = "Give the client that fetches catalogs no cookie jar.";
    Ok(verdict.sent("Set-Cookie on the signed response").fix(fix))
}

async fn stays(hub: &Context, script: Script) -> CheckResult {
    let provider = Provider::playing(hub, Host::Http, script).await?;
    provider.refresh().await?;
    let mut statuses = provider
        .site
        .recorded()
        .into_iter()
        .flat_map(|recorded| recorded.status);
    if !statuses.any(|status| REDIRECTS.contains(&status)) {
        let reason = "the hub never sent the request that is redirected";
        return Err(Verdict::blocked(&rules::PROBES_SENT, reason));
    }
    Ok(provider.site.was_not_redirected())
}
