//! Hubs that expose a tool that they should hide, or give one the wrong risk.

use serde_json::{Value, json};

use super::engine::{
    Alteration, DECLARATION, Hubs, at_ops, breaks, reading_field, reading_operations, remove,
};

pub fn add(hubs: &mut Hubs) {
    let any_scope = |args: &mut Value| remove(args, "scopes");
    let anyone =
        |args: &mut Value| args["subject"] = args["subject"].as_str().unwrap_or("anonymous").into();
    let only_true = |flag: &mut Value| *flag = json!(*flag == true);
    let mut group = hubs.expecting(breaks("hub.call-exposure"));
    group.add(
        "exposes-a-disabled-tool",
        reading_field("/enabled", |enabled| {
            if *enabled == false {
                *enabled = json!(true);
            }
        }),
    );
    group.add(
        "exposes-a-deprecated-tool",
        reading_operations(|_, operation| remove(operation, "deprecated")),
    );
    group.add(
        "guesses-at-an-unknown-risk",
        reading_field("/risk/level", |level| {
            if !["low", "medium", "high"].iter().any(|known| level == known) {
                *level = json!("medium");
            }
        }),
    );
    group.add(
        "reads-a-quoted-subject-flag-as-false",
        reading_field("/subject/required", only_true),
    );
    group.add(
        "reads-a-quoted-approval-flag-as-false",
        reading_field("/approval/required", only_true),
    );
    group.add(
        "reads-a-quoted-readonly-flag-as-false",
        reading_field("/execution/readonly", only_true),
    );
    group.add(
        "drops-a-condition-that-is-in-no-list",
        reading_field("/approval/when", |when| {
            *when = when.as_array().cloned().unwrap_or_default().into()
        }),
    );
    group.add(
        "drops-a-condition-on-an-undeclared-parameter",
        reading_field("/approval/when", |when| {
            if when[0]["param"] == "amout" {
                *when = json!([]);
            }
        }),
    );
    group.add(
        "coerces-the-value-of-a-condition",
        reading_field("/approval/when/0/value", |value| {
            if let Some(number) = value.as_str().and_then(|text| text.parse().ok()) {
                *value = Value::Number(number);
            }
        }),
    );
    group.add(
        "ignores-a-future-version",
        reading_field("/version", |version| *version = json!(1)),
    );
    group.add(
        "assumes-a-missing-version",
        reading_operations(|_, operation| {
            if operation[DECLARATION].get("version").is_none() {
                operation[DECLARATION]["version"] = json!(1);
            }
        }),
    );
    group.add(
        "lists-tools-out-of-scope",
        asking(&["catalog.tools"], any_scope),
    );
    group.add(
        "calls-tools-out-of-scope",
        asking(&["tool.call"], any_scope),
    );
    group.add(
        "takes-no-scopes-for-all",
        asking(&["catalog.tools", "tool.call"], |args| {
            if args["scopes"] == json!([]) {
                remove(args, "scopes");
            }
        }),
    );
    group.add(
        "lists-tools-that-need-a-subject",
        asking(&["catalog.tools"], anyone),
    );
    group.add(
        "calls-tools-that-need-a-subject",
        at_ops(&["tool.call"], move |mut step| async move {
            let correct = step.run().await;
            anyone(&mut step.args);
            if correct.is_err() && step.state.args["subject"].is_null() {
                step.run().await
            } else {
                correct
            }
        }),
    );
    group.add("defaults-every-risk-to-low", defaulting_risk(|_| "low"));
    group.add(
        "defaults-risk-by-the-method-alone",
        defaulting_risk(|method| if method == "get" { "low" } else { "medium" }),
    );
    group.add(
        "lets-readonly-outrank-a-medium-risk",
        reading_operations(|_, operation| {
            let declaration = &mut operation[DECLARATION];
            if declaration["execution"]["readonly"] == true
                && declaration["risk"]["level"] == "medium"
            {
                remove(declaration, "risk");
            }
        }),
    );
    let in_seconds = reading_field("/execution/rate_limit/window", |window| *window = json!(60));
    let mut both = hubs.expecting(breaks("hub.call-exposure").also(&["hub.call-bounds"]));
    both.add("wants-a-window-in-seconds", in_seconds);
    // A GET that writes then gets no idempotency key either.
    let mut both = hubs.expecting(breaks("hub.call-exposure").also(&["hub.call-headers"]));
    both.add(
        "takes-every-get-for-read-only",
        reading_operations(|method, operation| {
            let declaration = &mut operation[DECLARATION];
            if method == "get" && declaration["execution"]["readonly"] == false {
                remove(declaration, "execution");
            }
        }),
    );
}

fn asking(ops: &'static [&'static str], change: fn(&mut Value)) -> Alteration {
    at_ops(ops, move |mut step| async move {
        change(&mut step.args);
        step.run().await
    })
}

fn defaulting_risk(level: fn(&str) -> &str) -> Alteration {
    reading_operations(move |method, operation| {
        if operation[DECLARATION].get("risk").is_none() {
            operation[DECLARATION]["risk"] = json!({"level": level(method)});
        }
    })
}
