//! Our readings of what Kanyman's document leaves open. A result names those that it relies on.

pub const TIMESTAMP: &str = "v2-timestamp";
pub const OUTPUT: &str = "v2-output";
pub const SIGNED_404: &str = "v2-signed-404";
pub const REJECTION: &str = "v2-refusal";
pub const PROBE_INPUT: &str = "v2-probe-input";
pub const LEGACY: &str = "v2-legacy";

/// Each assumption's name and its reading.
pub const ALL: [(&str, &str); 6] = [
    (
        TIMESTAMP,
        "Timestamps are Unix seconds and the window is 300 s, unless --timestamp-unit or --window says otherwise.",
    ),
    (
        OUTPUT,
        "The body of a 2xx is the output object, with no wrapper.",
    ),
    (
        SIGNED_404,
        "A signed 404 has the request's five headers, computed over its own body with the request's method and \
         path. Its JSON has request_id, and OBJECT_NOT_FOUND at error.code, code or error.",
    ),
    (
        REJECTION,
        "Any 4xx is a rejection, except 429 and the OBJECT_NOT_FOUND response.",
    ),
    (
        PROBE_INPUT,
        "The safe probe's input is the smallest value that the input schema accepts, unless --input gives one.",
    ),
    (
        LEGACY,
        "HMAC v1 is unpublished, so a new tool may not use it.",
    ),
];
