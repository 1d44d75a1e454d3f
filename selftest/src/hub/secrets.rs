//! Hubs that let a secret out: in a request, a reply, a file or an audit record.

use std::fs::{File, create_dir_all};
use std::io::Write;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hubspec_cases::ops::OpError;
use hubspec_contract::kanyman::v2::Key;
use hubspec_reference_hub::Purpose::{self, *};
use serde_json::{Value, json};

use super::engine::{Alteration, CONNECTOR, Hubs, at_ops, breaks, changing_requests, hub};
use crate::Expectation;

const PRIVATE: Expectation = breaks("hub.secret-private");

pub fn add(hubs: &mut Hubs) {
    let plain = |text: &str| text.to_owned();
    let secret = |args: &Value, _: &Value| args["secret"].clone();
    let mut group = hubs.expecting(PRIVATE);
    group.add(
        "fetches-with-the-secret-as-a-token",
        authorizing(&[Catalog], |secret| format!("Bearer {secret}")),
    );
    group.add(
        "calls-with-the-secret-as-a-password",
        authorizing(&[ToolCall], |secret| {
            format!("Basic {}", STANDARD.encode(format!("hub:{secret}")))
        }),
    );
    hubs.push(
        hub(
            "v2-sends-the-secret-as-a-token",
            PRIVATE,
            authorizing(CONNECTOR, plain),
        )
        .sparing(&["hub.secret-private", "hub.v2-*"], &["slow"]),
    );
    let mut group = hubs.expecting(PRIVATE);
    group.add(
        "echoes-its-configuration",
        at_ops(&["provider.set"], |step| async move {
            step.run().await.map(|_| step.args.clone())
        }),
    );
    group.add(
        "quotes-its-configuration-in-a-refusal",
        at_ops(&["provider.set"], |step| async move {
            step.run().await.map_err(|rejection| {
                OpError::rejected(format!("{}: {}", rejection.message, step.args))
            })
        }),
    );
    group.add(
        "explains-a-failed-refresh-with-the-secret",
        at_ops(&["catalog.refresh"], |step| async move {
            let mut result = step.run().await?;
            if result["applied"] == false {
                result["error"] =
                    format!("check the secret {}", step.state.key().secret.expose()).into();
            }
            Ok(result)
        }),
    );
    let mut group = hubs.expecting(breaks("hub.v2-at-rest"));
    group.add(
        "v2-stores-the-secret-in-the-clear",
        storing(&["connector.create"], secret, plain),
    );
    group.add(
        "v2-stores-the-secret-as-hex",
        storing(&["connector.create"], secret, |text| hex::encode(text)),
    );
    group.add(
        "v2-stores-the-secret-as-base64",
        storing(&["connector.create"], secret, |text| STANDARD.encode(text)),
    );
    group.add(
        "v2-stores-a-rotated-secret-in-the-clear",
        storing(&["connector.rotate"], secret, plain),
    );
    group.add(
        "v2-stores-input-in-the-clear",
        storing(&["connector.call"], |args, _| args["input"].clone(), plain),
    );
    group.add(
        "v2-stores-output-as-base64",
        storing(
            &["connector.call"],
            |_, result| result.clone(),
            |text| STANDARD.encode(text),
        ),
    );
    let mut group = hubs.expecting(breaks("hub.v2-audit"));
    group.add("v2-keeps-no-audit", auditing(|records, _| records.clear()));
    group.add(
        "v2-audits-all-but-calls",
        auditing(|records, _| records.retain(|record| record["event"] != "called")),
    );
    group.add(
        "v2-audits-its-first-secret",
        auditing(|records, keys| {
            records.extend(
                keys.first()
                    .map(|key| json!({"config": {"secret": key.secret.expose()}})),
            );
        }),
    );
    group.add(
        "v2-audits-a-rotated-secret",
        auditing(|records, keys| {
            records.extend(
                keys.get(1)
                    .map(|key| json!({"rotated_to": STANDARD.encode(key.secret.key())})),
            );
        }),
    );
}

fn authorizing(purposes: &'static [Purpose], credentials: fn(&str) -> String) -> Alteration {
    changing_requests(purposes, move |sending| {
        if !sending.is_public() {
            sending.set(
                "authorization",
                &credentials(sending.state.key().secret.expose()),
            );
        }
    })
}

/// Appends what `pick` takes from an op's arguments and result, as JSON and encoded, to a log in a subfolder.
fn storing(
    ops: &'static [&'static str],
    pick: fn(&Value, &Value) -> Value,
    encode: fn(&str) -> String,
) -> Alteration {
    at_ops(ops, move |step| async move {
        let result = step.run().await?;
        let paths = step.perform("storage.paths", json!({})).await?;
        let directory = Path::new(paths["paths"][0].as_str().unwrap_or_default()).join("journal");
        let line = encode(&pick(&step.args, &result).to_string()) + "\n";
        let log = create_dir_all(&directory).and_then(|()| {
            File::options()
                .create(true)
                .append(true)
                .open(directory.join("log"))
        });
        log.and_then(|mut log| log.write_all(line.as_bytes()))
            .map_err(OpError::rejected)?;
        Ok(result)
    })
}

/// `change` is given the records, and each key that the connector has had.
fn auditing(change: fn(&mut Vec<Value>, &[Key])) -> Alteration {
    at_ops(&["connector.audit"], move |step| async move {
        let mut result = step.run().await?;
        if let Some(records) = result["records"].as_array_mut() {
            change(records, &step.state.notes().keys);
        }
        Ok(result)
    })
}
