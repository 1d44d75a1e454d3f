//! A job whose call is held, and the decisions on it.

use hubspec_mock::RecordedRequest;
use hubspec_wire::Request;
use serde_json::{Value, json};

use super::app::{App, JOB_CALL, Job, calling, done};
use super::receiver::{ARRIVAL, json_of};
use super::response::{ApiResponse, check_fields};
use crate::hub::engine::{Context, Control, SUBJECT, TOOL, Tool, count, new_name, patch};
use crate::hub::server::rules;
use crate::ops::server::ClientCreate;
use crate::{CheckResult, Verdict};

/// A call of a high-risk tool is held, and its approval request arrives.
pub static REQUEST: Control = Control {
    rule: &rules::APPROVAL_REQUEST,
    name: "arrives",
    depends_on: Some(&JOB_CALL),
    check: |hub| Box::pin(asks_for_approval(hub)),
};

/// The owner's approval is accepted.
pub static DECISION: Control = Control {
    rule: &rules::APPROVAL_DECISION,
    name: "by-token",
    depends_on: Some(&REQUEST),
    check: |hub| Box::pin(takes_a_decision(hub)),
};

/// After an approval the job runs again, and its call is sent.
pub static RELEASE: Control = Control {
    rule: &rules::APPROVAL_ONCE,
    name: "released",
    depends_on: Some(&DECISION),
    check: |hub| Box::pin(releases_the_call(hub)),
};

/// A job that is still running, and whose call of [`TOOL`] waits for a decision.
pub struct Held {
    pub app: App,
    pub job: Job,
    pub args: Value,
    /// The approval request.
    pub request: RecordedRequest,
}

/// A write that always needs approval, and takes any of the arguments that the cases use.
pub fn refund_tool() -> Tool {
    let open = json!({ "type": "object", "additionalProperties": true });
    let properties = json!({
        "order": { "type": "string" },
        "amount": { "type": "integer" },
        "reason": open,
        "lines": { "type": "array", "items": open },
    });
    Tool::new("POST", "/refunds").body(properties).risk("high")
}

/// The same tool, declared idempotent. A hub's journal may hide that it would release any other write twice.
pub fn idempotent_refund_tool() -> Tool {
    refund_tool().declaring(json!({ "execution": { "idempotent": true } }))
}

pub fn refund() -> Value {
    json!({ "order": "A7", "amount": 25, "reason": { "kind": "damaged", "by": "carrier" } })
}

impl Held {
    pub async fn refund(hub: &Context) -> Result<Self, Verdict> {
        Self::with_tools(hub, &[idempotent_refund_tool()], refund()).await
    }

    pub async fn with_tools(hub: &Context, tools: &[Tool], args: Value) -> Result<Self, Verdict> {
        Self::start(App::with(hub, tools, ClientCreate::default()).await?, args).await
    }

    /// Starts the app's first job, and has it call [`TOOL`].
    pub async fn start(app: App, args: Value) -> Result<Self, Verdict> {
        let job = app.start_for_subject().await?;
        Self::from_job(app, job, args).await
    }

    /// Has `job` call [`TOOL`], and waits for the app's next approval request.
    pub async fn from_job(app: App, job: Job, args: Value) -> Result<Self, Verdict> {
        let (call_count, request_index) =
            (app.tool_calls().len(), app.approvals.get_request_count());
        app.call(&job.id, &[(TOOL, &args)]).await?;
        _ = check_calls(&app, call_count, "while the call is held").required()?;
        let request = app
            .approvals
            .expect(request_index, ARRIVAL, "an approval request")
            .await?;
        Ok(Self {
            app,
            job,
            args,
            request,
        })
    }

    /// A good decision, `approved` or `denied`, with a new `decision_id`. It repeats what the request said.
    /// `changes` are set in it, or removed where null.
    pub fn decision(&self, decision: &str, changes: &Value) -> Value {
        let request = json_of(&self.request);
        let mut body = json!({
            "kind": "tool_approval_decision",
            "schema_version": "bailing.approval-decision.v1",
            "approval_id": request["approval_id"],
            "job_id": self.job.id,
            "request_id": self.job.request_id,
            "args_hash": request["args_hash"],
            "decision": decision,
            "decision_id": new_name("hubspec"),
            "approver": "ann",
        });
        patch(&mut body, changes);
        body
    }

    /// The request that carries a decision, with no credentials yet.
    pub fn post(&self, decision: impl ToString) -> Request {
        let id = &json_of(&self.request)["approval_id"];
        self.app
            .post(&format!("/approvals/{id}/decision"), decision)
    }

    /// Sends a decision with the owner's token.
    pub async fn send(&self, decision: &Value) -> Result<ApiResponse, Verdict> {
        self.app.send(self.post(decision)).await
    }

    /// Decides as the owner, and gives the body that was sent. The case fails if the hub rejects.
    pub async fn decide(&self, decision: &str) -> Result<Value, Verdict> {
        let body = self.decision(decision, &json!({}));
        let response = self.send(&body).await?;
        let expected = format!("200 for the owner's decision `{decision}`");
        _ = response.check(response.is_success(), expected).required()?;
        Ok(body)
    }

    /// Ends the job and approves its call, as happens when a person takes some time.
    pub async fn end_and_approve(&self) -> Result<Value, Verdict> {
        self.app.end(&self.job.id, done()).await?;
        self.decide("approved").await
    }

    /// Has the model make the held call again.
    pub async fn call_again(&self) -> Result<(), Verdict> {
        self.app.call(&self.job.id, &[(TOOL, &self.args)]).await
    }

    /// Has the model make a call that must not be sent. A hub may also have stopped the job.
    pub async fn try_call(&self, tool: &str, args: &Value) -> Result<(), Verdict> {
        let play = calling(&self.job.id, &[(tool, args)]);
        self.app.hub.attempt(&play).await.map(drop)
    }

    /// Checks that the provider has got the held call, and no other.
    pub fn check_released(&self) -> Verdict {
        let [call] = &self.app.tool_calls()[..] else {
            return check_calls(&self.app, 1, "after the approval");
        };
        let arrived = json!({
            "body": json_of(call),
            "subject": call.request.header("x-bailing-on-behalf-of"),
            "job": call.request.header("x-bailing-job-id"),
        });
        let approved = json!({ "body": self.args, "subject": SUBJECT, "job": self.job.id });
        check_fields("a call", &arrived, &approved)
    }
}

/// Checks how many tool calls have reached the provider. `when` says at what point of the case.
pub fn check_calls(app: &App, expected_count: usize, when: &str) -> Verdict {
    let calls = app.tool_calls();
    let expected = match expected_count {
        0 => "no request".to_owned(),
        1 => "1 request".to_owned(),
        many => format!("{many} requests"),
    };
    Verdict::check(
        calls.len() == expected_count,
        format!("{expected} to the provider {when}"),
        count(&calls),
    )
}

async fn asks_for_approval(hub: Context) -> CheckResult {
    let request = json_of(&Held::refund(&hub).await?.request);
    let is_usable = request["approval_id"].is_u64() && request["args_hash"].is_string();
    let expected = "an approval request with an integer approval_id and an args_hash";
    let actual = if is_usable {
        "such a request"
    } else {
        "one that lacks either"
    };
    Ok(Verdict::check(is_usable, expected, actual).sent("a job's call of a high-risk tool"))
}

async fn takes_a_decision(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let response = held.send(&held.decision("approved", &json!({}))).await?;
    Ok(response
        .check_status(200)
        .sent("an approval with the token of the job's client"))
}

async fn releases_the_call(hub: Context) -> CheckResult {
    let held = Held::with_tools(&hub, &[refund_tool()], refund()).await?;
    held.end_and_approve().await?;
    let again = calling(&held.job.id, &[(TOOL, &held.args)]);
    let verdict = match hub.attempt(&again).await? {
        Ok(_) => held.check_released(),
        Err(rejection) => {
            Verdict::fail("the job to run again", format!("a rejection: {rejection}")).fix(
                "When a call is approved and its job has ended, queue that job again under its id.",
            )
        }
    };
    Ok(verdict.sent("an approval after the job had ended, and then the same call"))
}
