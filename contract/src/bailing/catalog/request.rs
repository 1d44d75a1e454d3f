//! The HTTP request of a tool call, before it is signed.

use serde_json::Value;

use super::arguments::LocatedArguments;
use super::{InvalidArguments, Parameter, ParameterLocation, Tool, template};
use crate::document::brief;

/// The headers that frame a request, steer it or say who sent it. So do all that start with [`OWN_PREFIXES`].
const OWN_HEADERS: [&str; 11] = [
    "host",
    "connection",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "expect",
    "cookie",
    "forwarded",
    "x-http-method-override",
];
const OWN_PREFIXES: [&str; 4] = [BAILING_PREFIX, "content-", "proxy-", "x-forwarded-"];
const BAILING_PREFIX: &str = "x-bailing-";

/// Below this size a float holds every whole number exactly.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

/// What a tool call sends, apart from the headers of the hub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolRequest {
    /// Path and query, encoded, as they are signed. Append it to the provider's `base_url`.
    pub target: String,
    /// The header parameters. Names and values are valid in HTTP.
    pub headers: Vec<(String, String)>,
    /// JSON, or nothing for a GET or a HEAD.
    pub body: String,
}

/// Whether some server would take a header with this name for an `X-Bailing-*` header.
pub fn is_bailing_header(name: &str) -> bool {
    let start = name.get(..BAILING_PREFIX.len());
    start.is_some_and(|start| as_servers_read(start) == BAILING_PREFIX)
}

impl Tool {
    /// The request for a call that [`Self::decide`] has let through.
    pub fn request(&self, args: &Value) -> Result<ToolRequest, InvalidArguments> {
        ToolRequest::new(self, args)
    }
}

impl ToolRequest {
    fn new(tool: &Tool, args: &Value) -> Result<Self, InvalidArguments> {
        let mut args = args.clone();
        for (name, value) in args.as_object_mut().into_iter().flatten() {
            write_whole_numbers_plainly(value).map_err(|why| unsendable(name, why))?;
        }
        let LocatedArguments { parameters, body } = tool.arguments().locate(&args)?;
        let mut target = template::fill(&tool.path, |name| {
            let (parameter, value) = parameters.iter().find(|(parameter, _)| {
                parameter.location == ParameterLocation::Path && parameter.name == name
            })?;
            Some(parameter.serialization.in_path(name, value))
        })?;
        let mut headers = Vec::new();
        for &(parameter, value) in &parameters {
            match parameter.location {
                ParameterLocation::Query => push_query(&mut target, tool, parameter, value),
                ParameterLocation::Header => push_header(&mut headers, parameter, value),
                ParameterLocation::Cookie => Err("is a cookie, and a hub sends none"),
                ParameterLocation::Path | ParameterLocation::Body => Ok(()),
            }
            .map_err(|why| unsendable(&parameter.name, why))?;
        }
        let is_sent = |name: &str| parameters.iter().any(|(sent, _)| sent.name == name);
        let body = if tool.sends_body() {
            Value::Object(body).to_string()
        } else if let Some(name) = body.keys().find(|name| !is_sent(name)) {
            let why = "belongs in a body, and the method has none";
            return Err(unsendable(name, why));
        } else {
            String::new()
        };
        Ok(Self {
            target,
            headers,
            body,
        })
    }
}

fn unsendable(name: &str, why: &'static str) -> InvalidArguments {
    InvalidArguments::Unsendable(brief(name).into_owned(), why)
}

/// Makes `21000000.0` an integer. An integer beyond 64 bits was read as a float and has lost digits, so
/// sending it could name another order or another amount.
fn write_whole_numbers_plainly(value: &mut Value) -> Result<(), &'static str> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(write_whole_numbers_plainly),
        Value::Object(members) => members
            .values_mut()
            .try_for_each(write_whole_numbers_plainly),
        _ => {
            let float = value.as_f64().filter(|_| value.is_f64());
            if let Some(whole) = float.filter(|float| float.fract() == 0.0) {
                if whole.abs() >= EXACT_FLOATS {
                    return Err("has a number that is too large to send with its exact digits");
                }
                *value = Value::from(whole as i64);
            }
            Ok(())
        }
    }
}

fn push_query(
    target: &mut String,
    tool: &Tool,
    parameter: &Parameter,
    value: &Value,
) -> Result<(), &'static str> {
    for (name, text) in parameter.serialization.in_query(&parameter.name, value) {
        // The key of an exploded object would get round the other parameter's schema and approval conditions.
        let is_named =
            |other: &Parameter| other.location == ParameterLocation::Query && other.name == name;
        if name != parameter.name && tool.parameters().iter().any(is_named) {
            return Err("has a key that is the name of another query parameter");
        }
        target.push(if target.contains('?') { '&' } else { '?' });
        target.extend([&template::encode(&name), "=", &text]);
    }
    Ok(())
}

fn push_header(
    headers: &mut Vec<(String, String)>,
    parameter: &Parameter,
    value: &Value,
) -> Result<(), &'static str> {
    let name = as_servers_read(&parameter.name);
    if value.is_null() || name == "content-type" {
        return Ok(());
    }
    if OWN_HEADERS.contains(&&*name) || OWN_PREFIXES.iter().any(|own| name.starts_with(own)) {
        return Err("names a header that only the hub may set");
    }
    let fits_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    if name.is_empty() || !name.bytes().all(fits_name) {
        return Err("is not a valid name for a header");
    }
    let text = parameter.serialization.in_header(value);
    if !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err("has characters that a header cannot carry");
    }
    headers.push((parameter.name.clone(), text));
    Ok(())
}

/// CGI and PHP read an underscore or a dot in a header's name as a hyphen.
fn as_servers_read(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}
