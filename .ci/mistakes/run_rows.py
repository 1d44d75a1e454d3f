"""Runs the commands of $HUBSPEC_SHARED/mistakes/README.md, and judges each by `expected.py`."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from expected import EXPECTED, Row

HERE = Path(__file__).resolve().parent
MISTAKES = Path(os.environ["HUBSPEC_SHARED"], "mistakes")


def run(command: str, reports: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        shlex.split(command),
        cwd=MISTAKES,
        env=os.environ
        | {
            "HUBSPEC": str(HERE / "hubspec"),
            "PATH": f"{HERE}{os.pathsep}{os.environ['PATH']}",
            "REAL_HUBSPEC": os.environ["HUBSPEC"],
            "REPORTS": str(reports),
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
        check=False,
    )


def judge(command: str) -> bool:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        done = run(command, Path(folder))
        reports = [json.loads(file.read_bytes()) for file in sorted(Path(folder).iterdir())]
    if command.startswith("hubspec"):
        codes = [done.returncode]
    else:
        codes = [int(code) for code in re.findall(r"=> hubspec \w+: exit (-?\d+)", done.stdout)]

    if expected := EXPECTED.get(command.split()[-1]):
        problems = expected.problems(Row(done.stdout, codes, reports))
    else:
        problems = ["expected.py does not have this row"]
    line = f"{'FAIL' if problems else 'ok':4}  {command} ({time.monotonic() - started:.0f} s)"
    print("\n      ".join([line, *problems]), flush=True)
    return not problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", default=[""], help="only commands that hold one")
    parser.add_argument("--repeat", type=int, default=1, help="how often each row runs")
    parser.add_argument("--jobs", type=int, default=8, help="how many rows run at once")
    options = parser.parse_args()

    table = (MISTAKES / "README.md").read_text("utf-8")
    commands = re.findall(r"^\| `([^`]+)` \|", table, re.MULTILINE)
    commands = [it for it in commands if any(text in it for text in options.texts)]
    if not commands:
        parser.error("no row matches")
    # The longest rows start first, and the others run meanwhile.
    commands.sort(key=lambda command: not re.search("rate-limit|forty|outage|ban", command))
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(judge, commands * options.repeat))
    print(f"mistakes: {verdicts.count(True)} passed, {verdicts.count(False)} failed")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
