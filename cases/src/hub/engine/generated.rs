//! Seeded odd texts for the generated cases.

use fastrand::Rng;

/// How many cases each generator makes.
const CASES: u64 = 6;

/// What needs encoding in a URL, and yet cannot end a path segment.
const SEGMENT: &str = "abXY09-_~ !$&'()*+,;=:@é订单🙂";
/// What a query or a JSON string must carry as well.
const TEXT: &str = "abXY09-_~. !$&'()*+,;=:@/?#%[]{}<>|^`\"\\é订单🙂\u{2028}";

/// Each generated case's name, and its own generator.
pub fn list_cases(seed: u64) -> impl Iterator<Item = (String, Rng)> {
    let mut seeds = Rng::with_seed(seed);
    (1..=CASES).map(move |number| (format!("generated-{number}"), seeds.fork()))
}

pub fn segment(rng: &mut Rng) -> String {
    drawn(rng, SEGMENT.chars().collect())
}

pub fn text(rng: &mut Rng) -> String {
    drawn(rng, TEXT.chars().collect())
}

pub fn visible_ascii(rng: &mut Rng) -> String {
    drawn(rng, ('!'..='~').collect())
}

/// The text starts and ends with a letter, so that it is never empty, a dot segment or a matter of trimming.
fn drawn(rng: &mut Rng, alphabet: Vec<char>) -> String {
    let middle: String = (0..rng.u8(4..16))
        .map(|_| alphabet[rng.usize(..alphabet.len())])
        .collect();
    format!("a{middle}z")
}
