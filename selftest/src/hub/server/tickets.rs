//! Hubs that give a visitor a subject without a good ticket.

use hubspec_contract::Secret;
use hubspec_contract::bailing::ticket::Claims;
use hubspec_system::now;
use serde_json::Value;

use super::engine::{Change, Incoming, editing, server};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let faulty = |name, change| server(name, Expectation::breaks("hub.ticket"), change);
    vec![
        faulty(
            "accepts-an-expired-ticket",
            reissuing(|incoming, token| Some(claims(incoming, token)?.uid)),
        ),
        faulty(
            "gives-a-ticket-a-minute-more",
            reissuing(|incoming, token| {
                let claims =
                    claims(incoming, token).filter(|claims| claims.exp + 60 > now().as_secs());
                Some(claims?.uid)
            }),
        ),
        faulty(
            "accepts-any-clients-ticket",
            reissuing(|incoming, token| {
                let signer = incoming
                    .hub
                    .client(|it| it.token != token && claims(incoming, &it.token).is_some())?;
                Some(claims(incoming, &signer.token)?.uid)
            }),
        ),
        faulty(
            "believes-a-visitors-own-uid",
            reissuing(|incoming, _| Some(incoming.json()["visitor_uid"].as_str()?.to_owned())),
        ),
        faulty(
            "takes-a-bad-ticket-as-anonymous",
            editing("/chat/", |incoming| {
                if entry_token(incoming)
                    .and_then(|token| claims(incoming, &token))
                    .is_none()
                {
                    incoming.set("ticket", Value::Null);
                }
            }),
        ),
    ]
}

/// A hub that takes a visitor for whoever `believed` says. That is given the token of the entry's client.
fn reissuing(believed: fn(&Incoming, &str) -> Option<String>) -> Change {
    editing("/chat/", move |incoming| {
        let ticket = entry_token(incoming).and_then(|token| {
            let claims = Claims::new(believed(incoming, &token)?, now());
            claims.sign(&Secret::new(token)).ok()
        });
        if let Some(ticket) = ticket {
            incoming.set("ticket", ticket);
        }
    })
}

/// The reference hub's adapter names a chat entry after its client.
fn entry_token(incoming: &Incoming) -> Option<String> {
    let entry = incoming.request.target.strip_prefix("/chat/")?;
    Some(incoming.hub.client(|client| client.name == entry)?.token)
}

fn claims(incoming: &Incoming, token: &str) -> Option<Claims> {
    Claims::read(incoming.json()["ticket"].as_str()?, &Secret::new(token)).ok()
}
