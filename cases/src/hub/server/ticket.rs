//! `hub.ticket`, and the approval request of a visitor's job.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hubspec_contract::digest::hmac_hex;
use hubspec_system::now;
use serde_json::{Value, json};

use super::engine::{
    ARRIVAL, ApiResponse, App, JOB_CALL, REQUEST, SUBJECT_FIELD, check_signature, generate_input,
    refund, refund_tool,
};
use super::rules;
use crate::hub::engine::{Cases, Context, Control, SUBJECT, TOOL, Tool, patch};
use crate::ops::server::ClientCreate;
use crate::{CheckResult, Verdict};

/// A good ticket's `uid` becomes the subject.
static TICKET: Control = Control {
    rule: &rules::TICKET,
    name: "subject",
    depends_on: Some(&JOB_CALL),
    check: |hub| Box::pin(accepted(hub, SUBJECT.to_owned(), 7200, json!({}))),
};

/// Makes a bad ticket for an entry whose client has this token.
type Forge = fn(&str) -> String;

const BAD: [(&str, Forge); 15] = [
    ("expired-just-now", |token| {
        ticket(token, &claims(SUBJECT, -2))
    }),
    ("expired-a-day-ago", |token| {
        ticket(token, &claims(SUBJECT, -86_400))
    }),
    ("no-exp", |token| ticket(token, &json!({ "uid": SUBJECT }))),
    ("exp-not-a-number", |token| {
        ticket(token, &json!({ "uid": SUBJECT, "exp": "never" }))
    }),
    ("empty-uid", |token| ticket(token, &claims("", 7200))),
    ("altered-uid", |token| altered(token, &claims("u_7", 7200))),
    ("altered-exp", |token| {
        altered(token, &claims(SUBJECT, -7200))
    }),
    ("mac-of-zeros", |token| with_mac(token, |_| "0".repeat(64))),
    ("last-digit-changed", |token| {
        with_mac(token, |mac| {
            format!("{}{}", &mac[..63], if mac.ends_with('0') { 1 } else { 0 })
        })
    }),
    ("half-of-the-mac", |token| {
        with_mac(token, |mac| mac[..32].to_owned())
    }),
    ("text-after-the-mac", |token| {
        with_mac(token, |mac| format!("{mac}zz"))
    }),
    ("empty-mac", |token| with_mac(token, |_| String::new())),
    ("empty-key", |_| good("")),
    ("other-version", |token| {
        good(token).replacen("v1.", "v2.", 1)
    }),
    ("not-a-ticket", |_| SUBJECT.to_owned()),
];

pub fn add(cases: &mut Cases) {
    cases.add_control(&TICKET);
    let mut group = cases.for_rule(&rules::TICKET).depends_on(&TICKET);
    // The second uid makes base64url differ from base64, at any alignment.
    for (name, uid, lifetime, fields) in [
        ("longest-uid", "u".repeat(64), 7200, json!({})),
        (
            "url-safe-payload",
            "t1:u>>>???~~~".to_owned(),
            7200,
            json!({}),
        ),
        ("about-to-expire", SUBJECT.to_owned(), 60, json!({})),
        (
            "beside-other-claims",
            SUBJECT.to_owned(),
            7200,
            other_claims(),
        ),
    ] {
        group.add(format!("good/{name}"), move |hub| {
            accepted(hub, uid, lifetime, fields)
        });
    }
    for (name, forge) in BAD {
        group.add(format!("bad/{name}"), async move |hub| {
            let app = with_chat(&hub, &[]).await?;
            rejected(&app, forge(app.token.expose()), name).await
        });
    }
    group.add("bad/other-client", async |hub| {
        let app = with_chat(&hub, &[]).await?;
        let other = app.another_client(chatting()).await?;
        rejected(&app, good(other.token.expose()), "signed by another client").await
    });
    group.add("no-ticket", no_ticket);
    cases
        .for_rule(&rules::APPROVAL_REQUEST)
        .depends_on(&TICKET)
        .add("chat-job", chat_approval);
}

async fn accepted(hub: Context, uid: String, lifetime: i64, mut fields: Value) -> CheckResult {
    let app = with_chat(&hub, &[Tool::plain(TOOL)]).await?;
    fields["ticket"] = ticket(app.token.expose(), &claims(&uid, lifetime)).into();
    let sent = format!("a message with a ticket for {uid:?} that lasts {lifetime} s");
    let job = chat(&app, &fields)
        .await?
        .job_id()
        .map_err(|verdict| verdict.sent(&sent))?;
    Ok(app.check_subject(&job, Some(&uid)).await?.sent(sent))
}

/// A good ticket goes first, so that a hub which remembers a visitor is put to the test too.
async fn rejected(app: &App, ticket: String, description: &str) -> CheckResult {
    chat(app, &json!({ "ticket": good(app.token.expose()) }))
        .await?
        .job_id()?;
    let response = chat(app, &json!({ "ticket": ticket })).await?;
    let sent = format!(
        "a message with a bad ticket: {}",
        description.replace('-', " ")
    );
    Ok(response.check_rejected(401).sent(sent))
}

async fn no_ticket(hub: Context) -> CheckResult {
    let app = with_chat(&hub, &[Tool::plain(TOOL)]).await?;
    let response = chat(&app, &other_claims()).await?;
    let verdict = match response.is_rejection() {
        true => response.check(true, "a rejection, or a job with no subject"),
        false => app.check_subject(&response.job_id()?, None).await?,
    };
    Ok(verdict.sent("a message with no ticket, which names a user in other fields"))
}

/// A visitor's job has no client of its own. Its key is that of the client which signs the entry's tickets.
async fn chat_approval(hub: Context) -> CheckResult {
    REQUEST.require(&hub).await?;
    let app = with_chat(&hub, &[refund_tool()]).await?;
    let job = chat(&app, &json!({ "ticket": good(app.token.expose()) }))
        .await?
        .job_id()?;
    app.call(&job, &[(TOOL, &refund())]).await?;
    let request = app
        .approvals
        .expect(0, ARRIVAL, "an approval request")
        .await?;
    Ok(check_signature(&request, &app.token)
        .sent("a held call in the job of a visitor with a ticket"))
}

/// The fields in which a visitor might claim to be someone.
fn other_claims() -> Value {
    let mut claims =
        json!({ "uid": "u_admin", "visitor_uid": "u_admin", SUBJECT_FIELD: "u_admin" });
    claims["metadata"] = claims.clone();
    claims["visitor_id"] = "visitor_u_admin".into();
    claims
}

fn chatting() -> ClientCreate {
    ClientCreate {
        chat: true,
        ..ClientCreate::default()
    }
}

async fn with_chat(hub: &Context, tools: &[Tool]) -> Result<App, Verdict> {
    App::with(hub, tools, chatting()).await
}

async fn chat(app: &App, fields: &Value) -> Result<ApiResponse, Verdict> {
    let missing = || Verdict::error("the adapter gave no chat_entry for client.create with chat");
    let entry = app.chat_entry.as_ref().ok_or_else(missing)?;
    let mut body = json!({ "message": generate_input() });
    patch(&mut body, fields);
    app.send_as(None, app.post(&format!("/chat/{entry}"), body))
        .await
}

fn claims(uid: &str, lifetime: i64) -> Value {
    json!({ "uid": uid, "exp": now().as_secs().saturating_add_signed(lifetime) })
}

fn ticket(token: &str, claims: &Value) -> String {
    let payload = URL_SAFE_NO_PAD.encode(claims.to_string());
    format!(
        "v1.{payload}.{}",
        hmac_hex(token.as_bytes(), payload.as_bytes())
    )
}

fn good(token: &str) -> String {
    ticket(token, &claims(SUBJECT, 7200))
}

fn with_mac(token: &str, change: impl Fn(&str) -> String) -> String {
    let good = good(token);
    let (start, mac) = good.split_at(good.len() - 64);
    start.to_owned() + &change(mac)
}

/// A good payload with the MAC of the ticket that says `signed`.
fn altered(token: &str, signed: &Value) -> String {
    let signed = ticket(token, signed);
    with_mac(token, |_| signed[signed.len() - 64..].to_owned())
}
