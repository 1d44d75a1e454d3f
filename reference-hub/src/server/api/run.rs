//! `POST /run` and `GET /jobs/{id}`.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use http::{HeaderMap, StatusCode};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use super::{ApiError, check_text, parse, read_body};
use crate::Error;
use crate::server::settings::{Allowance, ROUTE_NAME_RULE, http_url, is_route_name};
use crate::server::{Client, Job, JobRoute, Server};
use crate::validation::survives_a_header;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    request_id: String,
    route: String,
    input: String,
    #[serde(default)]
    metadata: Map<String, Value>,
    #[serde(default, deserialize_with = "not_null")]
    callback_url: Option<String>,
}

pub(super) async fn submit(
    State(server): State<Server>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    let (name, client) = server.authenticate(&headers)?;
    let run: Run = parse(&read_body(body).await?)?;
    run.check(&client)?;
    let route = server.0.settings.routes.get(&run.route);
    let route = route.ok_or_else(|| ApiError::bad_request("there is no such route"))?;
    let subject = run.subject(&route)?;
    let allowance = Allowance::Runs {
        client: name.clone(),
    };
    server.admit(allowance, client.runs_per_minute)?;
    let job = server.submit(Job {
        request_id: run.request_id,
        client: name.clone(),
        route: run.route,
        input: run.input,
        metadata: run.metadata,
        subject,
        callback_url: run.callback_url,
        ..Job::default()
    });
    let job = job.await?;
    if job.client != name {
        let message = "another client has used this request_id; start yours with your own name";
        return Err(ApiError::new(StatusCode::CONFLICT, message));
    }
    let accepted =
        json!({ "job_id": job.job_id, "request_id": job.request_id, "status": job.status });
    Ok((StatusCode::ACCEPTED, Json(accepted)))
}

pub(super) async fn read(
    State(server): State<Server>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Job>, ApiError> {
    let (name, _) = server.authenticate(&headers)?;
    let own = server.job(&id).ok().filter(|job| job.client == name);
    Ok(Json(own.ok_or(Error::UnknownJob(id))?))
}

impl Run {
    fn check(&self, client: &Client) -> Result<(), ApiError> {
        check_text("request_id", &self.request_id, 128)?;
        check_text("input", &self.input, 100_000)?;
        if !is_route_name(&self.route) {
            return Err(ApiError::bad_request(ROUTE_NAME_RULE));
        }
        if !client.routes.contains(&self.route) {
            let message = "this client may not use the route";
            return Err(ApiError::new(StatusCode::FORBIDDEN, message));
        }
        if let Some(url) = &self.callback_url {
            check_text("callback_url", url, 2048)?;
            if !http_url(url).is_some_and(|url| client.may_be_called_at(&url)) {
                let message =
                    "callback_url is no HTTP URL at one of this client's callback origins";
                return Err(ApiError::bad_request(message));
            }
        }
        Ok(())
    }

    fn subject(&self, route: &JobRoute) -> Result<Option<String>, ApiError> {
        let field = route.subject_field.as_ref();
        match field.and_then(|field| self.metadata.get(field)) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) if survives_a_header(text) => Ok(Some(text.clone())),
            Some(Value::Number(number)) if !number.is_f64() => Ok(Some(number.to_string())),
            Some(_) => Err(ApiError::bad_request(
                "the subject in metadata must be an integer, or a text with no control character or outer space",
            )),
        }
    }
}

fn not_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    String::deserialize(from).map(Some)
}
