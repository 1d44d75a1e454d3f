//! Indented JSON that is safe to print on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

use crate::Report;
use crate::escape::is_active;

/// A report with more results than this has each on one line. Indentation would be a third of its size.
const INDENTED_RESULTS: usize = 2000;
/// How many arrays and objects hold a result: the report, its targets, one target and its results.
const RESULT_DEPTH: usize = 4;

pub(crate) fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let is_large = report.results().nth(INDENTED_RESULTS).is_some();
    write_to_depth(
        report,
        if is_large { RESULT_DEPTH } else { usize::MAX },
        out,
    )
}

pub(crate) fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    write_to_depth(value, usize::MAX, out)
}

fn write_to_depth(value: &impl Serialize, indented: usize, out: &mut dyn Write) -> io::Result<()> {
    let layout = Layout {
        indented,
        depth: 0,
        has_value: false,
    };
    value.serialize(&mut Serializer::with_formatter(&mut *out, layout))?;
    writeln!(out)
}

struct Layout {
    /// Arrays and objects that lie deeper than this stay on one line.
    indented: usize,
    depth: usize,
    has_value: bool,
}

impl Layout {
    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        (self.depth, self.has_value) = (self.depth + 1, false);
        out.write_all(bracket)
    }

    fn item(&mut self, out: &mut (impl Write + ?Sized), first: bool) -> io::Result<()> {
        CompactFormatter.begin_array_value(out, first)?;
        self.new_line(out, self.depth)
    }

    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        if self.has_value {
            self.new_line(out, self.depth - 1)?;
        }
        self.depth -= 1;
        out.write_all(bracket)
    }

    fn new_line(&self, out: &mut (impl Write + ?Sized), indents: usize) -> io::Result<()> {
        if self.depth > self.indented {
            return Ok(());
        }
        out.write_all(b"\n")?;
        (0..indents).try_for_each(|_| out.write_all(b"  "))
    }
}

impl Formatter for Layout {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn end_array_value<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.has_value = true;
        Ok(())
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(if self.depth > self.indented {
            b":"
        } else {
            b": "
        })
    }

    fn end_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.end_array_value(out)
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }

    /// Escapes the active characters that JSON allows in a string.
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.chars()
            .try_for_each(|character| match is_active(character) {
                true => write!(out, "\\u{:04x}", u32::from(character)),
                false => write!(out, "{character}"),
            })
    }
}
