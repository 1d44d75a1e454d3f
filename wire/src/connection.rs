//! One HTTP/1.1 connection, which carries one request at a time.

use std::pin::pin;

use futures_util::future::{Either, select};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, timeout_at};

use crate::dial::Stream;
use crate::outgoing::OutgoingBody;
use crate::{Failure, Limits, Response, read_response};

/// The most header lines in a response.
pub const MAX_HEADERS: usize = 500;
/// The longest status line and headers of a response.
pub const MAX_HEAD_BYTES: usize = 256 * 1024;

/// It has no task of its own, so it closes when it is dropped.
pub(crate) struct Connection {
    sender: http1::SendRequest<OutgoingBody>,
    driver: http1::Connection<TokioIo<Box<dyn Stream>>, OutgoingBody>,
}

impl Connection {
    pub async fn over(
        stream: Box<dyn Stream>,
        has_title_case_headers: bool,
    ) -> Result<Self, Failure> {
        let (sender, driver) = http1::Builder::new()
            .title_case_headers(has_title_case_headers)
            .max_headers(MAX_HEADERS)
            .max_buf_size(MAX_HEAD_BYTES)
            .allow_obsolete_multiline_headers_in_responses(true)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(Failure::broken)?;
        Ok(Self { sender, driver })
    }

    /// Sends the request, and gives the connection back if it can carry another.
    pub async fn exchange(
        self,
        request: http::Request<OutgoingBody>,
        limits: Limits,
        deadline: Instant,
    ) -> (Result<Response, Failure>, Option<Self>) {
        let Self { mut sender, driver } = self;
        let reply = pin!(async move {
            let head = timeout_at(deadline, async {
                sender.ready().await?;
                sender.send_request(request).await
            });
            let head = head.await.map_err(|_| Failure::Timeout)?;
            let response = read_response(head.map_err(Failure::broken)?, limits, deadline).await;
            Ok((response, sender))
        });
        let (reply, driver) = match select(reply, driver).await {
            Either::Left((reply, driver)) => (reply, Some(driver)),
            Either::Right((ended, reply)) => {
                drop(ended);
                (reply.await, None)
            }
        };
        match reply {
            Ok((response, sender)) => {
                let driver = driver.filter(|_| response.incomplete.is_none());
                (Ok(response), driver.map(|driver| Self { sender, driver }))
            }
            Err(failure) => (Err(failure), None),
        }
    }
}
