"""What every row is given."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from inputs import CATALOG_PATH
from peers import SOURCES, Peers
from processes import Command, Server, serving

ROOT = Path(__file__).resolve().parent.parent
LOOPBACK = build_opener(ProxyHandler({}))


@dataclass(frozen=True)
class Traffic:
    """What providers saw. A response's time includes its wait for a worker."""

    requests: int
    throttled: int
    most_at_once: int
    median_ms: float
    slow_ms: float
    """The 95th percentile."""


@dataclass(frozen=True)
class Providers:
    origins: list[str]
    control: str

    @property
    def origin(self) -> str:
        return self.origins[0]

    def take_traffic(self) -> Traffic:
        """The traffic since the last call."""
        with LOOPBACK.open(self.control, timeout=30) as response:
            return Traffic(**json.load(response))


@dataclass(frozen=True)
class Bench:
    hubspec: Path
    peers: Peers
    work: Path
    seed: int

    def write(self, name: str, content: str | dict[str, Any]) -> Path:
        path = self.work / name
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    @contextmanager
    def mock(self) -> Iterator[tuple[Server, dict[str, str]]]:
        """`hubspec mock`, and its ready line."""
        with serving([self.hubspec, "mock"], announces=True) as server:
            yield server, server.announcement()

    @contextmanager
    def providers(self, catalog: str, **options: object) -> Iterator[Providers]:
        """Providers that serve `catalog`. peer-files/providers.mjs lists the options."""
        file = self.write("served.json", catalog)
        command = [self.peers.node, SOURCES / "providers.mjs", file, json.dumps(options)]
        with serving(command, announces=True) as server:
            yield Providers(**server.announcement())

    def check_provider(self, origin: str, *options: object) -> Command:
        return [self.hubspec, "provider", origin + CATALOG_PATH, "--subject", "u_42", *options]
