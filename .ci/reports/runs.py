"""Runs hubspec against its mock provider and some catalogs, and writes every format of each run."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HOSTILE = (
    "</code><img src=x onerror=alert(1)><script>alert(1)</script>]]>{0}\x00\x1b[2J\u202e\uffff"
)
FORMATS = {"json": "json", "junit": "xml", "html": "html", "sarif": "sarif", "badge": "svg"}
ENVIRONMENT = {**os.environ, "HUBSPEC_SECRET": "placeholder-secret-0123456789abcdef"}
FLEET_SIZE = 30
# The acts of the providers of the fleet that fail. The others conform.
FLEET_FAULTS = 3 * ["200/200/200"] + 3 * ["cacheable/401/401"] + ["200/401/200", "404/404/404"]

Json = dict[str, Any]


@dataclass
class Run:
    """The files of one run, which differ only in their suffix."""

    stem: Path
    report: Json

    def get_path(self, kind: str) -> Path:
        return self.stem.with_suffix(f".{FORMATS[kind]}")

    @property
    def results(self) -> list[Json]:
        return [result for target in self.report["targets"] for result in target["results"]]


def write_catalogs(directory: Path) -> None:
    for name, operation, version in [("good", "order_get", 1), ("bad", HOSTILE, 2)]:
        capability = {"version": version, "enabled": True, "scope": "order.read"}
        get = {"operationId": operation, "summary": "Get", "x-agent-capability": capability}
        catalog = {"openapi": "3.1.0", "paths": {"/orders": {"get": get}}}
        (directory / f"{name} tools.json").write_text(json.dumps(catalog), encoding="utf-8")


def write_fleet(directory: Path, origin: str) -> None:
    acts = FLEET_FAULTS + (FLEET_SIZE - len(FLEET_FAULTS)) * ["200/401/401"]
    entry = '[[provider]]\nname = "shop-{0:02}.example"\nspec-url = "{1}"\nquick = true\n\n'
    urls = (f"{origin}/act/{act}/tools.json" for act in acts)
    text = "".join(entry.format(number, url) for number, url in enumerate(urls, 1))
    (directory / "hubspec.toml").write_text(text, encoding="utf-8")


def plan_runs(origin: str) -> list[tuple[str, int, list[str]]]:
    """Each run: its name, its exit code and its arguments."""
    good = ["provider", f"{origin}/.well-known/bailing/tools.json", "--subject=u_42"]
    bad = ["provider", f"{origin}/act/cacheable/200/200/tools.json", "--subject=u_42"]
    return [
        ("passing", 0, good),
        ("failing", 1, [*bad, "--write-baseline=known.json"]),
        ("baselined", 0, ["report", "failing.json", "--baseline=known.json"]),
        ("fleet", 1, ["run", "hubspec.toml"]),
        ("lint", 1, ["lint", "good tools.json", "bad tools.json"]),
        ("hub", 0, ["hub", "--only=hub.probe-table", "--skip=slow"]),
    ]


def run_hubspec(binary: str, stem: Path, arguments: list[str], code: int, kinds: list[str]) -> Run:
    """Runs `binary` in the directory of `stem`, and writes the formats `kinds` beside `stem`."""
    outputs = [f"--{kind}={stem.name}.{FORMATS[kind]}" for kind in kinds]
    command = [binary, *arguments, *outputs]
    ran = subprocess.run(
        command, cwd=stem.parent, env=ENVIRONMENT, capture_output=True, check=False
    )
    assert ran.returncode == code, ran
    return Run(stem, json.loads(stem.with_suffix(".json").read_bytes()))


def write_all(binary: str, directory: Path) -> dict[str, Run]:
    with subprocess.Popen([binary, "mock"], env=ENVIRONMENT, stdout=subprocess.PIPE) as mock:
        try:
            assert mock.stdout
            origin = json.loads(mock.stdout.readline())["url"]
            write_catalogs(directory)
            write_fleet(directory, origin)
            return {
                name: run_hubspec(binary, directory / name, arguments, code, list(FORMATS))
                for name, code, arguments in plan_runs(origin)
            }
        finally:
            mock.terminate()
