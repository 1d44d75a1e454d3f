//! The framing of the protocol: one JSON value on each line.

use std::io;

use memchr::memmem;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

/// The longest line that either end reads, without its line feed.
pub const MAX_LINE_BYTES: usize = 32 * 1024 * 1024;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The characters that JSON allows in a string, and that some line readers treat as line terminators. The others are
/// control characters, which JSON always escapes.
const UNICODE_LINE_TERMINATORS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

pub(super) struct Lines<R>(BufReader<R>);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Line {
    Whole(Vec<u8>),
    /// The stream ended before the line did.
    Unended(Vec<u8>),
    TooLong,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(stream: R) -> Self {
        Self(BufReader::with_capacity(64 * 1024, stream))
    }

    /// The next line that is not blank, or `None` once the stream has ended or failed.
    pub(super) async fn next(&mut self) -> Option<Line> {
        loop {
            let mut line = Vec::new();
            let mut bounded = (&mut self.0).take(MAX_LINE_BYTES as u64 + 1);
            bounded
                .read_until(b'\n', &mut line)
                .await
                .ok()
                .filter(|count| *count > 0)?;
            let ended = line.ends_with(b"\n");
            if !ended && line.len() > MAX_LINE_BYTES {
                return Some(Line::TooLong);
            }
            if line.starts_with(BOM) {
                line.drain(..BOM.len());
            }
            if !line.trim_ascii().is_empty() {
                return Some(if ended {
                    Line::Whole(line)
                } else {
                    Line::Unended(line)
                });
            }
        }
    }
}

pub(super) async fn write(
    stream: &mut (impl AsyncWrite + Unpin),
    message: &Value,
) -> io::Result<()> {
    let mut line = serde_json::to_string(message)?;
    for terminator in UNICODE_LINE_TERMINATORS {
        if memmem::find(line.as_bytes(), terminator.to_string().as_bytes()).is_some() {
            line = line.replace(terminator, &format!("\\u{:04x}", u32::from(terminator)));
        }
    }
    line.push('\n');
    stream.write_all(line.as_bytes()).await?;
    stream.flush().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn blank_lines_and_a_byte_order_mark_are_dropped() {
        let mut lines = Lines::new("\u{feff}\r\n\u{feff}1\r\n \n2".as_bytes());
        assert_eq!(lines.next().await, Some(Line::Whole(b"1\r\n".into())));
        assert_eq!(lines.next().await, Some(Line::Unended(b"2".into())));
        assert_eq!(lines.next().await, None);
    }

    #[tokio::test]
    async fn line_terminators_in_a_string_are_escaped_on_output_and_kept_on_input() {
        let mut output = Vec::new();
        let message = "\n\r\u{b}\u{c}\u{1c}\u{1d}\u{1e}\u{85}\\\u{2028}\u{2029}é".into();
        write(&mut output, &message).await.unwrap();
        let expected = r#""\n\r\u000b\f\u001c\u001d\u001e\u0085\\\u2028\u2029é""#;
        assert_eq!(String::from_utf8(output).unwrap(), format!("{expected}\n"));

        let input = "\"\u{85}\u{2028}\u{2029}\"\n".as_bytes();
        let line = Lines::new(input).next().await;
        assert_eq!(line, Some(Line::Whole(input.into())));
    }

    #[tokio::test]
    async fn a_line_may_be_as_long_as_the_limit_and_no_longer() {
        for (length, fits) in [(MAX_LINE_BYTES, true), (MAX_LINE_BYTES + 1, false)] {
            let stream = [vec![b'x'; length], vec![b'\n']].concat();
            assert_eq!(
                Lines::new(&stream[..]).next().await != Some(Line::TooLong),
                fits
            );
        }
    }
}
