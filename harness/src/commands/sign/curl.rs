//! Writes a request as a shell command that sends exactly its bytes.

use anyhow::{Result, ensure};
use url::Url;

/// A longer body goes through a pipe: Linux takes no argument over 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 64 * 1024;

pub(super) struct Request {
    pub method: String,
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// One line, with no character that a terminal would act on or change when it is pasted.
    pub(super) fn command(&self) -> Result<String> {
        let mut arguments: Vec<String> = [
            "curl",
            "-sS",
            "--globoff",
            "--path-as-is",
            "-X",
            &self.method,
            self.url.as_str(),
        ]
        .map(Into::into)
        .into();
        for (name, value) in &self.headers {
            ensure!(
                !value.is_empty() && value.trim() == value && !value.contains(char::is_control),
                "{name} cannot be empty, start or end with a space, or hold a control character"
            );
            arguments.extend(["-H".into(), format!("{name}: {value}")]);
        }
        let mut pipe = String::new();
        if !self.body.is_empty() {
            arguments.extend(["-H".into(), "content-type: application/json".into()]);
            match str::from_utf8(&self.body) {
                Ok(text)
                    if text.len() <= MAX_ARGUMENT_BYTES && !text.contains(char::is_control) =>
                {
                    arguments.extend(["--data-raw".into(), text.into()]);
                }
                _ => {
                    pipe = format!("printf %b '{}' | ", escaped(&self.body));
                    arguments.extend(["--data-binary".into(), "@-".into()]);
                }
            }
        }
        Ok(pipe + &shlex::try_join(arguments.iter().map(String::as_str))?)
    }
}

/// Any bytes as an argument of `printf %b`, to stand between single quotes.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte {
            b'\n' => text.push_str("\\n"),
            b' '..=b'~' if !matches!(byte, b'\'' | b'\\') => text.push(byte.into()),
            _ => text.push_str(&format!("\\0{byte:03o}")),
        }
    }
    text
}
