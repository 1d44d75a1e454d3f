//! Whether two bodies are the same response, ids and times aside.

use super::keys::{is_id_key, is_time};
use super::model::{Body, Format, split_values};

/// A number this short may be an error code.
const MAX_CODE_BYTES: usize = 7;
/// How many words at the start of a body are compared.
const MAX_COMPARED_WORDS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Similarity {
    Same,
    /// They differ only in a short number, which may be a code or a duration.
    Unsure,
    Different,
}

/// Compares `other` with `control`. A word that differs between `control` and its `repeat` does not count.
///
/// Each body comes with the query of its request, which an error may quote.
pub(crate) fn compare_bodies([control, repeat, other]: [(&Body, Option<&str>); 3]) -> Similarity {
    if control.0.format == Format::Json && control.0.shape != other.0.shape {
        return Similarity::Different;
    }
    let [control, repeat, other] = [control, repeat, other].map(list_words);
    if control.len() != repeat.len() {
        return Similarity::Unsure;
    }
    if control.len() != other.len() {
        return Similarity::Different;
    }
    let has_digit = |word: &str| word.contains(|letter: char| letter.is_ascii_digit());
    let compare_word = |((control, repeat), other): ((&&str, &&str), &&str)| {
        if control == other || control != repeat {
            Similarity::Same
        } else if !has_digit(control) || !has_digit(other) {
            Similarity::Different
        } else if control.len() > MAX_CODE_BYTES {
            Similarity::Same
        } else {
            Similarity::Unsure
        }
    };
    let words = control.iter().zip(&repeat).zip(&other);
    words.map(compare_word).max().unwrap_or(Similarity::Same)
}

fn list_words<'a>((body, query): (&'a Body, Option<&str>)) -> Vec<&'a str> {
    let query = query.map(|query| format!("?{query}"));
    let values: Box<dyn Iterator<Item = &str>> = match body.format {
        Format::Json => {
            let compared = body
                .fields
                .iter()
                .filter(|it| !is_id_key(&it.key) && !is_time(&it.value));
            Box::new(compared.map(|field| &*field.value))
        }
        _ => Box::new(body.text.lines()),
    };
    let without_query = |value: &'a str| {
        let parts = query.as_deref().and_then(|query| value.split_once(query));
        <[&str; 2]>::from(parts.unwrap_or((value, "")))
    };
    let words = values.flat_map(without_query).flat_map(split_values);
    words.take(MAX_COMPARED_WORDS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(texts: [&str; 3]) -> Similarity {
        let bodies = texts.map(|text| Body::parse(text.as_bytes(), ""));
        compare_bodies(bodies.each_ref().map(|body| (body, Some("a=1"))))
    }

    #[test]
    fn ids_and_times_do_not_count_and_codes_may() {
        let build = |code: u32, text: &str, trace: &str| {
            format!(r#"{{"code":{code},"msg":"{text}","t":"{trace}"}}"#)
        };
        let (control, repeat) = (
            build(4041, "no order", "abc"),
            build(4041, "no order", "def"),
        );
        for (other, expected) in [
            (build(4041, "no order", "xyz"), Similarity::Same),
            (build(4041, "no order?a=1", "xyz"), Similarity::Same),
            (build(4012, "no order", "xyz"), Similarity::Unsure),
            (build(4041, "too old", "xyz"), Similarity::Different),
        ] {
            assert_eq!(compare([&control, &repeat, &other]), expected, "{other}");
        }
        let times = ["none at 10:00:01", "none at 10:00:01", "none at 10:00:02"];
        assert_eq!(compare(times), Similarity::Same);
    }
}
