"""Reads the manual's pages: their code blocks, commands, headings and links."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Page:
    name: str
    text: str

    @staticmethod
    def read(name: str) -> "Page":
        return Page(name, (ROOT / name).read_text(encoding="utf-8"))

    def blocks(self, language: str) -> list[str]:
        return [body for label, body in FENCE.findall(self.text) if label == language]

    def commands(self) -> list[str]:
        """Each command of the `sh` and `console` blocks, in order, with its continuation lines.

        A `toml step` block is appended to hubspec.toml, which runs before the next promised output.
        """
        found: list[str] = []
        for label, body in FENCE.findall(self.text):
            lines = re.split(r"(?<!\\)\n", body.strip())
            if label == "sh":
                found += [line for line in lines if line]
            elif label == "console":
                found += [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
            elif label == "toml step":
                found.append(f"printf %s {shlex.quote(body)} >> hubspec.toml")
            elif label == "text printed" and found and found[-1].startswith("printf %s "):
                found.append("hubspec run")
        return found

    def promised_output(self) -> list[str]:
        """The `text printed` blocks, and what follows each command in a `console` block."""
        replies = [
            reply
            for body in self.blocks("console")
            for reply in re.split(r"^\$ .*\n", body, flags=re.MULTILINE)
        ]
        return [text for text in self.blocks("text printed") + replies if text]

    def anchors(self) -> set[str]:
        """The anchors that GitHub gives the headings. It numbers a heading that repeats."""
        anchors: set[str] = set()
        for heading in re.findall(r"^#+ (.*)", FENCE.sub("", self.text), re.MULTILINE):
            anchor = first = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            repeats = 0
            while anchor in anchors:
                repeats += 1
                anchor = f"{first}-{repeats}"
            anchors.add(anchor)
        return anchors

    def links(self) -> list[tuple[Path, str]]:
        """The file and the anchor of each relative link."""
        prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", self.text))
        here = ROOT / self.name
        targets = [link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose)]
        return [((here.parent / to).resolve() if to else here, anchor) for to, _, anchor in targets]


def manual() -> list[Page]:
    paths = [*ROOT.glob("*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("docs/**/*.md")]
    return [Page.read(str(path.relative_to(ROOT))) for path in sorted(paths)]
