use hubspec_contract::schema::{Schema, pattern_error};
use proptest::prelude::*;
use proptest::test_runner::Config;
use serde_json::json;

fn matches(pattern: &str, text: &str) -> bool {
    let schema = Schema::compile(&json!({"pattern": pattern}));
    let schema = schema.unwrap_or_else(|error| panic!("{pattern}: {error}"));
    schema.validate(&json!(text)).is_ok()
}

#[test]
fn patterns_are_read_as_javascript_reads_them() {
    for (pattern, good, bad) in [
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^[+-\d]$", "-", ","),
        (r"^\_\ \z\A$", "_ zA", "_ "),
        (r"^{id}]$", "{id}]", "id"),
        (r"^a{,2}$", "a{,2}", "a"),
        (r"^\d{2,3}$", "123", "١٢٣"),
        (r"^\<a\>$", "<a>", "a"),
        (r"^[^]$", "\n", ""),
        (r"^(?!b)(\w)\1$", "aa", "bb"),
        (r"^[\u4e00-\u9fa5]\040$", "北 ", "a "),
        (r"^\p{L}$", "é", "1"),
        (r"^[\p{L}\_-]$", "𠀀", "1"),
        (r"\bab\b", "中ab文", "cabd"),
        (r"^.$", "é", "🙂"),
        (r"^..$", "🙂", "a\u{2028}"),
        (r"^[🙂]{2}$", "🙂", "🙂🙂"),
        (r"^(?=a)*a$", "a", "b"),
        (r"^\s$", "\u{feff}", "\u{85}"),
    ] {
        assert_eq!(pattern_error(pattern), None);
        assert!(
            matches(pattern, good) && !matches(pattern, bad),
            "{pattern}"
        );
    }
    for invalid in ["(", "[b-a]", "(?i)a", "a++", "(?P<n>a)", "\\"] {
        assert!(pattern_error(invalid).is_some(), "{invalid}");
    }
    let named = json!({"patternProperties": {r"^[\w-.]$": {"type": "string"}}});
    let named = Schema::compile(&named).unwrap();
    assert!(named.validate(&json!({"-": 1})).is_err());
}

#[test]
fn the_syntax_of_a_pattern_is_evaluated_up_to_2_kib() {
    let unclosed = |length: usize| pattern_error(&("|".repeat(length - 1) + "("));
    assert!(unclosed(2048).is_some() && unclosed(2049).is_none());
    assert_eq!(pattern_error(&"|".repeat(2048)), None);
}

#[test]
fn a_pattern_that_backtracks_without_end_gives_a_response() {
    let text = "a".repeat(200) + "!";
    for pattern in ["^(a+)+$", r"^(?=a)(a|aa)+\1$"] {
        assert!(!matches(pattern, &text));
    }
    let negated = Schema::compile(&json!({"not": {"pattern": "^(a+)+$"}})).unwrap();
    assert!(negated.validate(&json!("b")).is_ok() && negated.validate(&json!(text)).is_err());
}

proptest! {
    #![proptest_config(Config { cases: 512, ..crate::seeded() })]

    #[test]
    fn a_javascript_engine_agrees(
        pattern in r"(a|b|-|\[|\[\^|\]|\{|\}|\{2\}|,|\+|\.|&|\\w|\\d|\\_|\\-|\\x|\\x61|\\\]|\^|\$){1,6}",
        texts in prop::collection::vec(r"[ab1_,.&x{}\[\]^-]{0,3}", 16),
    ) {
        if let Ok(engine) = regress::Regex::new(&pattern) {
            for text in texts {
                prop_assert_eq!(matches(&pattern, &text), engine.find(&text).is_some(), "{}", text);
            }
        }
    }
}
