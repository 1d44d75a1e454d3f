//! A chat-completions endpoint on loopback, whose responses the adapter gives one at a time.

use std::io;
use std::sync::{Arc, Mutex};

use hubspec_mock::{Config, MockResponse, Reply, Request, Server};
use hubspec_system::{locked, random_hex};
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use hubspec_cases::ops::server::{Ending, ModelArguments, ModelCall};

const MAX_REQUEST_BYTES: usize = 8 << 20;

pub(super) struct MockModel {
    server: Server,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    pending: Mutex<Vec<Completion>>,
    arrived: Notify,
}

/// A request of the hub that has no response yet.
pub(super) struct Completion {
    body: Value,
    responder: oneshot::Sender<MockResponse>,
}

/// What tells one job's requests from all others. A request does not have the job's id.
#[derive(Clone)]
pub(super) struct Conversation {
    /// The name of the job's route, which the adapter also gives as the route's model.
    pub(super) route: String,
    pub(super) input: String,
}

impl MockModel {
    pub(super) async fn start() -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let served = shared.clone();
        let handle = move |request: Request| {
            let (responder, response) = oneshot::channel();
            let body = serde_json::from_slice(&request.body).unwrap_or_default();
            locked(&served.pending).push(Completion { body, responder });
            served.arrived.notify_waiters();
            async { response.await.map_or(Reply::Reset, Reply::from) }
        };
        let server =
            hubspec_mock::serve_up_to(MAX_REQUEST_BYTES, Config::default(), handle).await?;
        Ok(Self { server, shared })
    }

    pub(super) fn get_url(&self) -> String {
        self.server.url()
    }

    /// Waits for a request of `conversation`, and leaves it pending. It gives the text of its last tool result.
    pub(super) async fn wait_for_request(&self, conversation: &Conversation) -> String {
        loop {
            let arrived = self.shared.arrived.notified();
            let result = locked(&self.shared.pending)
                .iter()
                .find(|it| it.belongs_to(conversation))
                .map(|it| it.list_texts("tool").last().unwrap_or_default().to_owned());
            match result {
                Some(text) => return text,
                None => arrived.await,
            }
        }
    }

    pub(super) fn take_request(&self, conversation: &Conversation) -> Option<Completion> {
        let mut pending = locked(&self.shared.pending);
        pending
            .extract_if(.., |it| it.belongs_to(conversation))
            .next()
    }

    pub(super) fn take_all_requests(&self) -> Vec<Completion> {
        std::mem::take(&mut locked(&self.shared.pending))
    }
}

impl Completion {
    pub(super) fn respond_with_calls(self, calls: &[ModelCall]) {
        let build_call = |call: &ModelCall| {
            let arguments = match &call.arguments {
                ModelArguments::Parsed(args) => json!(args).to_string(),
                ModelArguments::Raw(text) => text.clone(),
            };
            let function = json!({ "name": call.tool, "arguments": arguments });
            json!({ "id": random_hex(), "type": "function", "function": function })
        };
        let calls = Vec::from_iter(calls.iter().map(build_call));
        self.respond_with_message(json!({ "role": "assistant", "tool_calls": calls }));
    }

    /// The hub does not retry after a 400, and puts its body into the job's error.
    pub(super) fn respond_with_ending(self, ending: Ending) {
        match ending {
            Ending::Done { text } => {
                self.respond_with_message(json!({ "role": "assistant", "content": text }))
            }
            Ending::Error { text } => _ = self.responder.send(MockResponse::new(400, text)),
        }
    }

    fn respond_with_message(self, message: Value) {
        let body = json!({ "choices": [{ "message": message }] });
        _ = self
            .responder
            .send(MockResponse::json(200, body.to_string()));
    }

    fn belongs_to(&self, conversation: &Conversation) -> bool {
        !self.responder.is_closed()
            && self.body["model"] == conversation.route
            && self
                .list_texts("user")
                .any(|text| text.contains(&conversation.input))
    }

    fn list_texts(&self, role: &str) -> impl Iterator<Item = &str> {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        messages
            .filter(move |it| it["role"] == role)
            .filter_map(|it| it["content"].as_str())
    }
}
