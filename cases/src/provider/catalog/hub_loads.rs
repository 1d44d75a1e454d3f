//! Checks that BailingHub itself could fetch and read the catalog. It fetches with Node's `fetch`.

use http::{HeaderValue, header};
use hubspec_contract::bailing::catalog::Catalog;
use url::Url;

use super::raw_response;
use super::refresh::{Refresh, WHOLE_CATALOG};
use crate::live::client::SendOptions;
use crate::live::diagnose::advice::{self, HUB_CLIENT};
use crate::live::diagnose::symptoms;
use crate::live::observed::Observed;
use crate::provider::options::{Depth, Provider};
use crate::signing::RequestMutation;
use crate::{CheckResult, Verdict};

const EXPECTED: &str = "a catalog that BailingHub can load";
const AS_THE_HUB: &str = "with BailingHub's own headers";
/// How often the hub's request must fail before its headers are blamed.
const TRIES: usize = 8;
/// The ports that the Fetch standard blocks, in its section "Port blocking".
const BLOCKED_PORTS: [u16; 82] = [
    1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102,
    103, 104, 109, 110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465,
    512, 513, 514, 515, 526, 530, 531, 532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993,
    995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668,
    6669, 6679, 6697, 10080,
];

/// What stands in the hub's way, and what to change.
type Obstacle = (String, String);

pub(super) async fn evaluate(provider: &Provider, refresh: &Refresh) -> CheckResult {
    refresh.catalog().map_err(|root| refresh.depends_on(root))?;
    let find_blocker = in_url(&provider.spec_url).or_else(|| in_head(&refresh.raw_start));
    if let Some(find_blocker) = find_blocker.or_else(|| in_body(refresh.primary.body())) {
        return Ok(refresh
            .primary
            .attach(hindered(find_blocker), refresh.description()));
    }
    if provider.depth != Depth::Full {
        return Err(Verdict::skip(
            "only the requests of a hub's refresh were sent",
        ));
    }
    let send = async |mutation: RequestMutation| {
        let order = SendOptions {
            limits: WHOLE_CATALOG,
            is_control: true,
            ..SendOptions::new(&refresh.template, &mutation)
        };
        provider.client.send(order).await
    };
    let as_hub = advice::as_client(with_hub_headers(refresh), HUB_CLIENT);
    let mut observed = send(as_hub.clone()).await?;
    for _ in 1..TRIES {
        // The link has already sent it several times if it got a 429 or a 503.
        if problem(refresh, &observed).is_none() || symptoms::available(&observed, "").is_err() {
            break;
        }
        // A ban or an outage may have begun or just ended, or one of several workers may be at fault.
        provider.client.check_alive().await?;
        observed = send(as_hub.clone()).await?;
    }
    let Some(find_blocker) = problem(refresh, &observed) else {
        return Ok(observed.attach(Verdict::pass(EXPECTED, "one"), AS_THE_HUB));
    };
    let under_own_name = send(with_hub_headers(refresh)).await?;
    if symptoms::available(&observed, AS_THE_HUB).is_err() {
        // A filter may respond with 503. An outage that has just ended lets the hub's name through again.
        symptoms::available(&under_own_name, AS_THE_HUB)?;
        observed = send(as_hub).await?;
        if problem(refresh, &observed).is_none() {
            return Ok(observed.attach(Verdict::pass(EXPECTED, "one"), AS_THE_HUB));
        }
    }
    provider.client.check_alive().await?;
    let verdict = match problem(refresh, &under_own_name) {
        None => advice::client_name_rejected(hindered(find_blocker)),
        Some(_) => hindered(find_blocker),
    };
    Ok(observed.attach(verdict, AS_THE_HUB))
}

fn hindered((actual, fix): Obstacle) -> Verdict {
    Verdict::fail(EXPECTED, actual)
        .fix(fix)
        .withholding_certificate("BailingHub could not load this catalog: see `catalog.hub-loads`.")
}

fn with_hub_headers(refresh: &Refresh) -> RequestMutation {
    refresh.mutation.clone().edited(|template| {
        let codings = match template.request.url.scheme() {
            "https" => "br, gzip, deflate",
            _ => "gzip, deflate",
        };
        let headers = &mut template.request.headers;
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static(codings));
        headers.insert(header::ACCEPT_LANGUAGE, HeaderValue::from_static("*"));
        headers.insert("sec-fetch-mode", HeaderValue::from_static("cors"));
    })
}

fn problem(refresh: &Refresh, observed: &Observed) -> Option<Obstacle> {
    const FIX: &str = "The catalog arrives for hubspec, and not with the hub's `Accept-Encoding`. Check how the server compresses it.";
    let body = observed
        .response()
        .filter(|it| it.is_success())
        .map(|it| it.whole_body());
    let actual = match body {
        Some(Ok(body)) if body == refresh.primary.body() => return None,
        Some(Ok(body)) => match Catalog::parse(body) {
            Ok(_) => return in_body(body),
            Err(invalid) => invalid.to_string(),
        },
        Some(Err(failure)) => failure.to_string(),
        None => observed.summary(),
    };
    Some((actual, FIX.to_owned()))
}

fn in_url(url: &Url) -> Option<Obstacle> {
    if !url.username().is_empty() || url.password().is_some() {
        let fix = "Take the user name and password out of the URL. The signature already verifiers the catalog.";
        return Some((
            "a URL with credentials, which Node rejects to fetch".into(),
            fix.into(),
        ));
    }
    let port = url.port().filter(|port| BLOCKED_PORTS.contains(port))?;
    let actual = format!("the port {port}, which Node rejects to fetch from");
    Some((actual, "Serve the catalog on another port.".into()))
}

fn in_head(arrived: &[u8]) -> Option<Obstacle> {
    let error = raw_response::check_syntax(arrived).err()?;
    Some((
        format!("{}, which Node rejects", error.actual),
        error.fix.to_owned(),
    ))
}

fn in_body(body: &[u8]) -> Option<Obstacle> {
    let failure = hubspec_contract::bailing::upstream_hub::cannot_load(body)?;
    Some((failure.to_string(), failure.fix().to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_node_rejects_is_named() {
        let is_rejected = |url: &str| in_url(&url.parse().unwrap()).is_some();
        assert!(is_rejected("http://127.0.0.1:6000/") && is_rejected("http://ann@127.0.0.1/"));
        assert!(!is_rejected("http://127.0.0.1:6001/"));
    }
}
