"""Runs commands and servers, and takes their cost from the kernel."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

Command = Sequence[object]

SECRET = "the-secret-of-the-benchmarks"
ENVIRONMENT = os.environ | {
    "HUBSPEC_SECRET": SECRET,
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
    "DO_NOT_TRACK": "1",
    "NO_UPDATE_NOTIFIER": "1",
    "SCARF_ANALYTICS": "false",
    "REDOCLY_TELEMETRY": "off",
    "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true",
    "MOCKOON_CLI_SKIP_NEW_VERSION_CHECK": "true",
}
MAX_RUNS = 15
SECONDS_FOR_RUNS = 3


@dataclass(frozen=True)
class Cost:
    cpu: float
    """User and system seconds, with those of its children."""
    wall: float
    megabytes: float
    """The peak. Linux starts a child's at its parent's, so a small one reads too high."""
    runs: int = 1


def run_once(command: Command, exit_code: int | None = 0) -> Cost:
    """The command must give `exit_code`, unless that is None."""
    arguments = [str(word) for word in command]
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        with subprocess.Popen(arguments, env=ENVIRONMENT, stdout=output, stderr=output) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        code = os.waitstatus_to_exitcode(status)
        if exit_code not in (code, None):
            output.seek(0)
            tail = output.read()[-2000:].decode(errors="replace")
            raise RuntimeError(f"{' '.join(arguments)} gave {code}, not {exit_code}:\n{tail}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e6)


def run_often(command: Command) -> Cost:
    """The median of as many runs as fit in a few seconds."""
    costs: list[Cost] = []
    while len(costs) < MAX_RUNS and sum(cost.wall for cost in costs) < SECONDS_FOR_RUNS:
        costs.append(run_once(command))
    return Cost(
        median(cost.cpu for cost in costs),
        median(cost.wall for cost in costs),
        max(cost.megabytes for cost in costs),
        len(costs),
    )


@dataclass(frozen=True)
class Server:
    """A server that is one process."""

    process: subprocess.Popen[bytes]

    def announcement(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())

    def cpu(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = fields[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str) -> float:
        """`VmRSS` is the memory now, and `VmHWM` its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def serving(command: Command, announces: bool = False) -> Iterator[Server]:
    arguments = [str(word) for word in command]
    output = subprocess.PIPE if announces else subprocess.DEVNULL
    with subprocess.Popen(arguments, env=ENVIRONMENT, stdout=output, process_group=0) as process:
        try:
            yield Server(process)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
