//! Signs a request to a provider, and hands it to the transport.

use hubspec_contract::bailing::call::{self, Call};
use hubspec_contract::bailing::catalog::ToolRequest;
use hubspec_wire::{Failure, Limits, Request, Response, target_of};

use super::Provider;
use crate::validation::survives_a_header;
use crate::{Error, Hub, Outbound, Purpose};

impl Hub {
    /// Adds the timestamp, subject, job and signature.
    /// The signed target leaves out `prefix`, and is otherwise what goes on the wire.
    pub(super) fn sign(
        &self,
        request: &mut Request,
        provider: &Provider,
        prefix: &str,
        [subject, job]: [&str; 2],
    ) -> Result<(), Error> {
        let target = target_of(&request.url)
            .strip_prefix(prefix)
            .filter(|target| target.starts_with('/'));
        let target = target.ok_or_else(|| Error::input("the tool's path leaves base_url"))?;
        let timestamp = self.now().as_secs().to_string();
        let method = request.method.as_str();
        let call = Call {
            timestamp: &timestamp,
            method,
            target,
            body: &request.body,
            subject,
            job,
        };
        let signature = call.sign(&provider.secret);
        for (name, value) in [
            (call::TIMESTAMP_HEADER, timestamp.as_str()),
            (call::SUBJECT_HEADER, subject),
            (call::JOB_HEADER, job),
            (call::SIGNATURE_HEADER, &signature),
        ] {
            if !survives_a_header(value) {
                return Err(Error::input(format!(
                    "{name} has a control character, or a space at one end"
                )));
            }

            if !value.is_empty() {
                request.set_header(name, value)?;
            }
        }
        Ok(())
    }

    pub(crate) async fn send(
        &self,
        purpose: Purpose,
        request: Request,
        limits: Limits,
    ) -> Result<Response, Failure> {
        self.0
            .options
            .transport
            .send(Outbound {
                purpose,
                request,
                limits,
                route: None,
            })
            .await
    }
}

impl Provider {
    /// The path of `base_url`, which a tool call sends and does not sign.
    pub(super) fn prefix(&self) -> &str {
        self.base_url.path().trim_end_matches('/')
    }

    /// An unsigned request to a tool's path and query. Only those two are set, so no target can name another host.
    pub(super) fn request(&self, method: &str, parts: ToolRequest) -> Result<Request, Error> {
        let ToolRequest {
            target,
            headers,
            body,
        } = parts;
        let (path, query) = target
            .split_once('?')
            .map_or((target.as_str(), None), |(path, query)| (path, Some(query)));
        let mut url = self.base_url.clone();
        url.set_path(&[self.prefix(), path].concat());
        url.set_query(query);
        let mut request = Request::new(method.parse().map_err(Error::input)?, url);
        for (name, value) in &headers {
            request.set_header(name, value)?;
        }
        Ok(if body.is_empty() {
            request
        } else {
            request.with_json(body)
        })
    }
}
