"""A million requests to the mock, over 1,000 connections of which some hang or flood."""

import asyncio
import json
import re
import resource
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from urllib.parse import urlsplit

from bench import LOOPBACK, Bench
from inputs import CATALOG_PATH, signed_get, signed_v2_post
from processes import Server
from table import Section, at_most, number

REQUESTS = 1_000_000
SAMPLES = 10
CATALOG_CONNECTIONS = 440
CONNECTOR_CONNECTIONS = 440
ACTS = ["hang", "stall", "drip", "oversize", "oversize-chunked", "oversize-gzip"] * 20
ACT_SECONDS = 5
# Inside the 300 s window, so that only its nonce can get a replay refused.
MAX_SECONDS = 280
ENVELOPE = {"request_id": "r", "integration_id": "i", "subject": "s", "entities": [], "input": {}}

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def measure(bench: Bench) -> Section:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with bench.mock() as (server, ready):
        soak = Soak(server, ready)
        asyncio.run(soak.run())
        with LOOPBACK.open(f"{ready['url']}/_hubspec/requests", timeout=10) as response:
            logged = len(json.load(response))
    half = len(soak.memory) // 2
    growth = 100 * (max(soak.memory[half:]) / max(soak.memory[:half]) - 1)
    responses = [[f"{kind}: {status}", f"{n:,}"] for (kind, status), n in sorted(soak.seen.items())]
    connections = CATALOG_CONNECTIONS + CONNECTOR_CONNECTIONS + len(ACTS)
    return Section(
        f"Soak: {soak.total:,} requests over {connections:,} connections",
        ["What", "Measured"],
        [
            *responses,
            ["Requests in the log at the end", f"{logged:,}"],
            ["Memory after each tenth", f"{', '.join(map(number, soak.memory))} MB"],
        ],
        [
            at_most("Soak, peak memory of the second half over the first", 10, growth, "%"),
            at_most("Soak, replays accepted", 0, soak.seen["Replay", "200"], ""),
        ],
    )


class Soak:
    def __init__(self, server: Server, ready: dict[str, str]) -> None:
        self.server = server
        self.connector = urlsplit(ready["connector_url"])
        self.key_id = ready["key_id"]
        self.nonces = count()
        self.total = 0
        self.seen: Counter[tuple[str, str]] = Counter()
        self.memory: list[float] = []

    async def run(self) -> None:
        async with asyncio.timeout(MAX_SECONDS):
            await asyncio.gather(
                *(self.fetch_catalogs() for _ in range(CATALOG_CONNECTIONS)),
                *(self.call_and_replay() for _ in range(CONNECTOR_CONNECTIONS)),
                *map(self.suffer, ACTS),
            )
        if not self.seen["New nonce", "200"]:
            raise RuntimeError("the mock accepted no call, so refused replays prove nothing")

    async def fetch_catalogs(self) -> None:
        request = encode("GET", CATALOG_PATH, signed_get(CATALOG_PATH))
        async with self.connect() as connection:
            while self.total < REQUESTS:
                self.record("Catalog", await exchange(connection, request))

    async def call_and_replay(self) -> None:
        """Replays the oldest and the newest accepted call in turn, also once the store is full."""
        body, path = json.dumps(ENVELOPE).encode(), self.connector.path
        accepted: dict[int, bytes] = {}
        async with self.connect() as connection:
            for turn in count():
                if self.total >= REQUESTS:
                    return
                headers = signed_v2_post(path, self.key_id, f"nonce-{next(self.nonces)}", body)
                request = encode("POST", path, headers, body)
                self.record("New nonce", status := await exchange(connection, request))
                if status == "200":
                    accepted = {0: accepted.get(0, request), 4: request}
                if replay := accepted.get(turn % 8):
                    self.record("Replay", await exchange(connection, replay))

    async def suffer(self, act: str) -> None:
        """Asks for an act, reads none of it, and hangs up after a while."""
        path = f"/act/{act}/401/401/tools.json"
        while self.total < REQUESTS:
            async with self.connect() as (_, writer):
                writer.write(encode("GET", path, signed_get(path)))
                self.record("Hanging or oversize act", "left unread")
                await asyncio.sleep(ACT_SECONDS)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        reader, writer = await asyncio.open_connection(self.connector.hostname, self.connector.port)
        try:
            yield reader, writer
        finally:
            writer.close()

    def record(self, kind: str, status: str) -> None:
        self.seen[kind, status] += 1
        self.total += 1
        if self.total % (REQUESTS // SAMPLES) == 0:
            self.memory.append(self.server.megabytes("VmRSS"))


def encode(method: str, path: str, headers: dict[str, str], body: bytes = b"") -> bytes:
    fields = headers | {"Host": "127.0.0.1", "Content-Length": str(len(body))}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode() + body


async def exchange(connection: Connection, request: bytes) -> str:
    """The status of the response."""
    reader, writer = connection
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head.lower())[0]))
    return head[9:12].decode()
