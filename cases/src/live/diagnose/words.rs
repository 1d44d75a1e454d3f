//! Guesses from the words and the layout of a body. Each may withhold verification or choose the advice.

use crate::live::body::{Body, Field, Format, ValueKind, is_id_key, split_key};

const ERROR_WORDS: [&str; 14] = [
    "error",
    "exception",
    "fail",
    "invalid",
    "expired",
    "unavailable",
    "not found",
    "log in",
    "login",
    "失败",
    "错误",
    "无效",
    "异常",
    "不存在",
];
const DENIAL_WORDS: [&str; 8] = [
    "unauthori",
    "forbidden",
    "denied",
    "refused",
    "rejected",
    "鉴权",
    "未授权",
    "无权",
];
const SIGNATURE_WORDS: [&str; 3] = ["signature", "签名", "验签"];
/// The words of a framework's own error, which say no more than its status.
const GENERIC_WORDS: [&str; 7] = [
    "error",
    "forbidden",
    "bad",
    "request",
    "resource",
    "not",
    "found",
];
/// How many words a message has at most. A longer text is a document.
const MAX_MESSAGE_WORDS: usize = 200;

/// Whether the body of a 2xx seems to report an error.
pub(crate) fn looks_like_error(body: &Body) -> bool {
    let fields = body.get_top_fields();
    let has_key = |field: &Field, names: &[&str]| names.contains(&&*split_key(&field.key).concat());
    let is_false_flag = |field: &Field| {
        field.value == "false"
            && has_key(field, &["success", "ok", "authorized", "allowed", "found"])
    };
    let is_error_code = |field: &Field| {
        let is_error = |code: i64| code < 0 || code >= 400 && field.value.starts_with(['4', '5']);
        let is_code = has_key(
            field,
            &[
                "code",
                "status",
                "errcode",
                "errno",
                "statuscode",
                "ret",
                "retcode",
            ],
        );
        let is_common_status = matches!(
            &*field.value,
            "400" | "401" | "403" | "404" | "500" | "502" | "503"
        );
        let has_null = fields.iter().any(|other| other.kind == ValueKind::Null);
        (is_code || body.is_flat() && fields.len() > 1 && (has_null || is_common_status))
            && field.value.parse().is_ok_and(is_error)
    };
    let is_error_member = |field: &Field| {
        (field.is_substantial() || field.value == "true") && has_key(field, &["error", "errors"])
    };
    let has_no_rows = body.objects.iter().all(|object| object.row_of.is_none());
    let is_message = match body.format {
        Format::Json => has_no_rows || body.has_member("errors"),
        _ => body.format != Format::Table,
    };
    fields.iter().any(is_false_flag)
        || !body.holds_record()
            && (fields
                .iter()
                .any(|field| is_error_code(field) || is_error_member(field))
                || body.has_member("error")
                || is_message
                    && (body.has_member("errors")
                        || mentions(body, &ERROR_WORDS)
                        || mentions_rejection(body)))
}

/// Whether a body seems to be a list with no rows, or a count of 0.
pub(crate) fn looks_empty(body: &Body) -> bool {
    let is_empty_payload = |field: &Field| {
        let is_count = split_key(&field.key)
            .iter()
            .any(|word| matches!(&**word, "count" | "total" | "size"));
        field.kind == ValueKind::EmptyArray || field.value == "0" && is_count
    };
    let has_id = body
        .fields
        .iter()
        .any(|field| is_id_key(&field.key) && field.is_substantial());
    let value_count = body
        .list_outer_fields()
        .filter(|field| field.is_significant())
        .count();
    match body.format {
        Format::Json => {
            body.fields.is_empty()
                || !has_id && value_count < 4 && body.list_outer_fields().any(is_empty_payload)
        }
        _ => body.text.is_empty(),
    }
}

/// Whether the body seems to be that of a health check.
pub(crate) fn looks_like_health_report(body: &Body) -> bool {
    let is_health = |field: &Field| {
        matches!(&*field.key, "uptime" | "healthy")
            || matches!(
                &*field.value.to_lowercase(),
                "ok" | "up" | "healthy" | "pass" | "pong" | "ready"
            )
    };
    !body.holds_record() && body.fields.iter().any(is_health)
}

/// Whether the body has a word such as `signature` or `forbidden`.
pub(crate) fn mentions_rejection(body: &Body) -> bool {
    mentions_signature(body) || mentions(body, &DENIAL_WORDS)
}

pub(crate) fn mentions_signature(body: &Body) -> bool {
    mentions(body, &SIGNATURE_WORDS)
}

/// Whether the body says more than its status does.
pub(crate) fn has_own_text(body: &Body) -> bool {
    let mut words = body
        .fields
        .iter()
        .filter(|it| it.kind == ValueKind::String)
        .flat_map(|field| split_key(&field.value));
    words.any(|word| word.parse::<u64>().is_err() && !GENERIC_WORDS.contains(&&*word))
}

/// Whether a short body has one of `words` in a value that is no URL.
fn mentions(body: &Body, words: &[&str]) -> bool {
    if body.fields.len() > MAX_MESSAGE_WORDS {
        return false;
    }
    let values = body
        .fields
        .iter()
        .filter(|field| field.value.len() < 1024 && !field.value.contains("://"));
    let text = values
        .map(|field| field.value.to_lowercase())
        .collect::<Vec<_>>()
        .join(" ");
    words.iter().any(|word| text.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_suspected_by_its_words_or_its_layout() {
        for (text, expected) in [
            (r#"{"code":500,"msg":"x","data":[]}"#, true),
            (r#"{"k":50001,"m":"x","d":null}"#, true),
            (r#"{"k":503,"m":"x"}"#, true),
            (r#"{"success":false,"id":7,"total":12}"#, true),
            (r#"{"errors":[{"message":"x"}],"data":null}"#, true),
            (r#"{"error":{"type":"x"}}"#, true),
            ("Database unavailable", true),
            (
                r#"{"id":7,"status":"failed","error":"card declined"}"#,
                false,
            ),
            (r#"{"balance":450,"currency":"EUR"}"#, false),
            (r#"{"url":"https://files.example/a?signature=1"}"#, false),
            (r#"{"code":0,"error":null,"data":[]}"#, false),
            ("[]", false),
        ] {
            assert_eq!(
                looks_like_error(&Body::parse(text.as_bytes(), "")),
                expected,
                "{text}"
            );
        }
    }
}
