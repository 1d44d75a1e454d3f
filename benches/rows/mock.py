"""The mock verifies every request for its catalog. Its peers serve the same catalog unchecked."""

import json
import re
import subprocess
import time
from dataclasses import dataclass
from statistics import median
from urllib.error import URLError
from urllib.request import Request
from uuid import uuid4

from bench import LOOPBACK, Bench
from inputs import CATALOG_PATH, signed_get
from peers import SOURCES
from processes import Command, Server, free_port, serving
from table import Section, at_least, at_most, milliseconds, number

CONNECTIONS = 64
ROUNDS = 3
ROUND_SECONDS = 2
# Until their compilers have settled.
WARM_UP_SECONDS = {"WireMock": 20, "Prism": 5, "Mockoon": 5}
START_SECONDS = 60


@dataclass(frozen=True)
class Figures:
    per_cpu_second: float
    ready: float
    megabytes: float


def measure(bench: Bench) -> Section:
    with bench.mock() as (_, ready):
        catalog = fetch(ready["spec_url"])
    port = free_port()
    figures = {
        name: load(bench, command, port, catalog, WARM_UP_SECONDS.get(name, 1))
        for name, command in commands(bench, catalog, port).items()
    }
    ours, limit = figures["hubspec"], figures["nginx"].per_cpu_second
    rivals = {name: it for name, it in figures.items() if name not in ("hubspec", "nginx")}
    best = max(rivals, key=lambda name: rivals[name].per_cpu_second)
    lead = ours.per_cpu_second / rivals[best].per_cpu_second
    return Section(
        f"Mock: a catalog of {len(catalog.encode()):,} bytes, {CONNECTIONS} connections",
        ["Server", "Requests per CPU-second", "Start to first response", "Peak memory"],
        [
            [name, number(it.per_cpu_second), milliseconds(it.ready), f"{number(it.megabytes)} MB"]
            for name, it in figures.items()
        ],
        [
            at_least(f"Mock, against the best peer ({best})", 2, lead, "x"),
            at_least("Mock, against nginx", 100, 100 * ours.per_cpu_second / limit, "%"),
            at_most("Mock, start to first response", 20, ours.ready * 1000, " ms"),
            at_most("Mock, peak memory", 30, ours.megabytes, " MB"),
        ],
    )


def commands(bench: Bench, catalog: str, port: int) -> dict[str, Command]:
    """Each peer with its logs and request journal off, which is its fastest."""
    peers = bench.peers
    file = bench.write("catalog.json", catalog)
    example = {"application/json": {"example": json.loads(catalog)}}
    responses = {"responses": {"200": {"description": "The catalog", "content": example}}}
    info = {"title": "Catalog", "version": "1"}
    openapi = bench.write(
        "openapi.json",
        {"openapi": "3.0.3", "info": info, "paths": {CATALOG_PATH: {"get": responses}}},
    )
    (bench.work / "mappings").mkdir(exist_ok=True)
    stub = {"body": catalog, "headers": {"Content-Type": "application/json"}}
    bench.write("mappings/catalog.json", {"request": {"url": CATALOG_PATH}, "response": stub})
    response = {"body": catalog, "disableTemplating": True, "default": True}
    route = {"uuid": str(uuid4()), "endpoint": CATALOG_PATH[1:], "responses": [response]}
    children = [{"type": "route", "uuid": route["uuid"]}]
    mockoon = bench.write(
        "mockoon.json", {"lastMigration": 33, "routes": [route], "rootChildren": children}
    )
    text = catalog.replace("\\", "\\\\").replace("'", "\\'")
    template = (SOURCES / "nginx.conf").read_text()
    config = bench.write(
        "nginx.conf", template.replace("@port@", str(port)).replace("@body@", text)
    )
    jar = next(peers.npm("wiremock").glob("build/*.jar"))
    return {
        "hubspec": [bench.hubspec, "mock", "--listen", f"127.0.0.1:{port}"],
        "nginx": [peers.system("nginx", "-v"), "-p", bench.work, "-c", config, "-e", "stderr"],
        "the wiremock crate": [peers.wiremock_crate, port, file],
        "WireMock": [
            *[peers.system("java", "-version"), "-jar", jar, "--root-dir", bench.work],
            *["--bind-address", "127.0.0.1", "--port", port],
            *["--no-request-journal", "--disable-request-logging"],
        ],
        "Prism": [
            *peers.npm_command("@stoplight/prism-cli", "prism"),
            *["mock", openapi, "--host", "127.0.0.1", "--port", port],
            *["--multiprocess=false", "--verboseLevel=silent"],
        ],
        "Mockoon": [
            *peers.npm_command("@mockoon/cli", "mockoon-cli"),
            *["start", "--data", mockoon, "--hostname", "127.0.0.1", "--port", port],
            *["--disable-log-to-file", "--disable-admin-api"],
        ],
    }


def load(bench: Bench, command: Command, port: int, catalog: str, warm_up: int) -> Figures:
    url = f"http://127.0.0.1:{port}{CATALOG_PATH}"
    wrk = bench.peers.system("wrk", "--version")
    started = time.perf_counter()
    with serving(command) as server:
        served = wait_for_response(server, url)
        ready = time.perf_counter() - started
        if json.loads(served) != json.loads(catalog):
            raise RuntimeError(f"{command} serves something other than the catalog")
        rate(wrk, server, url, warm_up)
        rates = [rate(wrk, server, url, ROUND_SECONDS) for _ in range(ROUNDS)]
        return Figures(median(rates), ready, server.megabytes("VmHWM"))


def wait_for_response(server: Server, url: str) -> str:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return fetch(url)
        except URLError:
            if time.monotonic() > deadline or server.process.poll() is not None:
                raise
            time.sleep(0.001)


def fetch(url: str) -> str:
    request = Request(url, headers=signed_get(CATALOG_PATH))
    with LOOPBACK.open(request, timeout=START_SECONDS) as response:
        return str(response.read().decode())


def rate(wrk: str, server: Server, url: str, seconds: int) -> float:
    headers = [f"--header={name}: {value}" for name, value in signed_get(CATALOG_PATH).items()]
    before = server.cpu()
    command = [wrk, "-t1", f"-c{CONNECTIONS}", f"-d{seconds}", *headers, url]
    output = subprocess.check_output(command, text=True)
    if "Non-2xx" in output:
        raise RuntimeError(f"requests were refused:\n{output}")
    return int(re.findall(r"(\d+) requests in", output)[0]) / (server.cpu() - before)
