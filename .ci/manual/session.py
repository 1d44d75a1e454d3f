"""Runs one page's commands in one shell, as a reader would in a fresh copy of the repository."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import tomllib
from pathlib import Path

from pages import ROOT, Page

HERE = Path(__file__).resolve().parent
SETTINGS = tomllib.loads((HERE / "commands.toml").read_text(encoding="utf-8"))
PORTS = (8080, 8081)
PAGE_TIMEOUT_SECONDS = 600

SHELL_FUNCTIONS = """
set -o pipefail
expect() {
    [[ $1 == "$2" ]] || { echo "Exit code $1, and not $2, from: $3"; exit 1; }
}
save_catalog() {
    (cd examples && python3 -c 'import json, provider; print(json.dumps(provider.CATALOG))') > "$1"
}
wait_for_server() {
    curl -so /dev/null --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:8080/
}
"""


def find_skip_reason(page: Page, command: str, slow: bool) -> str | None:
    for row in SETTINGS["never"] + ([] if slow else SETTINGS["slow"]):
        if row.get("page", page.name) == page.name and re.search(row["command"], command):
            return str(row["why"])
    return None


def uses_a_port(page: Page) -> bool:
    text = "\n".join([get_setup(page), *page.commands()])
    return any(str(port) in text for port in PORTS)


def list_busy_ports() -> list[int]:
    busy = []
    for port in PORTS:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            busy.append(port)
    return busy


def get_setup(page: Page) -> str:
    return str(SETTINGS["set-up"].get(page.name, ""))


def build_step(command: str) -> str:
    if any(re.search(pattern, command) for pattern in SETTINGS["servers"]):
        command += " &\nwait_for_server"
    fails = any(re.search(pattern, command) for pattern in SETTINGS["failing"])
    return f"{command}\nexpect $? {int(fails)} {shlex.quote(command)}"


def run_page(page: Page, commands: list[str], binary: Path) -> list[str]:
    """Gives the problems: a wrong exit code, or promised output that was not printed."""
    script = "\n".join([SHELL_FUNCTIONS, get_setup(page), *map(build_step, commands)])
    code, output = run_in_a_copy(script, binary)
    if code != 0:
        return [f"{page.name}: a command failed. The output ends with:\n{output[-3000:]}"]
    missing = [text for text in page.promised_output() if text not in output]
    return [f"{page.name}: no command printed this:\n{text}" for text in missing]


def run_in_a_copy(script: str, binary: Path) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for part in ("examples", "adapters/starter"):
            shutil.copytree(ROOT / part, directory / part)
        (directory / "bin").mkdir()
        (directory / "bin/hubspec").symlink_to(binary)
        # Only PATH is passed on, so that a page cannot rely on a variable that it does not set.
        variables = {"PATH": f"{directory}/bin:{os.environ['PATH']}"}
        log = directory / "output.log"
        with log.open("wb") as sink:
            shell = subprocess.Popen(
                ["bash", "-c", f"trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT\n{script}"],
                cwd=directory,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        try:
            code = shell.wait(PAGE_TIMEOUT_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
        return code, log.read_text(encoding="utf-8")
