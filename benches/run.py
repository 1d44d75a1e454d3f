#!/usr/bin/env python3
"""Measures hubspec beside its peers, and prints the figures as Markdown. Needs Linux."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import ROOT, Bench
from peers import Peers
from rows import fleet, latency, limits, lint, mock, runner, scale, soak, suites
from table import put_into, render

PAGE = ROOT / "docs" / "performance.md"
ROWS = {
    "latency": latency.measure,
    "limits": limits.measure,
    "scale": scale.measure,
    "mock": mock.measure,
    "runner": runner.measure,
    "lint": lint.measure,
    "suites": suites.measure,
    "fleet": fleet.measure,
    "soak": soak.measure,
}


def main() -> None:
    caches = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(ROWS)}")
    parser.add_argument("--binary", type=Path, help="default: a `dist` build of this checkout")
    parser.add_argument("--cache", type=Path, default=caches / "hubspec-bench", help="for peers")
    parser.add_argument("--seed", type=int, default=1, help="of the generated inputs")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md too")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    binary = (args.binary or build()).resolve()
    for name in args.rows or ROWS:
        started = time.monotonic()
        peers = Peers(args.cache.resolve())
        peers.note("hubspec", [binary, "--version"])
        with tempfile.TemporaryDirectory() as work:
            section = ROWS[name](Bench(binary, peers, Path(work), args.seed))
        figures = render(section, peers.versions, args.seed)
        print(f"{figures}\n", flush=True)
        print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        if args.write:
            put_into(PAGE, name, figures)


def build() -> Path:
    subprocess.run(["cargo", "build", "--profile", "dist", "-p", "hubspec"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "dist" / "hubspec"


if __name__ == "__main__":
    main()
