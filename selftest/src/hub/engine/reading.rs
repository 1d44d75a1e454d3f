//! Makes a hub misread catalogs, by changing them before it sees them.

use hubspec_reference_hub::Purpose;
use serde_json::Value;

use super::altered::changing_responses;
use super::altered::{Alteration, at_ops};

pub const DECLARATION: &str = "x-agent-capability";

/// The hub sees each catalog, fetched or inline, as `read` leaves it. `None` leaves it as it is.
pub fn reading_text(
    read: impl Fn(&[u8]) -> Option<String> + Copy + Send + Sync + 'static,
) -> Alteration {
    let fetched = changing_responses(&[Purpose::Catalog], move |response| {
        if let Some(text) = read(&response.body) {
            response.body = text.into();
        }
    });
    fetched.and(at_ops(&["provider.set"], move |mut step| async move {
        if let Some(text) = step.args["spec"]
            .as_str()
            .and_then(|spec| read(spec.as_bytes()))
        {
            step.args["spec"] = text.into();
        }
        step.run().await
    }))
}

/// The hub sees each JSON catalog as `change` leaves it.
pub fn reading(change: impl Fn(&mut Value) + Copy + Send + Sync + 'static) -> Alteration {
    reading_text(move |text| {
        let mut catalog = serde_json::from_slice(text).ok()?;
        change(&mut catalog);
        Some(catalog.to_string())
    })
}

/// The hub sees each declared operation as `change` leaves it. `change` is also given the method.
pub fn reading_operations(
    change: impl Fn(&str, &mut Value) + Copy + Send + Sync + 'static,
) -> Alteration {
    reading(move |catalog| {
        let paths = catalog
            .get_mut("paths")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten();
        for (method, operation) in paths.filter_map(|(_, item)| item.as_object_mut()).flatten() {
            if operation[DECLARATION].is_object() {
                change(method, operation);
            }
        }
    })
}

/// The hub sees the value at `pointer` in each declaration as `change` leaves it.
pub fn reading_field(pointer: &'static str, change: fn(&mut Value)) -> Alteration {
    reading_operations(move |_, operation| {
        operation[DECLARATION]
            .pointer_mut(pointer)
            .map_or((), change)
    })
}

/// Whether `holds` is true of `json` or of anything inside it.
pub fn anywhere(json: &Value, holds: fn(&Value) -> bool) -> bool {
    holds(json)
        || match json {
            Value::Array(items) => items.iter().any(|item| anywhere(item, holds)),
            Value::Object(fields) => fields.values().any(|field| anywhere(field, holds)),
            _ => false,
        }
}

/// Changes `json` and everything inside it.
pub fn everywhere(json: &mut Value, change: impl Fn(&mut Value) + Copy) {
    change(json);
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| everywhere(item, change)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| everywhere(field, change)),
        _ => {}
    }
}

pub fn remove(json: &mut Value, field: &str) {
    json.as_object_mut()
        .map(|fields| fields.shift_remove(field));
}
