//! What the cases sign: fixed texts, and seeded odd ones.

use fastrand::Rng;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::ops::sdk::CallParts;

/// The signature vectors, as JSON. They were computed outside Rust.
pub const VECTORS: &str = include_str!("../../../data/signatures.json");
/// The secret is hex, and base64 too, so that an SDK which decodes its secret shows it.
pub const SECRET: &str = "5f2c9d41b7e803a6c1d94e7f20b3a8c5";
/// A secret that an SDK must neither trim nor fold.
pub const PADDED_SECRET: &str = " Padded Secret ";
/// JSON that no library writes back byte for byte.
pub const SPACED_BODY: &str = "{ \"text\" : \"退款 🙂 a/b\",\r\n  \"amount\": 10 }\n";
/// How many cases of each kind are generated.
pub const GENERATED: usize = 4;

/// Characters that some encoder, template or parser treats specially.
const EDGE_CASES: [&str; 20] = [
    "a", "Z", "0", " ", ".", "/", "+", "%", "&", "=", "?", "#", "\"", "\\", "$&", "{}", "<", "é",
    "退", "🙂",
];

pub fn text(random: &mut Rng) -> String {
    let middle: String = (0..random.usize(3..12))
        .map(|_| EDGE_CASES[random.usize(..EDGE_CASES.len())])
        .collect();
    format!("x{middle}x")
}

pub fn encoded(random: &mut Rng) -> String {
    utf8_percent_encode(&text(random), NON_ALPHANUMERIC).to_string()
}

pub fn json(random: &mut Rng) -> String {
    format!(
        "{{\"z\":  {},\"a\" :{}}}",
        serde_json::Value::from(text(random)),
        random.u16(..)
    )
}

pub fn call(random: &mut Rng) -> CallParts {
    CallParts {
        method: ["POST", "PUT", "PATCH", "DELETE"][random.usize(..4)].to_owned(),
        path: format!(
            "/items/{}?z={}&a={}",
            encoded(random),
            encoded(random),
            encoded(random)
        ),
        body: json(random),
        subject: format!("t{}:u.{}", random.u8(..), random.u16(..)),
        job_id: format!("job_{:x}", random.u32(..)),
    }
}
