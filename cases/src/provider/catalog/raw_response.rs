//! Finds the HTTP/1.1 syntax in a response's raw bytes that hubspec's client accepts and Node's `fetch` rejects.

/// The size of header names and values at which Node rejects a response.
const MAX_HEAD_BYTES: usize = 16 * 1024;
const ONE_LENGTH: &str =
    "Send either one `Content-Length` with only digits, or `Transfer-Encoding` alone.";

/// A part of a response that Node rejects.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SyntaxError {
    pub actual: &'static str,
    pub fix: &'static str,
}

/// The status and the framing headers of one response head.
#[derive(Default)]
struct Head<'a> {
    status: &'a [u8],
    has_content_length: bool,
    has_transfer_encoding: bool,
    is_chunked: bool,
}

/// Checks the start of a response. `bytes` may end anywhere, and an incomplete line is not evaluated.
pub(super) fn check_syntax(mut bytes: &[u8]) -> Result<(), SyntaxError> {
    loop {
        let head = read_head(&mut bytes)?;
        match head.status {
            b"100" => {
                return reject(
                    "a 100 Continue that was not requested",
                    "Send 100 only after `Expect: 100-continue`.",
                );
            }
            [b'1', ..] => {}
            _ if head.has_content_length && head.has_transfer_encoding => {
                return reject("`Content-Length` beside `Transfer-Encoding`", ONE_LENGTH);
            }
            _ if head.is_chunked => return check_chunks(bytes),
            _ => return Ok(()),
        }
    }
}

fn read_head<'a>(bytes: &mut &'a [u8]) -> Result<Head<'a>, SyntaxError> {
    *bytes = bytes.trim_ascii_start();
    let status = read_line(bytes)?.and_then(|line| line.get(9..12));
    let (mut head, mut size) = (
        Head {
            status: status.unwrap_or_default(),
            ..Head::default()
        },
        0,
    );
    while let Some(line) = read_line(bytes)?.filter(|line| !line.is_empty()) {
        if let [b' ' | b'\t', ..] = line {
            return reject(
                "a header that is folded over several lines",
                "Send each header on one line.",
            );
        }
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let name = parts.next().unwrap_or_default();
        let value = parts.next().unwrap_or_default().trim_ascii_start();
        size += name.len() + value.len();
        if size >= MAX_HEAD_BYTES {
            return reject(
                "headers of over 16 KiB",
                "Send fewer or shorter headers, such as cookies and policies.",
            );
        }
        if name.eq_ignore_ascii_case(b"content-length") {
            if std::mem::replace(&mut head.has_content_length, true) {
                return reject("`Content-Length` twice", ONE_LENGTH);
            }
            if !value.iter().all(u8::is_ascii_digit) {
                return reject(
                    "a `Content-Length` with a list or trailing white space",
                    ONE_LENGTH,
                );
            }
        } else if name.eq_ignore_ascii_case(b"transfer-encoding") {
            head.has_transfer_encoding = true;
            head.is_chunked = value
                .trim_ascii_end()
                .to_ascii_lowercase()
                .ends_with(b"chunked");
        }
    }
    Ok(head)
}

fn check_chunks(mut bytes: &[u8]) -> Result<(), SyntaxError> {
    while let Some(line) = read_line(&mut bytes)? {
        let (digits, extensions) = line.split_at(
            line.iter()
                .take_while(|byte| byte.is_ascii_hexdigit())
                .count(),
        );
        if !is_chunk_extension_list(extensions) {
            return reject(
                "white space or a malformed extension after a chunk size",
                "End each chunk size with CRLF directly after its digits.",
            );
        }
        let size = usize::from_str_radix(&String::from_utf8_lossy(digits), 16).unwrap_or(0);
        match bytes.get(size.saturating_add(2)..) {
            Some(rest) if size > 0 => bytes = rest,
            _ => break,
        }
    }
    Ok(())
}

/// Whether `text` is empty, or is `;name[=value]` items with white space only inside quotes.
fn is_chunk_extension_list(text: &[u8]) -> bool {
    let mut unquoted = text.split(|byte| *byte == b'"').step_by(2).flatten();
    text.first().is_none_or(|first| *first == b';')
        && !text.ends_with(b";")
        && !unquoted.any(u8::is_ascii_whitespace)
}

/// Takes one line from `bytes`, without its CRLF. `None` if no whole line is left.
fn read_line<'a>(bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>, SyntaxError> {
    let Some(end) = bytes.iter().position(|byte| *byte == b'\n') else {
        return Ok(None);
    };
    let (line, rest) = bytes.split_at(end + 1);
    *bytes = rest;
    match line.strip_suffix(b"\r\n") {
        Some(line) => Ok(Some(line)),
        None => reject(
            "a line that ends in a bare LF",
            "End each line of the head with CRLF.",
        ),
    }
}

fn reject<T>(actual: &'static str, fix: &'static str) -> Result<T, SyntaxError> {
    Err(SyntaxError { actual, fix })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each expected value is the result of `fetch` on Node 26.
    #[test]
    fn syntax_that_node_rejects_is_named() {
        let with_headers = |headers: &str| format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{{\n}}");
        let with_chunks =
            |chunks: &str| format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n{chunks}");
        let valid = with_headers("Content-Length: 03");
        for (response, expected) in [
            (valid.clone(), ""),
            (format!("\n{valid}"), ""),
            (format!("HTTP/1.1 103 Early Hints\r\n\r\n{valid}"), ""),
            (format!("HTTP/1.1 100 Continue\r\n\r\n{valid}"), "a 100"),
            (valid.replace('\r', ""), "a line that ends"),
            (with_headers("X: a\r\n b"), "a header that is folded"),
            (with_headers("X:\r\n\tb"), "a header that is folded"),
            (
                with_headers("Content-Length: 3\r\ncontent-length: 3"),
                "`Content-Length` twice",
            ),
            (
                with_headers("Content-Length: 3, 3"),
                "a `Content-Length` with",
            ),
            (
                with_headers("Content-Length: 3 "),
                "a `Content-Length` with",
            ),
            (
                with_headers("Content-Length: 3\r\nTransfer-Encoding: chunked"),
                "`Content-Length` beside",
            ),
            (
                with_headers(&format!("X: {}", "a".repeat(16_400))),
                "headers of over",
            ),
            (
                with_chunks("3;a;b=\"c d\"\r\n1 \n\r\n0\r\nA: b c\r\n\r\n"),
                "",
            ),
            (with_chunks("ffff\r\ntruncated recording\n"), ""),
            (with_chunks("1 \r\na\r\n0\r\n\r\n"), "white space"),
            (with_chunks("1\r\na\r\n0\t\r\n\r\n"), "white space"),
            (with_chunks("1; a=b\r\na\r\n0\r\n\r\n"), "white space"),
            (with_chunks("1;\r\na\r\n0\r\n\r\n"), "white space"),
        ] {
            let actual = check_syntax(response.as_bytes())
                .err()
                .map_or("", |error| error.actual);
            assert!(
                actual.starts_with(expected) && actual.is_empty() == expected.is_empty(),
                "{response:.90}: {actual}"
            );
        }
    }
}
