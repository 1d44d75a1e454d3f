//! Undoes a `Content-Encoding`: gzip, deflate, br or zstd, or several of them.
//!
//! Like Node's `fetch`, it accepts a complete stream that lacks its checksum.

use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use http::{HeaderMap, header};
use ruzstd::decoding::StreamingDecoder;

use crate::Failure;

/// Node's `fetch` rejects a longer chain of codings too.
const MAX_CODINGS: usize = 5;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const ZLIB_HEADER_BYTES: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// The codings to undo, outermost first. There are none if one is unknown: the body then stays as it came.
pub(crate) fn declared(headers: &HeaderMap) -> Vec<Coding> {
    let lines = headers.get_all(header::CONTENT_ENCODING).iter();
    let names = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b','));
    let codings: Option<Vec<_>> = names.map(Coding::named).collect();
    let mut codings = codings
        .filter(|codings| codings.len() <= MAX_CODINGS)
        .unwrap_or_default();
    codings.reverse();
    codings
}

impl Coding {
    fn named(name: &[u8]) -> Option<Self> {
        match &*name.trim_ascii().to_ascii_lowercase() {
            b"gzip" | b"x-gzip" => Some(Self::Gzip),
            b"deflate" => Some(Self::Deflate),
            b"br" => Some(Self::Brotli),
            b"zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Decodes at most `limit` bytes. The failure says why they are not the whole body.
    pub fn undo(self, encoded: &[u8], limit: usize) -> (Vec<u8>, Option<Failure>) {
        let mut decoded = Vec::new();
        let failure = match self.decode(encoded, limit, &mut decoded) {
            _ if decoded.len() > limit => Some(Failure::TooLarge),
            Ok(()) => None,
            Err(error) => Some(Failure::Broken(format!(
                "the compressed body cannot be read ({error})"
            ))),
        };
        decoded.truncate(limit);
        (decoded, failure)
    }

    fn decode(self, mut encoded: &[u8], limit: usize, decoded: &mut Vec<u8>) -> io::Result<()> {
        let Some(first_byte) = encoded.first() else {
            return Ok(());
        };
        match self {
            // Members may follow one another. After the last, Node ignores one byte, such as a newline, or zeros.
            Self::Gzip => loop {
                decode_gzip_member(&mut encoded, limit, decoded)?;
                if decoded.len() > limit || matches!(encoded, [] | [_] | [0, ..]) {
                    return Ok(());
                }
            },
            Self::Zstd => loop {
                append(
                    StreamingDecoder::new(&mut encoded).map_err(io::Error::other)?,
                    limit,
                    decoded,
                )?;
                if decoded.len() > limit || !encoded.starts_with(&ZSTD_MAGIC) {
                    return Ok(());
                }
            },
            // Servers send deflate both with and without zlib's wrapper, whose first byte ends in 8.
            Self::Deflate if first_byte & 0x0f == 8 => {
                match append(ZlibDecoder::new(encoded), limit, decoded) {
                    Err(error)
                        if error.kind() == io::ErrorKind::UnexpectedEof
                            && encoded.len() > ZLIB_HEADER_BYTES =>
                    {
                        decoded.clear();
                        append(
                            DeflateDecoder::new(&encoded[ZLIB_HEADER_BYTES..]),
                            limit,
                            decoded,
                        )
                    }
                    result => result,
                }
            }
            Self::Deflate => append(DeflateDecoder::new(encoded), limit, decoded),
            Self::Brotli => {
                let decoder = brotli_decompressor::Decompressor::new(encoded, 8192);
                append(decoder, limit, decoded)
            }
        }
    }
}

/// Decodes the member at the start of `encoded`, and checks as much of its trailer as is present.
fn decode_gzip_member(encoded: &mut &[u8], limit: usize, decoded: &mut Vec<u8>) -> io::Result<()> {
    // The constructor consumes the header.
    if GzDecoder::new(&mut *encoded).header().is_none() {
        return Err(io::Error::other("invalid gzip header"));
    }
    let mut decoder = flate2::CrcReader::new(DeflateDecoder::new(&mut *encoded));
    append(&mut decoder, limit, decoded)?;
    let expected = [decoder.crc().sum(), decoder.crc().amount()]
        .map(u32::to_le_bytes)
        .concat();
    let trailer;
    (trailer, *encoded) = encoded.split_at(encoded.len().min(expected.len()));
    match expected.starts_with(trailer) {
        true => Ok(()),
        false => Err(io::Error::other("wrong gzip checksum")),
    }
}

/// Reads until `decoded` is one byte over `limit`, which shows that the body is too large.
fn append(decoder: impl Read, limit: usize, decoded: &mut Vec<u8>) -> io::Result<()> {
    let capacity = (limit - decoded.len()).saturating_add(1);
    decoder.take(capacity as u64).read_to_end(decoded).map(drop)
}
