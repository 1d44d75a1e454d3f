"""Runs hubspec's own suites against each mutant of `contract/` and `reference-hub/`."""

import argparse
import json
import os
import re
import subprocess
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from switches import Mutant
from tree import PACKAGES, ROOT, Tree, original

# Cheapest first. Where there is an adapter, only that is mutated, so no mistake agrees with itself.
SUITES = {
    "sdk": "{clean} sdk --strict -- {mutated} adapter sdk",
    "hub": "{clean} hub --strict --skip slow -- {mutated} adapter hub",
    "selftest-files": "{mutated} selftest --only lint/* --only sdk/*",
    "selftest-live": "{mutated} selftest --only provider/* --only connector/*",
    "hub-slow": "{clean} hub --strict --only slow -- {mutated} adapter hub",
}
# A mutant may loop, and allocate as it does.
LIMITS = ["prlimit", "--data=4000000000", "timeout", "--kill-after=2", "40"]
ALIVE = "alive"


def passes(suite: str, clean: str, mutated: str, variable: str) -> bool:
    words = {"{clean}": [clean], "{mutated}": ["env", variable, mutated]}
    command = [part for word in SUITES[suite].split() for part in words.get(word, [word])]
    return subprocess.run([*LIMITS, *command], capture_output=True, check=False).returncode == 0


def reach(binary: str, mutants: list[Mutant], log: Path) -> dict[str, set[Mutant]]:
    """For each suite, the mutants in the functions that it runs."""
    reached = {}
    for suite in SUITES:
        log.write_text("")
        if not passes(suite, binary, binary, f"HUBSPEC_REACHED={log}"):
            raise SystemExit(f"{suite} fails with no mutant")
        numbers = set(map(int, log.read_text().split()))
        bodies = {(it.file, it.body) for it in mutants if it.number in numbers}
        reached[suite] = {it for it in mutants if (it.file, it.body) in bodies}
    return reached


def outcomes(tree: Tree, only: str, jobs: int) -> dict[Mutant, str]:
    """The first suite that fails on each mutant that compiles, or `ALIVE`."""
    listing = subprocess.check_output(["cargo", "mutants", "--list", "--json", *PACKAGES], cwd=ROOT)
    entries = enumerate(json.loads(listing), 1)
    listed = [Mutant.listed(number, it, original(it["file"])) for number, it in entries]
    tree.reset()
    compiled = tree.switch([mutant for mutant in listed if mutant.body])
    binary = tree.build("--release")
    if not binary:
        raise SystemExit(f"the copy in {tree.folder} does not build")
    reached = reach(binary, compiled, tree.folder / "reached.log")
    killers = {}

    def judge(mutant: Mutant, mutated: str) -> None:
        suites = (suite for suite in SUITES if mutant in reached[suite] or not mutant.body)
        variable = f"HUBSPEC_MUTANT={mutant.number}"
        killer = next((it for it in suites if not passes(it, binary, mutated, variable)), ALIVE)
        killers[mutant] = killer
        print(f"{killer}\t{mutant.name}", flush=True)

    with ThreadPoolExecutor(jobs) as pool:
        chosen = [mutant for mutant in compiled if re.search(only, mutant.name)]
        list(pool.map(lambda mutant: judge(mutant, binary), chosen))
    for mutant in listed:
        if not mutant.body and re.search(only, mutant.name):
            source = original(mutant.file)
            tree.reset()
            tree.write(mutant.file, mutant.applied(source, range(len(source))).encode())
            if alone := tree.build():
                judge(mutant, alone)
    return killers


def unexcused(survivors: list[Mutant]) -> Counter[str]:
    """How many more mutants live in each place than `excused.toml` allows."""
    excused: Counter[str] = Counter()
    for places in tomllib.loads(original("mutants/excused.toml")).values():
        excused.update(places)
    return Counter(mutant.place for mutant in survivors) - excused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "target/mutants", help="build here")
    parser.add_argument("--only", default="", help="a regular expression on the mutants' names")
    parser.add_argument("--jobs", type=int, default=3 * (os.cpu_count() or 1))
    options = parser.parse_args()
    killers = outcomes(Tree(options.work.resolve()), options.only, options.jobs)
    print(", ".join(f"{killer} {count}" for killer, count in Counter(killers.values()).items()))
    if excess := unexcused([mutant for mutant, killer in killers.items() if killer == ALIVE]):
        lines = [f"{json.dumps(place)} = {count}" for place, count in excess.items()]
        raise SystemExit(
            "\n".join(["Add a case for each of these survivors, or excuse it:", *lines])
        )


if __name__ == "__main__":
    main()
