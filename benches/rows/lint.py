"""hubspec runs all its lint rules. Each peer runs one: that declarations fit a schema."""

import json
import math
import shutil
from itertools import product

from bench import Bench
from inputs import catalog_of_size
from peers import SOURCES
from processes import Command, run_often, run_once
from table import Section, at_least, at_most, milliseconds

LARGEST = 5 * 1024 * 1024
SIZES = {"70 KB": 70_000, "512 KiB": LARGEST // 10, "5 MiB": LARGEST}
COMPARED = ["70 KB", "5 MiB"]
ROUNDS = 3
LEADS = {"Spectral": 20, "Redocly": 20, "Node with Ajv": 4}


def measure(bench: Bench) -> Section:
    linters = commands(bench)
    texts = {name: catalog_of_size(bench.seed, size) for name, size in SIZES.items()}
    files = {name: bench.write(f"lint-{SIZES[name]}.json", text) for name, text in texts.items()}
    faulty = bench.write("faulty.json", texts["70 KB"].replace('"low"', '"critical"', 1))
    for command in linters.values():
        run_once([*command, faulty], exit_code=1)
    # A shared machine has slow spells that outlast all the runs of a quick command.
    cpu = {name: dict.fromkeys(files, math.inf) for name in linters}
    for _, (size, file), (name, command) in product(range(ROUNDS), files.items(), linters.items()):
        cpu[name][size] = min(cpu[name][size], run_often([*command, file]).cpu)
    ours = cpu["hubspec"]
    goals = [
        at_least(f"`lint` of {size}, against {name}", lead, cpu[name][size] / ours[size], "x")
        for name, lead in LEADS.items()
        for size in COMPARED
    ]
    growth = at_most("`lint` of ten times the input", 12, ours["5 MiB"] / ours["512 KiB"], "x")
    return Section(
        "Lint: CPU time",
        ["Linter", *SIZES],
        [[name, *map(milliseconds, times.values())] for name, times in cpu.items()],
        [*goals, growth],
    )


def commands(bench: Bench) -> dict[str, Command]:
    peers, schema = bench.peers, SOURCES / "declaration.schema.json"
    spectral_rule = {
        "given": "$.paths[*][*].x-agent-capability",
        "severity": "error",
        "then": {
            "function": "schema",
            "functionOptions": {"schema": json.loads(schema.read_text())},
        },
    }
    ruleset = bench.write("spectral.json", {"rules": {"declaration": spectral_rule}})
    # These two import Ajv, so they have to be beside its package.
    peers.npm("ajv")
    for name in ["ajv-lint.mjs", "redocly-plugin.mjs", "declaration.mjs", schema.name]:
        shutil.copy(SOURCES / name, peers.npm_folder)
    plugins = [str(peers.npm_folder / "redocly-plugin.mjs")]
    config = bench.write(
        "redocly.yaml", {"plugins": plugins, "rules": {"acc/declaration": "error"}}
    )
    return {
        "hubspec": [bench.hubspec, "lint"],
        "Spectral": [
            *peers.npm_command("@stoplight/spectral-cli", "spectral"),
            "lint",
            "-r",
            ruleset,
        ],
        "Redocly": [*peers.npm_command("@redocly/cli", "redocly"), "lint", f"--config={config}"],
        "Node with Ajv": [peers.node, peers.npm_folder / "ajv-lint.mjs"],
    }
