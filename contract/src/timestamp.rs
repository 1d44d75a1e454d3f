//! Timestamps in headers, and the window in which they are fresh.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A timestamp this far from now, or further, is rejected.
pub const WINDOW: Duration = Duration::from_secs(300);

/// What a timestamp counts since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// Seconds since the Unix epoch.
    #[default]
    #[serde(rename = "s")]
    Seconds,
    /// Milliseconds since the Unix epoch.
    #[serde(rename = "ms")]
    Milliseconds,
}

impl Unit {
    /// The whole number of this unit in `duration`.
    pub fn count(self, duration: Duration) -> u128 {
        match self {
            Self::Seconds => duration.as_secs().into(),
            Self::Milliseconds => duration.as_millis(),
        }
    }

    /// Reads a header's value as the time since the epoch. Only ASCII digits make a timestamp.
    pub fn parse(self, text: &str) -> Option<Duration> {
        let count = text.parse().ok().filter(|_| !text.starts_with('+'))?;
        Some(match self {
            Self::Seconds => Duration::from_secs(count),
            Self::Milliseconds => Duration::from_millis(count),
        })
    }
}

/// Whether `text` is a timestamp less than `window` from `now` (the time since the epoch), either way.
pub fn is_fresh(text: &str, unit: Unit, now: Duration, window: Duration) -> bool {
    unit.parse(text)
        .is_some_and(|then| unit.count(then).abs_diff(unit.count(now)) < unit.count(window))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Duration = Duration::from_millis(1_000_000_500);

    #[test]
    fn the_window_is_open_at_both_ends() {
        for (text, fresh) in [
            ("999700", false),
            ("999701", true),
            ("1000299", true),
            ("1000300", false),
        ] {
            assert_eq!(is_fresh(text, Unit::Seconds, NOW, WINDOW), fresh, "{text}");
        }
        for (text, fresh) in [
            ("999700500", false),
            ("999700501", true),
            ("1000300500", false),
        ] {
            assert_eq!(
                is_fresh(text, Unit::Milliseconds, NOW, WINDOW),
                fresh,
                "{text}"
            );
        }
    }

    #[test]
    fn only_digits_make_a_timestamp() {
        for text in [
            "",
            "abc",
            "NaN",
            "+1000000",
            "-1",
            "1000000.0",
            "1e6",
            "１０",
            "99999999999999999999999",
        ] {
            assert_eq!(Unit::Seconds.parse(text), None, "{text}");
        }
    }
}
