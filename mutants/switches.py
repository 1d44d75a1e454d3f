"""Writes the mutants of `cargo mutants` into one source tree, each behind a switch.

A function's body is repeated once for each of its mutants, and `HUBSPEC_MUTANT` picks the copy
when the program starts. So one build serves them all.
"""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

SWITCH = """
/// The mutant to be. Each function that runs is written down once, under its first mutant.
fn mutant(function: usize, reached: &'static std::sync::Once) -> usize {
    use std::io::Write;
    reached.call_once(|| {
        if let Some(path) = std::env::var_os("HUBSPEC_REACHED") {
            let mut log = std::fs::File::options().append(true).create(true).open(path).unwrap();
            log.write_all(format!("{function}\\n").as_bytes()).unwrap();
        }
    });
    static CHOSEN: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        std::env::var("HUBSPEC_MUTANT").map_or(0, |number| number.parse().unwrap())
    });
    *CHOSEN
}
"""
# rustfmt ends a line with the brace that opens a body.
SIGNATURE = re.compile(r"^[^/\n]*?(const )?\bfn \w.*?(?=\{$)", re.MULTILINE | re.DOTALL)
ARM = re.compile(r"/\*mutant (\d+)\*/")


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    #: The file and the function, which outlive edits that move a line.
    place: str
    span: range
    replacement: str
    #: The body that holds it. None in a constant, which no switch can change.
    body: range | None
    returns_iterator: bool

    @staticmethod
    def listed(number: int, entry: dict[str, Any], source: str) -> "Mutant":
        """Reads an entry of `cargo mutants --list --json`."""
        span, function = offsets(entry["span"], source), entry["function"]
        return Mutant(
            number,
            entry["name"],
            entry["file"],
            f"{entry['file']} {function['function_name'] if function else 'constants'}",
            span,
            entry["replacement"],
            body_of(offsets(function["span"], source), source) if function else None,
            bool(function) and "impl" in function["return_type"],
        )

    def applied(self, source: str, part: range) -> str:
        before, after = source[part.start : self.span.start], source[self.span.stop : part.stop]
        return before + self.replacement + after


def offsets(span: dict[str, dict[str, int]], source: str) -> range:
    starts = [0, *(match.end() for match in re.finditer("\n", source))]
    start, end = (starts[span[at]["line"] - 1] + span[at]["column"] - 1 for at in ("start", "end"))
    return range(start, end)


def body_of(function: range, source: str) -> range | None:
    signature = SIGNATURE.search(source, source.rfind("\n", 0, function.start) + 1)
    return None if not signature or signature[1] else range(signature.end(), function.stop)


def switched(source: str, mutants: Iterable[Mutant]) -> str:
    """One file, with a switch in each function that has mutants."""
    bodies = [(mutant.body, mutant) for mutant in mutants if mutant.body]
    bodies.sort(key=lambda pair: -pair[0].start)
    for body, pairs in itertools.groupby(bodies, key=lambda pair: pair[0]):
        own = [mutant for _, mutant in pairs]
        # Each copy of a closure has its own type, and the arms of a `match` must share one.
        end = ".collect::<Vec<_>>().into_iter()" if own[0].returns_iterator else ""
        arms = "".join(
            f"\n/*mutant {it.number}*/ {it.number} => ({it.applied(source, body)}){end},"
            for it in own
        )
        source = (
            f"{source[: body.start]}{{ static REACHED: std::sync::Once = std::sync::Once::new();"
            f"match crate::mutant({own[0].number}, &REACHED) {{"
            f"\n/*mutant 0*/ 0 => ({source[body.start : body.stop]}){end},{arms}"
            f"\n/*mutant 0*/ _ => ({source[body.start : body.stop]}){end},"
            f"}} }}{source[body.stop :]}"
        )
    return source


def mutant_at(switched_source: str, line: int) -> int:
    """The mutant whose copy holds this line, or 0."""
    return int([0, *ARM.findall("\n".join(switched_source.split("\n")[:line]))][-1])
