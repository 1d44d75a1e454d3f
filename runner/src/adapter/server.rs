//! The adapter's end of the protocol, for an implementation in this process.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use hubspec_cases::ops::{ErrorKind, Implementation, OpError, PROTOCOL};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;

use super::lines::{self, Line, Lines, MAX_LINE_BYTES};

/// The most requests that are being worked on at once. Further ones wait in the pipe.
const AT_ONCE: usize = 1024;

#[derive(Deserialize)]
struct Request {
    id: u64,
    op: String,
    #[serde(default)]
    args: Map<String, Value>,
}

/// Responds to the requests on `input`, many at once, until it ends and all are served.
pub async fn serve(
    implementation: Arc<dyn Implementation>,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> Result<()> {
    let (replies, mut ready) = mpsc::channel(AT_ONCE);
    let read = async move {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next().await {
            let (Line::Whole(line) | Line::Unended(line)) = line else {
                bail!("a request is over the limit of {MAX_LINE_BYTES} bytes");
            };
            let request = serde_json::from_slice(&line)
                .context("a request must be one line of JSON with `id`, `op` and `args`")?;
            let (slot, implementation) = (
                replies.clone().reserve_owned().await?,
                implementation.clone(),
            );
            tokio::spawn(async move { slot.send(response(implementation, request).await) });
        }
        Ok(())
    };
    let write = async {
        while let Some(reply) = ready.recv().await {
            lines::write(&mut output, &reply)
                .await
                .context("cannot write a reply")?;
        }
        anyhow::Ok(())
    };
    // A bad request ends the reading, but those before it still get a reply.
    let (read, ()) = tokio::try_join!(async { Ok(read.await) }, write)?;
    read
}

async fn response(
    implementation: Arc<dyn Implementation>,
    Request { id, op, args }: Request,
) -> Value {
    let work = tokio::spawn(async move {
        match &*op {
            "hello" if args.get("protocol") == Some(&PROTOCOL.into()) => {
                Ok(json!(implementation.hello()))
            }
            "hello" => Err(OpError::new(
                ErrorKind::Unsupported,
                format!("the protocol here is {PROTOCOL}"),
            )),
            _ => implementation.call(&op, args.into()).await,
        }
    });
    match work
        .await
        .unwrap_or_else(|panic| Err(OpError::new(ErrorKind::Crashed, panic)))
    {
        Ok(result) => json!({"id": id, "result": result}),
        Err(error) => json!({"id": id, "error": error}),
    }
}
