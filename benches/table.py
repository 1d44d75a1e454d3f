"""Goals and figures, and their Markdown."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Goal:
    what: str
    goal: str
    measured: str
    met: bool


@dataclass(frozen=True)
class Section:
    title: str
    columns: list[str]
    figures: list[list[str]]
    goals: list[Goal]


def at_least(what: str, limit: float, value: float, unit: str) -> Goal:
    return Goal(what, f"at least {limit:g}{unit}", f"{number(value)}{unit}", value >= limit)


def at_most(what: str, limit: float, value: float, unit: str) -> Goal:
    return Goal(what, f"at most {limit:g}{unit}", f"{number(value)}{unit}", value <= limit)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def milliseconds(seconds: float) -> str:
    return f"{number(seconds * 1000)} ms"


def seconds(value: float) -> str:
    return f"{number(value)} s"


def render(section: Section, versions: dict[str, str], seed: int) -> str:
    goals = [[it.what, it.goal, it.measured, "yes" if it.met else "**no**"] for it in section.goals]
    programs = ", ".join(f"{name} {version}" for name, version in versions.items())
    parts = [
        f"{section.title}.",
        table(section.columns, section.figures),
        table(["What", "Goal", "Measured", "Met"], goals),
        f"Measured on {hardware()}, with seed {seed} and {programs}.",
    ]
    return "\n\n".join(parts)


def put_into(page: Path, row: str, figures: str) -> None:
    """Replaces what stands between the row's two marks in the page."""
    before, start, rest = page.read_text("utf-8").partition(f"<!-- {row} -->\n")
    _, end, after = rest.partition(f"<!-- /{row} -->\n")
    if not end:
        raise RuntimeError(f"{page} has no marks for the row {row}")
    page.write_text(f"{before}{start}\n{figures}\n\n{end}{after}", "utf-8")


def table(columns: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows])


def hardware() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{os.cpu_count()} cores of {models[0] if models else platform.machine()}, "
        f"{memory:.0f} GiB, Linux {platform.release().partition('-')[0]}, "
        f"load average {os.getloadavg()[0]:.1f}"
    )
