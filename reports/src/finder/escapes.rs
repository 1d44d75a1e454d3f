//! Looks under backslash, percent and HTML escapes, and across the line breaks of base64.
//!
//! Every encoder escapes its own choice of characters, so the text is decoded in place of guessing that choice.

use std::ops::Range;

/// How many escapings on top of each other are undone, as for JSON that is quoted in JSON.
const LAYERS: usize = 2;
/// Encoders break base64 into lines of 60, 64 or 76 characters.
const WRAPPED_LINE_BYTES: usize = 60;
/// The longest character reference that is read, as in `&#x0010ffff;`.
const MAX_REFERENCE_BYTES: usize = 12;
/// The most bytes that an escape takes for each byte that it means, as in `\u0026`.
pub(super) const MAX_GROWTH: usize = 6;

/// The HTML names of U+00A0 to U+00FF, which PHP's `htmlentities` writes for accented letters.
const LATIN_1_ENTITIES: &str = "\
    nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute \
    micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig \
    Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash \
    Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute \
    ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc \
    uuml yacute thorn yuml";

/// Reads the escape at the start of a text. It gives the bytes meant, and the escape's length.
type Unescape = fn(&[u8]) -> Option<(Vec<u8>, usize)>;
/// Is given a text, and how it was decoded, unless it is the original.
type Visitor<'a> = &'a mut dyn FnMut(&[u8], Option<&Decoding>);

/// Leads from a position in a decoded text back to the original.
pub(crate) struct Decoding<'a> {
    /// Each escape: what it became, and where it stood.
    escapes: Vec<(Range<usize>, Range<usize>)>,
    outer: Option<&'a Decoding<'a>>,
}

/// The spans of `text` in which `find` finds something, as they stand or once decoded.
pub(crate) fn search(text: &[u8], find: &dyn Fn(&[u8]) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    visit(text, &mut |decoded, decoding| {
        let origin = |at| decoding.map_or(at, |decoding| decoding.origin(at));
        let spans = find(decoded).into_iter();
        found.extend(spans.map(|span| origin(span.start)..origin(span.end)));
    });
    found
}

/// Shows `visitor` the text as it stands, and then each decoding of it.
pub(super) fn visit(text: &[u8], visitor: Visitor) {
    visit_layers(text, None, LAYERS, visitor);
}

fn visit_layers(text: &[u8], outer: Option<&Decoding>, layers: usize, visitor: Visitor) {
    visitor(text, outer);
    if layers == 0 {
        return;
    }
    for (lead, unescape) in [
        (b'\\', backslash as Unescape),
        (b'%', percent),
        (b'&', reference),
        (b'\n', line_break),
        (b'\r', line_break),
    ] {
        let (mut decoded, mut escapes, mut done) = (Vec::new(), Vec::new(), 0);
        for at in memchr::memchr_iter(lead, text) {
            if at >= done
                && (!lead.is_ascii_whitespace() || ends_in_base64(&text[..at]))
                && let Some((meant, length)) = unescape(&text[at..])
            {
                decoded.extend_from_slice(&text[done..at]);
                done = at + length;
                escapes.push((decoded.len()..decoded.len() + meant.len(), at..done));
                decoded.extend(meant);
            }
        }
        if !escapes.is_empty() {
            decoded.extend_from_slice(&text[done..]);
            let decoding = Decoding { escapes, outer };
            visit_layers(&decoded, Some(&decoding), layers - 1, visitor);
        }
    }
}

impl Decoding<'_> {
    fn origin(&self, at: usize) -> usize {
        let begun = self.escapes.partition_point(|(meant, _)| meant.start <= at);
        let at = match self.escapes[..begun].last() {
            Some((meant, escape)) if at < meant.end => escape.start,
            Some((meant, escape)) => escape.end + (at - meant.end),
            None => at,
        };
        self.outer.map_or(at, |outer| outer.origin(at))
    }
}

fn backslash(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let unit =
        |at: usize| u16::try_from(number(text.get(at..at + 6)?.strip_prefix(b"\\u")?, 16)?).ok();
    match *text.get(1)? {
        b'u' => {
            let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6)))
                .next()?
                .ok()?;
            Some((utf8(character), 6 * character.len_utf16()))
        }
        b'x' => Some((hex::decode(text.get(2..4)?).ok()?, 4)),
        b'n' => Some((vec![b'\n'], 2)),
        b'r' => Some((vec![b'\r'], 2)),
        b't' => Some((vec![b'\t'], 2)),
        b'b' => Some((vec![0x08], 2)),
        b'f' => Some((vec![0x0c], 2)),
        other => other.is_ascii_punctuation().then(|| (vec![other], 2)),
    }
}

fn line_break(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    Some((Vec::new(), if text.starts_with(b"\r\n") { 2 } else { 1 }))
}

fn ends_in_base64(text: &[u8]) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let line = text.last_chunk::<WRAPPED_LINE_BYTES>();
    line.is_some_and(|line| line.iter().all(is_base64))
}

fn percent(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    Some((hex::decode(text.get(1..3)?).ok()?, 3))
}

fn reference(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let end = text
        .iter()
        .take(MAX_REFERENCE_BYTES)
        .position(|&byte| byte == b';')?;
    let character = match &text[1..end] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        name => {
            let mut entities = LATIN_1_ENTITIES.split(' ').zip('\u{a0}'..);
            entities.find(|(entity, _)| entity.as_bytes() == name)?.1
        }
    };
    Some((utf8(character), end + 1))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn utf8(character: char) -> Vec<u8> {
    character.to_string().into_bytes()
}
