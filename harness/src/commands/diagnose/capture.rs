//! Reads an HTTP request as people capture it: raw, or as the output of `curl -v`.

use url::Position;

pub const MAX_HEADERS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capture {
    pub method: String,
    /// Path and query.
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    /// What the body may have been before an editor changed its line endings, likeliest first.
    pub bodies: Result<Vec<Vec<u8>>, BodyProblem>,
    /// The `Date` header of the response, where the capture has that too.
    pub responded: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "it does not start with a request line such as `GET /path HTTP/1.1`, and is not the output of curl -v"
    )]
    NoRequest,
    #[error("its lines end in CR alone; save it with LF or CRLF")]
    BareCarriageReturns,
    #[error("header {0} is not `Name: value`; an empty line must come before the body")]
    Header(usize),
    #[error("it has over {MAX_HEADERS} headers")]
    TooManyHeaders,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BodyProblem {
    #[error("curl -v does not show the request's body")]
    NotShown,
    #[error("the body has {found} bytes, but Content-Length says {declared:?}")]
    Length { declared: String, found: usize },
    #[error("the chunked body is cut short or malformed")]
    Chunks,
}

pub fn parse(text: &str) -> Result<Capture, Unreadable> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if text.contains('\r') && !text.contains('\n') {
        return Err(Unreadable::BareCarriageReturns);
    }
    let raw = text.lines().next().and_then(request_line).is_some();
    let (head, rest) = if raw {
        split_head(text)
    } else {
        curl_head(text)
    };
    let (method, target) = head
        .first()
        .and_then(|line| request_line(line))
        .ok_or(Unreadable::NoRequest)?;
    if head.len() - 1 > MAX_HEADERS {
        return Err(Unreadable::TooManyHeaders);
    }
    let headers = head
        .iter()
        .enumerate()
        .skip(1)
        .map(|(at, line)| header(line).ok_or(Unreadable::Header(at)));
    let response = rest
        .lines()
        .skip_while(|line| !line.trim_start_matches("< ").starts_with("HTTP/"));
    let responded = response
        .filter_map(|line| header(line.trim_start_matches("< ")))
        .find(|(name, _)| name == "date");
    let mut capture = Capture {
        method,
        target,
        headers: headers.collect::<Result<_, _>>()?,
        bodies: Err(BodyProblem::NotShown),
        responded: responded.map(|(_, date)| date),
    };
    capture.bodies = if raw {
        capture.bodies_in(rest)
    } else {
        capture.bodies_in_curl(rest)
    };
    Ok(capture)
}

impl Capture {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(found, _)| found == name)
            .map(|(_, value)| value.as_str())
    }

    fn bodies_in(&self, rest: &str) -> Result<Vec<Vec<u8>>, BodyProblem> {
        let unix = rest.replace("\r\n", "\n");
        let texts = [
            rest.to_owned(),
            unix.clone(),
            unix.replace('\n', "\r\n"),
            format!("{unix}\n"),
        ];
        let texts = texts.iter().map(String::as_bytes);
        let chunked = self
            .header("transfer-encoding")
            .is_some_and(|coding| coding.eq_ignore_ascii_case("chunked"));
        let (bodies, problem): (Vec<_>, _) = match self.header("content-length") {
            _ if chunked => (texts.filter_map(dechunked).collect(), BodyProblem::Chunks),
            Some(declared) => (
                texts
                    .filter_map(|text| read_body_of_length(text, declared.parse().ok()?))
                    .collect(),
                BodyProblem::Length {
                    declared: declared.to_owned(),
                    found: rest.trim_end().len(),
                },
            ),
            None if rest.trim_start().starts_with("HTTP/") => return Ok(vec![Vec::new()]),
            None => {
                return Ok(texts
                    .flat_map(|text| [text.trim_ascii_end().to_vec(), text.to_vec()])
                    .collect());
            }
        };
        if bodies.is_empty() {
            Err(problem)
        } else {
            Ok(bodies)
        }
    }

    /// curl prints no request body, but people paste theirs under the headers.
    fn bodies_in_curl(&self, rest: &str) -> Result<Vec<Vec<u8>>, BodyProblem> {
        let length = self
            .header("content-length")
            .map_or(Ok(0), str::parse::<usize>);
        let next = rest.lines().next().unwrap_or_default();
        let pasted = Some(next).filter(|line| {
            !["* ", "< ", "{ [", "} ["]
                .iter()
                .any(|mark| line.starts_with(mark))
        });
        match (length, pasted) {
            (Ok(0), _) if self.header("transfer-encoding").is_none() => Ok(vec![Vec::new()]),
            (Ok(length @ 1..), Some(line)) if line.len() == length => Ok(vec![line.into()]),
            _ => Err(BodyProblem::NotShown),
        }
    }
}

/// The lines before the first blank one, and the text after it.
fn split_head(text: &str) -> (Vec<&str>, &str) {
    let head: Vec<_> = text
        .split_inclusive('\n')
        .take_while(|line| !line.trim().is_empty())
        .collect();
    let rest = &text[head.iter().map(|line| line.len()).sum()..];
    (head, rest.split_once('\n').map_or("", |(_, body)| body))
}

/// The first request in curl's output that is not to a proxy, and the text after it.
fn curl_head(text: &str) -> (Vec<&str>, &str) {
    let (mut head, mut read) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        read += line.len();
        // The progress meter ends its line with no line feed, so curl's next line may follow it.
        let sent = match head.is_empty() {
            true => line
                .split_once("> ")
                .map(|(_, sent)| sent)
                .filter(|sent| request_line(sent).is_some()),
            false => line.trim_start().strip_prefix('>'),
        };
        match sent.map(str::trim) {
            Some("") => break,
            Some(sent) => head.push(sent),
            None => {}
        }
    }
    (head, &text[read..])
}

/// The method, and the path with its query. A `CONNECT` has no path, and so is no request here.
fn request_line(line: &str) -> Option<(String, String)> {
    let (method, rest) = line.trim().split_once(' ')?;
    let target = rest
        .rsplit_once(" HTTP/")
        .map_or(rest, |(target, _)| target)
        .trim();
    let target = match target.starts_with('/') {
        true => target.to_owned(),
        false => url::Url::parse(target).ok().filter(url::Url::has_host)?
            [Position::BeforePath..Position::AfterQuery]
            .to_owned(),
    };
    method
        .bytes()
        .all(|byte| byte.is_ascii_uppercase())
        .then(|| (method.to_owned(), target))
}

fn header(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once(':')?;
    let name = http::HeaderName::try_from(name.trim()).ok()?;
    Some((name.to_string(), value.trim().to_owned()))
}

/// The first `length` bytes, if only blank lines or the response follow them.
fn read_body_of_length(text: &[u8], length: usize) -> Option<Vec<u8>> {
    let (body, after) = text.split_at_checked(length)?;
    let after = after.trim_ascii_start();
    (after.is_empty() || after.starts_with(b"HTTP/")).then(|| body.to_vec())
}

fn dechunked(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let (line, rest) = text.split_at(memchr::memchr(b'\n', text)? + 1);
        let digits = str::from_utf8(line).ok()?.split(';').next()?.trim();
        let (chunk, rest) = rest.split_at_checked(usize::from_str_radix(digits, 16).ok()?)?;
        if chunk.is_empty() {
            return Some(body);
        }
        body.extend_from_slice(chunk);
        text = rest
            .strip_prefix(b"\r\n")
            .or_else(|| rest.strip_prefix(b"\n"))?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_end_in_cr_are_not_taken_for_one() {
        assert_eq!(
            parse("GET / HTTP/1.1\ra: b\r"),
            Err(Unreadable::BareCarriageReturns)
        );
    }

    #[test]
    fn headers_are_limited() {
        let with = |count| parse(&format!("GET / HTTP/1.1\n{}", "a: b\n".repeat(count)));
        assert_eq!(with(MAX_HEADERS).unwrap().headers.len(), MAX_HEADERS);
        assert_eq!(with(MAX_HEADERS + 1), Err(Unreadable::TooManyHeaders));
    }

    #[test]
    fn a_body_that_cannot_be_known_is_not_guessed() {
        let length = |found| BodyProblem::Length {
            declared: "9".into(),
            found,
        };
        for (text, problem) in [
            ("POST / HTTP/1.1\ncontent-length: 9\n\n{}\n", length(2)),
            (
                "POST / HTTP/1.1\ncontent-length: 9\n\n{\n  \"a\": 100\n}\n",
                length(14),
            ),
            (
                "POST / HTTP/1.1\ntransfer-encoding: chunked\n\nffffffffffffffff\n{}",
                BodyProblem::Chunks,
            ),
            (
                "> POST / HTTP/2\n> content-length: 17\n> \n} [17 bytes data]\n",
                BodyProblem::NotShown,
            ),
        ] {
            assert_eq!(parse(text).unwrap().bodies, Err(problem), "{text}");
        }
    }
}
