//! The three kinds of field that comparisons treat apart: ids, times and versions.

/// The words of `refund_id`, `refundId` or `refund-id`, in lower case.
pub(crate) fn split_key(key: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in key.chars().take(80) {
        if previous.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() {
            letter
        } else {
            ' '
        });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether the key is the id of its own object, and not of a related one.
pub(super) fn is_primary_key(key: &str) -> bool {
    let key = key.trim_start_matches('_');
    ["id", "uuid", "pk"]
        .iter()
        .any(|name| key.eq_ignore_ascii_case(name))
}

/// Whether the key is the id of a business object. The id of a request or of an error is not.
pub(crate) fn is_id_key(key: &str) -> bool {
    const LAST_WORDS: [&str; 6] = ["id", "uuid", "no", "number", "sn", "sku"];
    const NOT_OBJECTS: [&str; 11] = [
        "request",
        "req",
        "trace",
        "correlation",
        "span",
        "log",
        "err",
        "error",
        "page",
        "app",
        "server",
    ];
    // Most keys end in none of the words, and need not be split.
    let has_ending = |word: &&str| {
        let start = key.len().checked_sub(word.len());
        start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(word.as_bytes()))
    };
    is_primary_key(key)
        || LAST_WORDS.iter().any(has_ending)
            && match &*split_key(key) {
                [only] => only == "sku",
                [.., object, last] => {
                    LAST_WORDS.contains(&&**last) && !NOT_OBJECTS.contains(&&**object)
                }
                [] => false,
            }
}

pub(super) fn is_version_key(key: &str) -> bool {
    let key = key.trim_start_matches('_');
    let names = [
        "v",
        "version",
        "rev",
        "revision",
        "etag",
        "lock_version",
        "rowVersion",
    ];
    names.iter().any(|name| key.eq_ignore_ascii_case(name))
}

/// Whether a value is a date or a time: written out, or as a Unix time within a day of now.
pub(super) fn is_time(value: &str) -> bool {
    let bytes = value.as_bytes();
    let fits = |pattern: &[u8], bytes: &[u8]| {
        let fits_byte = |(expected, byte): (&u8, &u8)| match expected {
            b'0' => byte.is_ascii_digit(),
            _ => expected == byte,
        };
        bytes.len() >= pattern.len() && pattern.iter().zip(bytes).all(fits_byte)
    };
    let is_date = || fits(b"0000-00-00", bytes) || fits(b"0000/00/00", bytes);
    let is_near_now = |number: f64| {
        let now = hubspec_system::now().as_secs_f64();
        [1.0, 1e3, 1e6]
            .iter()
            .any(|unit| (number / unit - now).abs() < 86_400.0)
    };
    (8..=40).contains(&bytes.len())
        && (is_date() && (bytes.len() == 10 || value.contains(':'))
            || value.contains(':') && bytes.windows(8).any(|window| fits(b"00:00:00", window))
            || bytes[0].is_ascii_digit() && value.parse().is_ok_and(is_near_now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_name_business_objects() {
        for key in ["id", "_id", "refund_id", "orderNo", "invoice_number", "sku"] {
            assert!(is_id_key(key), "{key}");
        }
        for key in [
            "paid",
            "requestId",
            "trace_id",
            "err_no",
            "pageNumber",
            "number",
            "名",
        ] {
            assert!(!is_id_key(key), "{key}");
        }
    }

    #[test]
    fn times_have_many_formats() {
        let now = hubspec_system::now().as_millis().to_string();
        for value in [
            "2027-01-08",
            "2027-01-08T10:00:00Z",
            "Fri, 08 Jan 2027 10:00:00 GMT",
            &now,
        ] {
            assert!(is_time(value), "{value}");
        }
        assert!(!is_time("13800138000") && !is_time("2027-01-08-0042"));
    }
}
