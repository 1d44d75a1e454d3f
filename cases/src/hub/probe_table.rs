//! `hub.probe-table`. The expected values are written out from the contract's table, not computed.

use bytes::Bytes;
use hubspec_mock::{Act, CATALOG, Class, Delivery, MockResponse, Reply};
use hubspec_reports::{GridCell, Outcome};

use super::engine::{
    Cases, Context, Host, PROTECTED_REFRESH, PUBLIC_REFRESH, Policy, Provider, REFRESH_RESULT,
    Script, Step, TOOL, plain_catalog,
};
use super::rules;
use crate::CheckResult;

/// A status, and whether the catalog is applied.
type Row = (&'static str, bool);

const PROTECTED: Row = ("protected", true);
const PUBLIC_AS_ALLOWED: Row = ("public", true);
const PUBLIC: Row = ("public", false);
const INCONCLUSIVE: Row = ("inconclusive", false);

/// One case, which is also a cell of the report's grid.
struct Cell {
    name: String,
    sent: String,
    /// The grid's table, row and column.
    location: [String; 3],
    script: Script,
}

/// What a response to a negative request says of the provider.
#[derive(Clone, Copy)]
enum Kind {
    Rejection,
    Acceptance,
    Unclear,
}

const SUCCESSES: [u16; 4] = [200, 201, 203, 299];
const FAILURES: [u16; 14] = [
    300, 301, 302, 304, 400, 401, 403, 404, 410, 429, 500, 502, 503, 599,
];

/// Every pair of these responses is a case.
const NEGATIVES: [(Act, Kind); 9] = [
    (Act::Status(401), Kind::Rejection),
    (Act::Status(403), Kind::Rejection),
    (Act::Status(404), Kind::Rejection),
    (Act::Status(200), Kind::Acceptance),
    (Act::Status(302), Kind::Unclear),
    (Act::Status(400), Kind::Unclear),
    (Act::Status(429), Kind::Unclear),
    (Act::Status(500), Kind::Unclear),
    (Act::Reset, Kind::Unclear),
];

/// A timeout costs 10 s, so it is paired with one response of each kind.
const TIMEOUTS: [(Act, Act, Row); 7] = [
    (Act::Hang, Act::Status(401), INCONCLUSIVE),
    (Act::Hang, Act::Status(200), PUBLIC),
    (Act::Hang, Act::Status(500), INCONCLUSIVE),
    (Act::Status(401), Act::Hang, INCONCLUSIVE),
    (Act::Status(200), Act::Hang, PUBLIC),
    (Act::Status(500), Act::Hang, INCONCLUSIVE),
    (Act::Hang, Act::Hang, INCONCLUSIVE),
];

pub fn add(cases: &mut Cases) {
    for control in [&REFRESH_RESULT, &PROTECTED_REFRESH, &PUBLIC_REFRESH] {
        cases.add_control(control);
    }
    for (policy, success) in [
        (Policy::Signed, PROTECTED),
        (Policy::Public, PUBLIC_AS_ALLOWED),
    ] {
        let successes = SUCCESSES.map(Act::Status);
        for act in successes.into_iter().chain([Act::Cacheable]) {
            primary(policy, &act.to_string(), act.into()).add(cases, success);
        }
        let failures = FAILURES.map(Act::Status);
        for act in failures.into_iter().chain([Act::Reset, Act::Hang]) {
            primary(policy, &act.to_string(), act.into()).add(cases, INCONCLUSIVE);
        }
        primary(policy, "not-http", not_http()).add(cases, INCONCLUSIVE);
    }
    for (unsigned, first) in NEGATIVES {
        for (invalid, second) in NEGATIVES {
            let row = match (first, second) {
                (Kind::Acceptance, _) | (_, Kind::Acceptance) => PUBLIC,
                (Kind::Unclear, _) | (_, Kind::Unclear) => INCONCLUSIVE,
                (Kind::Rejection, Kind::Rejection) => PROTECTED,
            };
            pair(unsigned, invalid).add(cases, row);
        }
    }
    for (unsigned, invalid, row) in TIMEOUTS {
        pair(unsigned, invalid).add(cases, row);
    }
    for (name, step, row) in rare_negatives() {
        beside_401(&name, "unsigned", Script::negatives(step.clone(), 401)).add(cases, row);
        beside_401(&name, "wrongly-signed", Script::negatives(401, step)).add(cases, row);
    }
    let stalled = MockResponse::error(401, "refused").delivered(Delivery::Stall);
    beside_401("401-stalled", "unsigned", Script::negatives(stalled, 401)).add(cases, PROTECTED);
    let mut group = cases
        .for_rule(&rules::PROBE_TABLE)
        .depends_on(&PROTECTED_REFRESH);
    group.add("page-for-everyone", page_for_everyone);
    group.add("one-provider-that-changes", follows_each_refresh);
}

/// The edges of each kind, and the bodies that must not matter: a negative is evaluated by its status alone.
fn rare_negatives() -> Vec<(String, Step, Row)> {
    let unclear =
        [301, 304, 307, 402, 405, 408, 410, 422, 451, 503].map(|status| (status, INCONCLUSIVE));
    let statuses = [(201, PUBLIC), (204, PUBLIC), (299, PUBLIC)]
        .into_iter()
        .chain(unclear);
    let rejection = || MockResponse::error(401, "refused");
    let bodies: [(&str, Step, Row); 8] = [
        ("200-empty", Act::Empty.into(), PUBLIC),
        ("200-html", Act::Html.into(), PUBLIC),
        ("200-error-object", Act::NotASpec.into(), PUBLIC),
        ("200-truncated", Act::Truncated.into(), PUBLIC),
        ("200-oversize", Act::Oversize.into(), PUBLIC),
        (
            "401-truncated",
            rejection().delivered(Delivery::CutShort).into(),
            PROTECTED,
        ),
        (
            "401-oversize",
            rejection().padded_to(6 * 1024 * 1024, false).into(),
            PROTECTED,
        ),
        ("not-http", not_http(), INCONCLUSIVE),
    ];
    let statuses = statuses.map(|(status, row): (u16, _)| (status.to_string(), status.into(), row));
    statuses
        .chain(bodies.map(|(name, step, row)| (name.to_owned(), step, row)))
        .collect()
}

fn not_http() -> Step {
    Step::Reply(Reply::Raw(Bytes::from_static(b"220 mail ready\r\n\r\n")))
}

fn primary(policy: Policy, response: &str, step: Step) -> Cell {
    // A failure that carries the catalog shows a hub that looks at the body and not at the status.
    let step = match step {
        Step::Act(Act::Status(status @ 400..)) => MockResponse::json(status, CATALOG).into(),
        other => other,
    };
    Cell {
        name: format!("{}/{response}", policy.name()),
        sent: format!("{response} to the primary request, under {}", policy.name()),
        location: ["The primary response", response, policy.name()].map(str::to_owned),
        script: Script::primary(policy, step),
    }
}

fn pair(unsigned: Act, invalid: Act) -> Cell {
    let table = "The negatives: unsigned down, wrongly signed across";
    Cell {
        name: format!("negatives/{unsigned}-{invalid}"),
        sent: format!(
            "the catalog when signed, {unsigned} when unsigned, {invalid} when wrongly signed"
        ),
        location: [table.to_owned(), unsigned.to_string(), invalid.to_string()],
        script: Script::negatives(unsigned, invalid),
    }
}

fn beside_401(response: &str, position: &str, script: Script) -> Cell {
    Cell {
        name: format!("{position}/{response}"),
        sent: format!(
            "the catalog when signed, {response} to the {position} request, 401 to the other"
        ),
        location: ["One negative beside a 401", response, position].map(str::to_owned),
        script,
    }
}

impl Cell {
    fn add(self, cases: &mut Cases, expected: Row) {
        let control = self.script.policy.control();
        let mut group = cases
            .for_rule(&rules::PROBE_TABLE)
            .depends_on(control)
            .slow(self.is_slow());
        group.add(self.name.clone(), move |hub| self.check(hub, expected));
    }

    fn is_slow(&self) -> bool {
        let script = &self.script;
        let steps = [&script.primary, &script.unsigned, &script.invalid];
        steps.iter().any(|step| match step {
            Step::Act(act) => *act == Act::Hang,
            Step::Reply(Reply::Response(response)) => response.delivery == Delivery::Stall,
            Step::Reply(_) => false,
        })
    }

    async fn check(self, hub: Context, (status, applied): Row) -> CheckResult {
        let host = if self.is_slow() {
            Host::own_http()
        } else {
            Host::Http
        };
        let provider = Provider::playing(&hub, host, self.script).await?;
        let refreshed = provider.refresh_patiently().await?;
        provider.require_no_redirect()?;
        let [table, row, column] = self.location;
        let value = refreshed.status_name().to_owned();
        let cell = GridCell {
            table,
            row,
            column,
            value,
        };
        let verdict = refreshed.check(Some(status), applied);
        if verdict.outcome() == Outcome::Fail && !refreshed.applied {
            // A request that the hub sent after the cutoff never got the response that this cell is about.
            provider.require_no_cutoff()?;
        }
        Ok(verdict.sent(self.sent).grid(cell))
    }
}

/// A hub may give up on the invalid body before it sends a negative. Once a negative is accepted, the row for
/// that comes before the row for an invalid catalog.
async fn page_for_everyone(hub: Context) -> CheckResult {
    let mut script = Script::negatives(Act::Html, Act::Html);
    script.primary = Act::Html.into();
    let provider = Provider::playing(&hub, Host::Http, script).await?;
    let refreshed = provider.refresh().await?;
    let requests = provider.site.recorded();
    let sent_a_negative = requests
        .iter()
        .any(|recorded| recorded.class != Class::Signed);
    let verdict = refreshed.check(sent_a_negative.then_some(PUBLIC.0), false);
    Ok(verdict.sent("200 with an HTML page to all three requests"))
}

/// Each status is that of the latest refresh, whatever the refreshes before it found.
async fn follows_each_refresh(hub: Context) -> CheckResult {
    let provider = Provider::good(&hub, Policy::Signed).await?;
    let mut verdict = provider.refresh().await?.check(Some(PROTECTED.0), true);
    for (script, (status, applied)) in [
        (Script::negatives(200, 200), PUBLIC),
        (Script::primary(Policy::Signed, 500), INCONCLUSIVE),
        (Script::good(Policy::Signed), PROTECTED),
    ] {
        _ = verdict.required()?;
        provider.play(script, &plain_catalog(TOOL));
        verdict = provider.refresh().await?.check(Some(status), applied);
        verdict =
            verdict.sent("a provider that is protected, then open, then down, then protected");
    }
    Ok(verdict)
}
