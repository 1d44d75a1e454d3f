use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use hubspec_contract::document::{BrokenReference, Document, Position, Unreadable, brief};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{document, seeded};

fn value(text: &str) -> Value {
    document(text).root().to_value()
}

fn rejection(bytes: impl AsRef<[u8]>) -> String {
    Document::parse(bytes.as_ref(), 1 << 20)
        .unwrap_err()
        .to_string()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn locations(text: &str, pointers: &[&str]) -> Vec<(u32, u32)> {
    let document = document(text);
    let node_ids: Vec<_> = pointers
        .iter()
        .map(|at| document.root().pointer(at).unwrap().node_id())
        .collect();
    document
        .positions(&node_ids)
        .into_iter()
        .map(|at| (at.line, at.column))
        .collect()
}

#[test]
fn scalars_follow_the_core_schema() {
    let text = "[~, null, True, FALSE, yes, 010, -3, 0x1F, 0o17, 0x-1, 1.5, 1e3, .5, .inf, nan, 3.1.0, '1', \
                !!str 1, !!int '2', 1_000, 18446744073709551615]";
    let expected = json!([
        null,
        null,
        true,
        false,
        "yes",
        10,
        -3,
        31,
        15,
        "0x-1",
        1.5,
        1000.0,
        0.5,
        ".inf",
        "nan",
        "3.1.0",
        "1",
        "1",
        2,
        "1_000",
        u64::MAX
    ]);
    assert_eq!(value(text), expected);
    assert_eq!(
        value("{/*: 1, '// a': 2, a b: 3}"),
        json!({"/*": 1, "// a": 2, "a b": 3})
    );
    assert_eq!(
        value("200: ok\r\ntrue:\r\nt: |\r\n  1\r\n"),
        json!({"200": "ok", "true": null, "t": "1\n"})
    );
}

#[test]
fn own_keys_win_a_merge_and_then_earlier_sources() {
    let merged =
        document("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: {'<<': *a}");
    let node = |key| merged.root().get(key).unwrap();
    assert_eq!(node("c").to_value(), json!({"x": 3, "y": 1, "z": 2}));
    assert_eq!(node("d").to_value(), json!({"<<": {"x": 1, "y": 1}}));
    assert_eq!(
        [node("c").is_merged(), node("d").is_merged()],
        [true, false]
    );
    assert_eq!(
        [node("a"), node("c"), node("d").get("<<").unwrap()].map(|node| node.is_used_anchor()),
        [true, false, false]
    );
    assert_eq!(value("&k a: {*k : 1}"), json!({"a": {"a": 1}}));
}

#[test]
fn json_keeps_the_last_of_a_repeated_key() {
    for others in [0, 14, 15, 40] {
        let filler: String = (0..others).map(|n| format!(r#""k{n}":{n},"#)).collect();
        let parsed = document(&format!(r#"[0,{{"b":[],"c":{{"a":1,{filler}"a":2}}}}]"#));
        let object = parsed.root().pointer("/1/c").unwrap();
        assert_eq!(object.get("a").unwrap().to_value(), 2);
        assert_eq!(
            (object.members().count(), object.get("z").is_none()),
            (others + 1, true)
        );
        assert_eq!(
            parsed
                .replaced()
                .map(|node| node.to_value())
                .collect::<Vec<_>>(),
            [1]
        );
    }
}

#[test]
fn encodings_and_compression_change_nothing() {
    let text = "\u{feff}{\"é\": 1}";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        text.into(),
        gzip(text.as_bytes()),
        utf16,
        "\u{feff}é: 1\r\n".into(),
        "{é: 1,}".into(),
    ] {
        assert_eq!(
            Document::parse(&bytes, 100).unwrap().root().to_value(),
            json!({"é": 1})
        );
    }
}

#[test]
fn each_rejection_names_its_cause_and_place() {
    for (text, start) in [
        (&b" \n"[..], "no content"),
        (b"# nothing\n", "no content"),
        (
            b"a: 1\nb: \xe9",
            "text that is not UTF-8 at line 2, column 4",
        ),
        (b"{\0}\0", "text that is not UTF-8 at line 1, column 2"),
        (b"\x1f\x8b\x08", "broken gzip data"),
        (
            "{\n\"é\": [1".as_bytes(),
            "JSON that is cut short at line 2, column 7",
        ),
        (
            b"{\n \"a\": \"x\" \"b\": 2}",
            "malformed JSON at line 2, column 11: expected `,` or `}`",
        ),
        (
            b"{\"a\": 1,\n// why\n\"b\": 2}",
            "malformed JSON at line 2, column 1",
        ),
        (
            b"{\n/* why */ \"b\": 2}",
            "malformed YAML at line 2, column 1: a comment",
        ),
        (b"{a: [}", "malformed YAML at line 1"),
        (
            b"a: 1\nb: 2\na: 3",
            "malformed YAML at line 3, column 1: the key \"a\" is repeated",
        ),
        (
            b"a: 1\n---\nb: 2",
            "malformed YAML at line 3, column 1: a second document",
        ),
        (
            b"a: &a [*a]",
            "malformed YAML at line 1, column 8: an alias inside its own anchor",
        ),
        (b"<<: 1", "malformed YAML at line 1, column 5: a merge key"),
        (
            b"[a]: 1",
            "malformed YAML at line 1, column 1: a key that is not text",
        ),
    ] {
        assert!(
            rejection(text).starts_with(start),
            "{start}: {}",
            rejection(text)
        );
    }
    let at = |text: &[u8]| Document::parse(text, 100).unwrap_err().position();
    assert_eq!(
        [at(b""), at(b"\n[1")],
        [Position::START, Position { line: 2, column: 2 }]
    );
}

#[test]
fn no_prefix_of_json_is_a_document() {
    let text = r#"{"openapi": "3.1.0", "paths": {"/a": {"n": [1.5, true, null]}}}"#;
    for end in 1..text.len() {
        assert!(
            rejection(&text[..end]).starts_with("JSON that is cut short"),
            "{}",
            &text[..end]
        );
    }
}

#[test]
fn the_size_limit_counts_inflated_bytes() {
    let text = format!("{:100}", "{}");
    for bytes in [text.clone().into_bytes(), gzip(text.as_bytes())] {
        assert!(Document::parse(&bytes, 100).is_ok());
        assert_eq!(
            Document::parse(&bytes, 99).unwrap_err(),
            Unreadable::TooLarge(99)
        );
    }
}

#[test]
fn nesting_is_limited_to_120_levels() {
    let arrays = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let objects = |depth| r#"{"a":"#.repeat(depth) + "1" + &"}".repeat(depth);
    let block = |depth| "- ".repeat(depth) + "1";
    let mappings = |depth| "{a: ".repeat(depth) + "1" + &"}".repeat(depth);
    let aliased = |depth: usize| {
        format!(
            "a: &a [[1]]\nb: {}*a{}",
            "[".repeat(depth - 3),
            "]".repeat(depth - 3)
        )
    };
    for nested in [arrays, objects, block, mappings, aliased] {
        document(&nested(120));
        for depth in [121, 10_000] {
            assert!(
                rejection(nested(depth)).starts_with("nesting deeper than 120"),
                "{}",
                rejection(nested(depth))
            );
        }
    }
}

#[test]
fn aliases_may_add_16_mib() {
    // Each alias adds 64 KiB: the key, the text, and three bytes for each of the two values.
    let repeated = |times| {
        format!(
            "a: &a {{k: {}}}\nb: [{}]",
            "x".repeat(65_536 - 7),
            "*a,".repeat(times)
        )
    };
    document(&repeated(256));
    assert!(
        rejection(repeated(257))
            .starts_with("aliases or references that expand to more than 16777216")
    );
}

#[test]
fn positions_count_lines_and_characters() {
    let json = "{\"é\\\"[\": [ ], \"b\": {},\r\n\t\"c\": [-1.5, \"x\\\\\",\rtrue]}";
    assert_eq!(
        locations(json, &["/c/2", "", "/b", "/c", "/c/1"]),
        [(3, 1), (1, 1), (1, 15), (2, 2), (2, 14)]
    );
    let yaml = "\u{feff}# é\r\na: &a\r\n  é: [1, x]\r\nb: *a\r\n";
    assert_eq!(
        locations(yaml, &["/b", "/a/é/1", "/b/é"]),
        [(4, 1), (3, 10), (3, 3)]
    );
}

#[test]
fn references_resolve_for_32_hops() {
    let mut root = json!({"a/b~": {"c d": [7]}, "0": {"$ref": "#/a~1b~0/c%20d/0"}, "self": {"$ref": "#/self"},
        "far": {"$ref": "other.json#/a"}, "lost": {"$ref": "#/no"}, "anchor": {"$ref": "#self"}});
    (1..=32).for_each(|n| root[n.to_string()] = json!({"$ref": format!("#/{}", n - 1)}));
    let parsed = document(&root.to_string());
    let resolved = |key| {
        parsed
            .root()
            .get(key)
            .unwrap()
            .resolve()
            .map(|node| node.to_value())
    };
    assert_eq!(resolved("31"), Ok(json!(7)));
    assert_eq!(
        [resolved("32"), resolved("self")],
        [Err(BrokenReference::Cycle), Err(BrokenReference::Cycle)]
    );
    assert_eq!(resolved("far"), Err(BrokenReference::External));
    assert_eq!(
        [resolved("lost"), resolved("anchor")],
        [
            Err(BrokenReference::Dangling),
            Err(BrokenReference::Dangling)
        ]
    );
}

#[test]
fn messages_quote_little() {
    let parsed = document(r#"[{}, [1], [], "a", 1, null]"#);
    let described: Vec<_> = parsed.root().items().map(|node| node.describe()).collect();
    assert_eq!(
        described,
        [
            "an object",
            "an array",
            "[]",
            "the string \"a\"",
            "1",
            "null"
        ]
    );
    assert_eq!(brief(&"é".repeat(200)), "é".repeat(200));
    assert_eq!(brief(&"é".repeat(201)), "é".repeat(200) + "…");
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[ -~é\n]{0,8}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 40, 20, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[ -~]{0,3}", inner), 0..20).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_reads_the_same_as_json_and_as_yaml(original in any_json()) {
        let text = json!([original]).to_string();
        prop_assert_eq!(&value(&text)[0], &original);
        prop_assert_eq!(&value(&format!("--- {text}"))[0], &original);
    }
}

#[test]
fn a_member_is_found_in_an_object_of_any_size() {
    for size in 1..40 {
        let members: Vec<_> = (0..size)
            .map(|number| format!(r#""k{number}":"{number}""#))
            .collect();
        let read = document(&format!(
            r#"{{"before":0,"object":{{{}}}}}"#,
            members.join(",")
        ));
        let object = read.root().get("object").unwrap();
        for number in 0..size {
            assert_eq!(
                object.get(&format!("k{number}")).unwrap().as_str(),
                Some(&*number.to_string())
            );
        }
        assert!(object.get("k").is_none());
    }
}

#[test]
fn a_document_knows_whether_it_has_a_reference() {
    for text in [
        r##"[{"a": {"$ref": "#"}, "b": 1}]"##,
        "a: [{$ref: '#'}, {b: 1}]",
    ] {
        assert!(document(text).root().document_has_references(), "{text}");
    }
    assert!(
        !document(r#"{"ref": ["$ref"]}"#)
            .root()
            .document_has_references()
    );
}
