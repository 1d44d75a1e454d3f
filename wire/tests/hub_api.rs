//! The Hub API client, against a server that is not ours.

use hubspec_contract::Secret;
use hubspec_wire::hub_api::{Delivery, Error, HubApi, LIMITS, Run};
use hubspec_wire::{Client, Failure};
use serde_json::json;
use wiremock::matchers::{any, body_json, header, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

async fn hub(base_path: &str, mock: Mock) -> (MockServer, HubApi) {
    let server = MockServer::start().await;
    mock.expect(1).mount(&server).await;
    let base_url = format!("{}{base_path}", server.uri()).parse().unwrap();
    (
        server,
        HubApi::new(Client::default(), base_url, Secret::new("t0ken")),
    )
}

#[tokio::test]
async fn run_posts_only_the_given_fields_under_the_base_path() {
    let mock = Mock::given(method("POST"))
        .and(path("/hub/run"))
        .and(header("authorization", "Bearer t0ken"))
        .and(header("content-type", "application/json"))
        .and(body_json(
            json!({"request_id": "r1", "route": "refunds", "input": "退款"}),
        ))
        .respond_with(ResponseTemplate::new(202).set_body_json(json!({"job_id": "j1"})));
    let (_server, api) = hub("/hub/", mock).await;
    let run = Run {
        request_id: "r1".into(),
        route: "refunds".into(),
        input: "退款".into(),
        ..Run::default()
    };
    assert_eq!(api.run(&run).await, Ok(json!({"job_id": "j1"})));
}

#[tokio::test]
async fn send_posts_its_four_fields() {
    let mock = Mock::given(path("/send"))
        .and(body_json(
            json!({"request_id": "r1", "channel": "c", "to": "u", "text": "hi"}),
        ))
        .respond_with(ResponseTemplate::new(200).set_body_json(json!({"ok": true})));
    let (_server, api) = hub("", mock).await;
    let delivery = Delivery {
        request_id: "r1".into(),
        channel: "c".into(),
        to: "u".into(),
        text: "hi".into(),
    };
    assert_eq!(api.send(&delivery).await, Ok(json!({"ok": true})));
}

#[tokio::test]
async fn a_job_id_stays_one_segment() {
    let mock = Mock::given(method("GET"))
        .and(path("/jobs/a-b%20%2B%2F%3F%25%C3%A9"))
        .respond_with(ResponseTemplate::new(200).set_body_json(json!({})));
    let (_server, api) = hub("", mock).await;
    assert_eq!(api.job("a-b +/?%é").await, Ok(json!({})));
    assert_eq!(api.job("..").await, Err(Error::JobId("..".into())));
}

#[tokio::test]
async fn only_a_whole_json_2xx_is_a_success() {
    let padded = |length: usize| {
        ResponseTemplate::new(200).set_body_string("1".to_owned() + &" ".repeat(length - 1))
    };
    let status = |status, message: &str| {
        Err(Error::Status {
            status,
            message: message.into(),
        })
    };
    for (response, outcome) in [
        (
            ResponseTemplate::new(401).set_body_json(json!({"error": "who?"})),
            status(401, "who?"),
        ),
        (
            ResponseTemplate::new(302).insert_header("location", "/jobs/2"),
            status(302, "no reason given"),
        ),
        (
            ResponseTemplate::new(200),
            Err(Error::NotJson(
                "EOF while parsing a value at line 1 column 0".into(),
            )),
        ),
        (padded(LIMITS.body_bytes), Ok(json!(1))),
        (padded(LIMITS.body_bytes + 1), Err(Failure::TooLarge.into())),
    ] {
        let (_server, api) = hub("", Mock::given(any()).respond_with(response)).await;
        assert_eq!(api.job("1").await, outcome);
    }
}
