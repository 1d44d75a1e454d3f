//! The ways to write a value: as it is, in hex and in base64.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::DISTINCTIVE_BYTES;

/// The shortest value whose hex and base64 are worth a search.
const ENCODED_BYTES: usize = 4;

/// How a value was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The value's own bytes.
    Plain,
    /// Text with JSON, percent or HTML escapes.
    Escaped,
    /// Hex digits, in either case.
    Hex,
    /// Standard or URL-safe base64.
    Base64,
}

/// One form of one value.
pub(crate) struct Needle {
    pub(super) bytes: Vec<u8>,
    /// The value's position in the finder's list.
    pub(super) value: usize,
    pub(super) form: Form,
    pub(super) is_distinctive: bool,
}

pub(super) fn needles(index: usize, value: &[u8]) -> impl Iterator<Item = Needle> {
    let mut forms = vec![(Form::Plain, value.to_vec())];
    if value.len() >= ENCODED_BYTES {
        forms.push((Form::Hex, hex::encode(value).into()));
        for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            forms.push((Form::Base64, engine.encode(value).into()));
            // Inside a longer text the value has one of three alignments, and its neighbours blur its edges.
            for offset in 0..3 {
                let encoded = engine.encode([&[0; 2][..offset], value].concat());
                let certain = (offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6;
                forms.push((Form::Base64, encoded[certain].into()));
            }
        }
    }
    forms.retain(|(_, bytes)| !bytes.is_empty());
    let is_distinctive = value.len() >= DISTINCTIVE_BYTES;
    forms.into_iter().map(move |(form, bytes)| Needle {
        bytes,
        value: index,
        form,
        is_distinctive,
    })
}

impl Needle {
    pub(super) fn folded(&self) -> impl Iterator<Item = u8> {
        self.bytes.iter().copied().map(fold)
    }

    /// The folded byte at `depth`.
    pub(super) fn at(&self, depth: usize) -> Option<u8> {
        self.bytes.get(depth).copied().map(fold)
    }

    /// Whether `text`, which equals the needle once both are folded, also has the right letter case.
    pub(super) fn is_spelled(&self, text: &[u8]) -> bool {
        let same = |(ours, theirs): (&u8, &u8)| ours == theirs || !ours.is_ascii_alphabetic();
        self.form == Form::Hex || self.bytes.iter().zip(text).all(same)
    }
}

/// Makes bytes alike that change in transit: the two letter cases, and a space and the `+` that stands for it.
pub(super) fn fold(byte: u8) -> u8 {
    if byte == b'+' {
        b' '
    } else {
        byte.to_ascii_lowercase()
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain text",
            Self::Escaped => "escaped text",
            Self::Hex => "hex",
            Self::Base64 => "base64",
        })
    }
}
