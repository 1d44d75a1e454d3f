//! The bad signatures and timestamps, defined once for catalogs, tools, connectors, callbacks and SDKs.

use hmac::{KeyInit, Mac, SimpleHmac};
use hubspec_contract::Secret;
use hubspec_contract::bailing::call::LABEL;
use hubspec_contract::digest::hmac_hex;

/// A named way to spoil a request's credentials.
#[derive(Clone, Debug)]
pub(crate) struct InvalidCredentials {
    pub name: String,
    /// Follows the request's line in a report.
    pub description: String,
    pub kind: Kind,
    /// It shows the lack of one whole check, so it is sent often enough to reach every worker.
    pub stands_for_a_check: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    /// Signs and sends a timestamp this many seconds from now.
    Age(i64),
    /// Signs and sends this text as the timestamp. An empty one is left out.
    Timestamp(&'static str),
    /// Signs with this secret.
    Secret(&'static str),
    /// Sends a signature of 64 zeros.
    Zeros,
    /// Adds this to the hex digit at this place.
    DigitAt { index: usize, add: u32 },
    /// Swaps two digits. Their differences cancel out in a comparison that adds or XORs where it should OR.
    SwappedDigits,
    /// Sends this pattern as the signature. `{label}`, `{digits}` and `{half}` are parts of the correct one.
    Signature(&'static str),
    /// Signs with another hash function, under that function's label or bare.
    OtherHash { function: Hash, labelled: bool },
    /// Signs a call's string without its subject and job.
    FourFields,
    /// Leaves the timestamp header out, and keeps the correct signature.
    NoTimestamp,
    /// Leaves the signature header out.
    NoSignature,
    /// Leaves out every header of the signature.
    Unsigned,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Hash {
    Md5,
    Sha1,
    Sha512,
}

/// The wrongly signed request of a hub's own refresh.
pub(crate) fn zeros() -> InvalidCredentials {
    InvalidCredentials::new("zeros", "with a signature of 64 zeros", Kind::Zeros)
}

/// Signatures that only a holder of the secret could tell from good ones, and near misses.
pub(crate) fn bad_signatures(seed: u64) -> Vec<InvalidCredentials> {
    let digit = |name: &str, index: usize, add| {
        let description = format!("with digit {} of the signature changed", index + 1);
        InvalidCredentials::new(name, description, Kind::DigitAt { index, add })
    };
    let mut random = fastrand::Rng::with_seed(seed);
    let mut generated = |name| digit(name, random.usize(1..63), random.u32(1..16));
    let unauthenticated = Kind::Secret("a-secret-that-nobody-shares");
    vec![
        zeros(),
        InvalidCredentials::new(
            "other-secret",
            "signed with another secret",
            unauthenticated,
        ),
        InvalidCredentials::new("empty-secret", "signed with no secret", Kind::Secret("")),
        digit("first-digit", 0, 1),
        digit("last-digit", 63, 1).standing_for_a_check(),
        generated("generated-1"),
        generated("generated-2"),
        signature("truncated", "half of the signature", "{label}{half}").standing_for_a_check(),
        signature("empty", "an empty signature", ""),
        signature("no-digits", "a signature of just `sha256=`", LABEL),
        added("text-after", "{label}{digits}zz"),
        added("text-before", "x{label}{digits}"),
    ]
}

/// More near misses. Each gets through another careless parser or comparison.
pub(crate) fn rarer_signatures() -> Vec<InvalidCredentials> {
    let swapped = "with two digits of the signature swapped";
    vec![
        InvalidCredentials::new("swapped-digits", swapped, Kind::SwappedDigits),
        added("digit-after", "{label}{digits}0"),
        added("byte-after", "{label}{digits}00"),
        added("list-after", "{label}{digits},x"),
        added("equals-after", "{label}{digits}=x"),
        added("word-after", "{label}{digits} x"),
        added("parameter-after", "{label}{digits};x"),
        added("word-before", "x {label}{digits}"),
        signature(
            "quoted",
            "the correct signature in quotes",
            "\"{label}{digits}\"",
        ),
        added("list-before", "x,{label}{digits}"),
        added("zeros-before", "{label}00{digits}"),
    ]
}

/// The right digits behind a wrong Bailing label. They get through a parser that deletes the label wherever it
/// stands, and through one that skips it unread.
pub(crate) fn wrong_labels() -> Vec<InvalidCredentials> {
    vec![
        signature(
            "label-twice",
            "`sha256=` twice before the right digits",
            "{label}{label}{digits}",
        ),
        signature(
            "other-label",
            "`sha384=` before the right digits",
            "sha384={digits}",
        ),
    ]
}

/// Correct signatures but for the hash function. `bare` also gives each without its label.
pub(crate) fn other_hashes(bare: bool) -> Vec<InvalidCredentials> {
    let mut all = Vec::new();
    for function in [Hash::Md5, Hash::Sha1, Hash::Sha512] {
        for labelled in [true, false].into_iter().filter(|it| *it || bare) {
            let name = function.name();
            let (suffix, how) = match labelled {
                true => ("", format!("under the label `{name}=`")),
                false => ("-bare", "with no label".to_owned()),
            };
            let kind = Kind::OtherHash { function, labelled };
            let description = format!("signed with HMAC-{}, {how}", name.to_uppercase());
            all.push(InvalidCredentials::new(
                format!("{name}{suffix}"),
                description,
                kind,
            ));
        }
    }
    all
}

/// Requests that lack one of the two Bailing headers.
pub(crate) fn missing_headers() -> Vec<InvalidCredentials> {
    let without = |name, what, kind| InvalidCredentials::new(name, format!("with no {what}"), kind);
    let signed_so = "timestamp, and signed without one";
    vec![
        without("no-signature", "signature", Kind::NoSignature),
        without("no-timestamp", "timestamp", Kind::NoTimestamp),
        without("no-timestamp-signed", signed_so, Kind::Timestamp("")),
    ]
}

/// A correctly signed request that is dated `seconds` from now. Its name is such as `310s-old`.
pub(crate) fn dated(seconds: i64) -> InvalidCredentials {
    let (side, tense) = match seconds < 0 {
        true => ("old", "past"),
        false => ("ahead", "future"),
    };
    let description = format!("correctly signed, {} s in the {tense}", seconds.abs());
    let name = format!("{}s-{side}", seconds.abs());
    InvalidCredentials::new(name, description, Kind::Age(seconds)).standing_for_a_check()
}

/// Correctly signed timestamps that are no Unix time. A parser that gives NaN lets them live for ever.
pub(crate) fn bad_timestamps() -> Vec<InvalidCredentials> {
    let texts = [
        ("not-a-number", "abc"),
        ("nan", "NaN"),
        ("text-timestamp", "soon"),
        ("non-ascii-timestamp", "é"),
        ("huge-timestamp", "999999999999999999999999999999"),
    ];
    let credentials = |(name, text)| {
        let description = format!("correctly signed, with the timestamp `{text}`");
        InvalidCredentials::new(name, description, Kind::Timestamp(text))
    };
    let mut all = Vec::from(texts.map(credentials));
    all[0].stands_for_a_check = true;
    all
}

/// Signatures that make careless parsing or comparing throw.
pub(crate) fn malformed_signatures() -> Vec<InvalidCredentials> {
    const NOT_HEX: &str = "{label}zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz";
    const NON_ASCII: &str = "{label}éééééééééééééééééééééééééééééééé";
    vec![
        signature("short-signature", "a signature of 3 digits", "{label}1a2"),
        signature("not-hex-signature", "a signature of 64 `z`", NOT_HEX),
        signature("non-ascii-signature", "a signature of 32 `é`", NON_ASCII),
        signature("one-word-signature", "the signature `nonsense`", "nonsense"),
    ]
}

fn signature(name: &str, what: &str, pattern: &'static str) -> InvalidCredentials {
    InvalidCredentials::new(name, format!("with {what}"), Kind::Signature(pattern))
}

fn added(name: &str, pattern: &'static str) -> InvalidCredentials {
    let (before, after) = pattern.split_once("{digits}").unwrap_or_default();
    let what = match before.replace("{label}", "") {
        before if before.is_empty() => format!("`{after}` added after the correct signature"),
        before => format!("`{before}` added before the correct signature"),
    };
    signature(name, &what, pattern)
}

impl InvalidCredentials {
    pub fn new(name: impl Into<String>, description: impl Into<String>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            kind,
            stands_for_a_check: false,
        }
    }

    fn standing_for_a_check(self) -> Self {
        Self {
            stands_for_a_check: true,
            ..self
        }
    }
}

impl Kind {
    /// The correct credentials.
    pub const CORRECT: Self = Self::Age(0);

    /// Whether a header is missing or has the wrong shape, as opposed to the wrong value.
    pub fn is_malformed(self) -> bool {
        use Kind::*;
        !matches!(
            self,
            Age(_) | Secret(_) | Zeros | DigitAt { .. } | SwappedDigits | FourFields
        )
    }

    /// The value of the signature header, if there is one. `message` is what a correct signature covers.
    pub(super) fn signature(self, label: &str, secret: &Secret, message: &[u8]) -> Option<String> {
        let key = match self {
            Self::Secret(other) => other.as_bytes(),
            _ => secret.key(),
        };
        let mut digits = hmac_hex(key, message);
        Some(match self {
            Self::NoSignature | Self::Unsigned => return None,
            Self::Zeros => format!("{label}{:064}", 0),
            Self::DigitAt { index, add } => {
                let digit = u32::from_str_radix(&digits[index..=index], 16).unwrap_or_default();
                digits.replace_range(index..=index, &format!("{:x}", (digit + add) % 16));
                [label, &digits].concat()
            }
            Self::SwappedDigits => {
                let mut digits: Vec<_> = digits.chars().collect();
                // Both are the high half of a byte, so they also cancel out where the digits are decoded first.
                let other = (2..64).step_by(2).find(|&at| digits[at] != digits[0]);
                digits.swap(0, other.unwrap_or(1));
                label.chars().chain(digits).collect()
            }
            Self::Signature(pattern) => pattern
                .replace("{label}", label)
                .replace("{digits}", &digits)
                .replace("{half}", &digits[..32]),
            Self::OtherHash { function, labelled } => match labelled {
                true => format!("{}={}", function.name(), function.hmac_hex(key, message)),
                false => function.hmac_hex(key, message),
            },
            _ => [label, &digits].concat(),
        })
    }
}

impl Hash {
    fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha512 => "sha512",
        }
    }

    fn hmac_hex(self, key: &[u8], message: &[u8]) -> String {
        fn with<M: Mac + KeyInit>(key: &[u8], message: &[u8]) -> String {
            let mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
            hex::encode(mac.chain_update(message).finalize().into_bytes())
        }
        match self {
            Self::Md5 => with::<SimpleHmac<md5::Md5>>(key, message),
            Self::Sha1 => with::<SimpleHmac<sha1::Sha1>>(key, message),
            Self::Sha512 => with::<SimpleHmac<sha2::Sha512>>(key, message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test case 2 of RFC 2202 and RFC 4231.
    #[test]
    fn other_hashes_give_the_published_values() {
        let signatures: Vec<_> = other_hashes(false)
            .iter()
            .filter_map(|it| {
                it.kind
                    .signature(LABEL, &Secret::new("Jefe"), b"what do ya want for nothing?")
            })
            .collect();
        assert_eq!(signatures[0], "md5=750c783e6ab0b503eaa86e310a5db738");
        assert_eq!(
            signatures[1],
            "sha1=effcdf6ae5eb2fa2d27416d5f184df9c259a7c79"
        );
        assert!(signatures[2].starts_with("sha512=164b7a7bfcf819e2e395fbe73b56e0a3"));
    }
}
