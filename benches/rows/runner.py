"""About 1,000 checked requests and a JUnit report.

hubspec reads a catalog, and makes, signs and judges its own requests. The peers get as many, signed
beforehand, and check one status each.
"""

import json
from typing import Any

from bench import Bench, Providers
from checks import Check, curl, hurl_entry, make_checks
from inputs import catalog_of_safe_tools
from peers import SOURCES
from processes import Command, run_often, run_once
from table import Section, at_least, at_most, milliseconds

REQUESTS = 1000
FLOOR = "curl, which checks nothing"
RECONNECTING_FLOOR = "curl, with a new connection for each request"


def measure(bench: Bench) -> Section:
    catalog = catalog_with_enough_tools(bench)
    with bench.providers(catalog) as provider:
        ours = hubspec(bench, provider)
        total = count(ours, provider)
        checks = make_checks(provider.origin, catalog, total)
        costs = {}
        for name, command in {"hubspec": ours, **commands(bench, checks)}.items():
            costs[name] = run_often(command)
            if (sent := provider.take_traffic().requests / costs[name].runs) != total:
                raise RuntimeError(f"{name} sent {sent} requests a run, not {total}")
    peers = costs.keys() - {"hubspec", FLOOR, RECONNECTING_FLOOR}
    best = min(peers, key=lambda name: costs[name].cpu)
    lead = costs[best].cpu / costs["hubspec"].cpu
    return Section(
        f"Runner: {total:,} checked requests, counted at the server, and a JUnit report",
        ["Runner", "CPU", "Elapsed"],
        [[name, milliseconds(cost.cpu), milliseconds(cost.wall)] for name, cost in costs.items()],
        [
            at_least(f"Speed, against the best peer ({best})", 2, lead, "x"),
            at_most("CPU time, against curl", 1, costs["hubspec"].cpu / costs[FLOOR].cpu, "x"),
        ],
    )


def catalog_with_enough_tools(bench: Bench) -> str:
    def requests_for(tools: int) -> int:
        with bench.providers(catalog_of_safe_tools(bench.seed, tools)) as provider:
            return count(hubspec(bench, provider), provider)

    one, two = requests_for(1), requests_for(2)
    return catalog_of_safe_tools(bench.seed, 2 + (REQUESTS - one) // (two - one))


def hubspec(bench: Bench, provider: Providers) -> Command:
    return bench.check_provider(provider.origin, "--junit", bench.work / "junit.xml")


def count(command: Command, provider: Providers) -> int:
    provider.take_traffic()
    run_once(command)
    return provider.take_traffic().requests


def commands(bench: Bench, checks: list[Check]) -> dict[str, Command]:
    peers, junit = bench.peers, bench.work / "peer.xml"
    hurl = bench.write("checks.hurl", "\n".join(map(hurl_entry, checks)))
    collection = {"info": {"name": "checks"}, "item": list(map(postman_item, checks))}
    bench.write("checks.json", json.dumps(checks))
    tests = bench.write("test_checks.py", (SOURCES / "pytest_checks.py").read_text())
    return {
        "hurl": [peers.hurl, "--test", hurl, "--report-junit", junit],
        "newman": [
            *peers.npm_command("newman", "newman"),
            *["run", bench.write("postman.json", collection)],
            *["--reporters", "junit", "--reporter-junit-export", bench.work / "newman.xml"],
        ],
        "pytest with requests": [
            *[peers.python, "-m", "pytest", "-q", tests, "--rootdir", bench.work],
            f"--junitxml={bench.work / 'pytest.xml'}",
        ],
        FLOOR: curl(bench, checks),
        RECONNECTING_FLOOR: curl(bench, list(map(closing, checks)), file="closing.txt"),
    }


def closing(check: Check) -> Check:
    return {**check, "headers": check["headers"] | {"Connection": "close"}}


def postman_item(check: Check) -> dict[str, Any]:
    headers = [{"key": name, "value": value} for name, value in check["headers"].items()]
    test = f"pm.test('status', () => pm.response.to.have.status({check['status']}))"
    return {
        "name": check["url"],
        "request": {"url": check["url"], "method": "GET", "header": headers},
        "event": [{"listen": "test", "script": {"exec": test}}],
    }
