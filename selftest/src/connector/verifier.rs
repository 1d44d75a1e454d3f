//! Puts a connector's own checks, mistakes and all, in place of the mock's.

use std::io::Read;
use std::sync::{Arc, Mutex};

use flate2::read::{GzDecoder, ZlibDecoder};
use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::Key;
use hubspec_mock::{CONNECTOR_PATH, KEY_ID, MockResponse, Request};

use crate::live::{Handler, SECRET, conforming, handler, reserialized, responses, set_header};
use crate::verifier::{Accepts, Check, Scheme};

/// Serves the requests that `accepts` lets through, and rejects the others with 401.
pub(super) fn verifier(accepts: Accepts) -> Handler {
    let memory = Arc::<Mutex<Vec<String>>>::default();
    handler(move |request, site| {
        if request.path() != CONNECTOR_PATH {
            return MockResponse::error(404, "no such path").into();
        }
        if !accepts(Check {
            memory: memory.clone(),
            ..Check::from_request(Scheme::V2, &request, "")
        }) {
            return MockResponse::error(401, "refused").into();
        }
        let body = reserialized(&request.body).into();
        let mut request = Request {
            method: http::Method::POST,
            target: CONNECTOR_PATH.into(),
            body,
            ..request
        };
        let key = Key {
            id: KEY_ID.to_owned(),
            secret: Secret::new(SECRET),
        };
        let now = hubspec_system::now().as_secs().to_string();
        for (name, value) in request
            .v2_message()
            .sign(&key, &now, &hubspec_system::random_hex())
            .pairs()
        {
            set_header(&mut request, name, value);
        }
        site.answer(request)
    })
}

/// A connector that inflates a body after its other checks, and rejects one that grows to over its coding's limit.
pub(super) fn inflating(gzip_limit: usize, deflate_limit: usize) -> Handler {
    responses(conforming(), move |request, response| {
        let (body, inflated) = (&request.body[..], &mut Vec::new());
        let (size, limit) = match request.header("content-encoding") {
            Some("gzip") => (GzDecoder::new(body).read_to_end(inflated), gzip_limit),
            Some("deflate") => (ZlibDecoder::new(body).read_to_end(inflated), deflate_limit),
            _ => return response,
        };
        match size {
            Ok(size) if size > limit => MockResponse::error(413, "too large"),
            Ok(_) => MockResponse::json(200, "{}"),
            Err(_) => response,
        }
    })
}
