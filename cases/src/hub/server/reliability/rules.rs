//! The rules of the profile `bailing-reliability`.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule};

/// The rules, in the order of a report.
pub const RULES: &[&Rule] = &[
    &DURABILITY,
    &WRITE_JOURNAL,
    &API_RACE,
    &APPROVAL_CONTINUATION,
    &API_REVOCATION,
    &CALLBACK_ISOLATION,
    &CALL_AUDIT,
];

pub static DURABILITY: Rule = Rule {
    id: "hub.durability",
    level: Level::Must,
    profile: Profile::BailingReliability,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, src/app/notification-outbox.ts and src/app/runtime-lifecycle.ts",
    meaning: "Within 30 s of a kill and a restart, an accepted job, a pending callback, and a \
        pending or granted approval are all kept. A used approval stays used, and a write \
        that was in flight is not sent again.",
    why: "Every deployment and crash restarts the hub. State that is only in memory then loses \
        a result, or repeats a refund.",
    fix: "Store a job, a callback or a decision before you acknowledge it, and the use of an \
        approval or the start of a write before you send the call. Resume from the store at \
        start-up.",
    assumptions: &[],
};

pub static WRITE_JOURNAL: Rule = Rule {
    id: "hub.write-journal",
    level: Level::Must,
    profile: Profile::BailingReliability,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, `invoke` in src/core/contracts/tools.ts",
    meaning: "A job that repeats a write that is not declared idempotent, in turn or at once, \
        sends it once, also after an unknown outcome. The repeat gives the stored result or \
        a rejection.",
    why: "A model repeats a call that seems to have failed, and a job that runs again repeats \
        all its calls. The first request may have taken effect.",
    fix: "Before you send a write, reserve its job, tool and arguments in one atomic step. \
        Send nothing if that entry exists, whatever its outcome was.",
    assumptions: &[],
};

pub static API_RACE: Rule = Rule {
    id: "hub.api-race",
    level: Level::Must,
    profile: Profile::BailingReliability,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, src/routes/run.ts and src/routes/approvals.ts",
    meaning: "Runs with one `request_id` at once give one job and no 5xx. Of opposite decisions at \
        once, one wins.",
    why: "A client's retry can overlap its first request, and two people can decide together. \
        A check followed by a separate write lets both through.",
    fix: "Make `request_id` a unique key, and respond to a duplicate insert with the existing \
        job. Store a decision with an update that requires the approval to be pending.",
    assumptions: &[],
};

pub static APPROVAL_CONTINUATION: Rule = Rule {
    id: "hub.approval-continuation",
    level: Level::Must,
    profile: Profile::BailingReliability,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, src/app/approval-continuations.ts",
    meaning: "An approval that is granted while its job still runs is not lost: within 75 s of its \
        end the job runs again, and the call is released once.",
    why: "An automatic or quick approver decides before the model has finished. The approved \
        call is then never made, and nobody is told.",
    fix: "When a job ends, queue it again if it has an approval that was granted during the \
        run and is unused.",
    assumptions: &[],
};

pub static API_REVOCATION: Rule = Rule {
    id: "hub.api-revocation",
    level: Level::Must,
    profile: Profile::BailingReliability,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, src/app/auth.ts and src/routes/admin-access.ts",
    meaning: "A disabled client, and a token that was replaced, get 401.",
    why: "Disabling a client or replacing its token is how an operator responds to a leak.",
    fix: "Check on every request that the token is the client's current one and that the \
        client is enabled. Clear any cache when either changes.",
    assumptions: &[],
};

pub static CALLBACK_ISOLATION: Rule = Rule {
    id: "hub.callback-isolation",
    level: Level::Should,
    profile: Profile::BailingReliability,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, src/app/notification-outbox.ts, whose one sender delivers all \
        events in turn",
    meaning: "A receiver that never responds delays another client's callback or approval request \
        by less than 5 s.",
    why: "One client's outage otherwise holds up every other client's results and approvals.",
    fix: "Send to different receivers concurrently.",
    assumptions: &[],
};

pub static CALL_AUDIT: Rule = Rule {
    id: "hub.call-audit",
    level: Level::Must,
    profile: Profile::BailingReliability,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, `invoke` in src/core/contracts/tools.ts; ACC 1.0.7, \
        `audit.sensitive`",
    meaning: "A sent or held call leaves a record that names its tool, and a sent call's has its \
        status. For `audit.sensitive` the record holds no argument value and no response \
        data.",
    why: "The audit log is the evidence of what a model did. More people can read it than may \
        see the data of a sensitive tool.",
    fix: "Record each call's tool and status. For a sensitive tool, record only the names of \
        its arguments and the size of its response.",
    assumptions: &[],
};
