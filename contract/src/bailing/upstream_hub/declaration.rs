//! The parts of a valid declaration, and the description beside it, on which BailingHub is stricter than ACC.

use super::arguments::Arguments;
use super::difference::{Difference, Effect};
use super::inputs::{attribute_loss, parameter_topic};
use super::javascript::{is_blank, is_white_space, text, trim};
use crate::bailing::catalog::{Operation, TYPE_NAMES};
use crate::document::{Node, brief};

const WINDOWS: [&str; 4] = ["1s", "1m", "1h", "1d"];
const CONDITIONS_READ: usize = 20;
const CONTEXT_TAGS_READ: usize = 50;

/// Why the hub rejects a condition: what it found, and the fix.
type Misfit = (&'static str, &'static str);

pub(super) fn check(
    operation: Operation<'_>,
    recorded: &Arguments<'_>,
    found: &mut Vec<Difference>,
) {
    let Some(declaration) = operation.declaration() else {
        return;
    };
    let guidance = declaration.get("guidance");
    found.extend(check_description(operation.node, guidance));
    found.extend(guidance.and_then(context));
    found.extend(rate_limit(declaration));
    let conditions = declaration
        .get("approval")
        .and_then(|approval| approval.get("when"));
    for (index, condition) in conditions.into_iter().flat_map(Node::items).enumerate() {
        if index == CONDITIONS_READ {
            found.push(
                Difference::new(
                    "conditions",
                    condition,
                    Effect::Other("ignores those from here on"),
                )
                .expected(format!("at most {CONDITIONS_READ} conditions"))
                .found("more conditions")
                .fix("Join conditions with `in`, or set `approval.required` to true."),
            );
        }
        check_condition(condition, index < CONDITIONS_READ, recorded, found);
    }
}

/// The hub describes a tool by its `summary`, else its `description`, else its scope, and strips control characters.
fn check_description(operation: Node<'_>, guidance: Option<Node<'_>>) -> Option<Difference> {
    let has_text = |owner: Node<'_>, key| {
        owner
            .get(key)
            .and_then(Node::as_str)
            .is_some_and(|text| !text.chars().all(is_white_space))
    };
    let key = ["summary", "description"]
        .into_iter()
        .find(|key| has_text(operation, key))?;
    let shown = operation.get(key)?;
    let is_stripped = |next: char| next.is_ascii_control() || is_white_space(next);
    let has_guidance = |guidance: Node<'_>| {
        has_text(guidance, "when_to_use")
            || has_text(guidance, "returns")
            || guidance
                .get("examples")
                .is_some_and(|it| it.children().len() > 0)
    };
    (shown.as_str()?.chars().all(is_stripped) && !guidance.is_some_and(has_guidance)).then(|| {
        Difference::new(key, shown, Effect::LosesTool)
            .expected(format!("text in `{key}`"))
            .found(format!("only control characters in `{key}`"))
            .fix(format!("Say in `{key}` what the tool does."))
    })
}

fn context(guidance: Node<'_>) -> Option<Difference> {
    let mut tags = guidance.get("context")?.items().take(CONTEXT_TAGS_READ);
    let blank = tags.find(|tag| is_blank(*tag))?;
    let difference = Difference::new("context", blank, Effect::LosesTool)
        .expected("text in each tag of `guidance.context`")
        .found("a blank tag in `guidance.context`");
    Some(difference.fix("Remove the tag."))
}

fn rate_limit(declaration: Node<'_>) -> Option<Difference> {
    let window = declaration
        .get("execution")?
        .get("rate_limit")?
        .get("window")?;
    (!WINDOWS.contains(&window.as_str()?)).then(|| {
        Difference::new("rate-limit", window, Effect::Other("drops the rate limit"))
            .expected("a window of 1s, 1m, 1h or 1d")
            .found(format!("{} as the window", window.describe()))
            .fix("Scale `count` to one of those windows.")
    })
}

/// The hub checks the form of every condition, and the types of those that it reads.
fn check_condition(
    condition: Node<'_>,
    is_read: bool,
    recorded: &Arguments<'_>,
    found: &mut Vec<Difference>,
) {
    let param = condition.get("param").map(text).unwrap_or_default();
    let (param, op) = (trim(&param), condition.get("op").and_then(Node::as_str));
    let loss = |(what, fix): Misfit| {
        let param = brief(param);
        Difference::new(format!("condition.{param}"), condition, Effect::LosesTool)
            .expected(
                "a condition on a parameter with a `type` of its own, and a value of that type",
            )
            .found(format!("an approval condition on `{param}`, {what}"))
            .fix(fix)
    };
    let value = condition.get("value");
    let Some(op) = op.filter(|&op| !param.is_empty() && (op == "exists" || value.is_some())) else {
        return found.push(loss((
            "which is not complete",
            "Give it a `param`, an `op` and a `value`.",
        )));
    };
    if !is_read {
        return;
    }
    let mut steps = param.split('.').filter(|step| !step.is_empty());
    let Some(first) = steps.next() else {
        // To the hub, a `param` of dots alone names the object of all arguments.
        return found.extend(misfit(&["object"], op, value).map(loss));
    };
    let outermost = recorded.named(first).map(|argument| argument.schema);
    let schema = steps.fold(outermost, |schema, step| {
        schema?.get("properties")?.get(step)
    });
    if let Some(schema) = schema {
        return found.extend(misfit(&types(schema), op, value).map(loss));
    }
    let unseen = match recorded.named(param) {
        Some(_) => (
            "whose dot is read as a step into an object",
            "Give the parameter a name with no dot.",
        ),
        None => (
            "which the operation does not declare inline",
            "Declare it in `parameters`, or in the body's own `properties`.",
        ),
    };
    let own_topic = parameter_topic(first);
    attribute_loss(
        found,
        |topic| topic == own_topic || matches!(topic, "ref" | "body"),
        loss(unseen),
    );
}

/// The types that stand in the schema itself.
fn types(schema: Node<'_>) -> Vec<&str> {
    let written = schema.get("type").into_iter();
    let names = written.flat_map(|names| names.items().chain([names]));
    let mut names: Vec<_> = names.filter_map(Node::as_str).collect();
    if !names.is_empty() && schema.says("nullable") {
        names.push("null");
    }
    names
}

fn misfit(types: &[&str], op: &str, value: Option<Node<'_>>) -> Option<Misfit> {
    const WRONG_VALUE: Misfit = (
        "whose value does not suit its `type`",
        "Make the value fit the `type` that stands in the parameter's own schema.",
    );
    let has = |selected| types.contains(&selected);
    let known = Vec::from_iter(TYPE_NAMES.into_iter().filter(|name| has(name)));
    let fits = |value: Node<'_>| known.iter().any(|name| is_of_type(value, name));
    if types.is_empty() {
        return Some((
            "which has no `type` of its own",
            "Put a `type` directly in the parameter's schema.",
        ));
    }
    let value = value.filter(|_| op != "exists")?;
    let suits = match op {
        "==" | "!=" => fits(value),
        "in" => value.is_array() && value.items().all(fits),
        "contains" if has("string") => value.as_str().is_some(),
        "contains" => has("array"),
        _ if has("integer") && is_of_type(value, "number") && !is_of_type(value, "integer") => {
            return Some((
                "which compares an integer with a fraction",
                "Round the value.",
            ));
        }
        _ => (has("integer") || has("number")) && is_of_type(value, "number"),
    };
    (!suits).then_some(WRONG_VALUE)
}

fn is_of_type(value: Node<'_>, name: &str) -> bool {
    let number = || value.as_number()?.as_f64();
    match name {
        "null" => value.is_null(),
        "boolean" => value.as_bool().is_some(),
        "string" => value.as_str().is_some(),
        "number" => number().is_some(),
        "integer" => number().is_some_and(|number| number.fract() == 0.0),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => false,
    }
}
