"""Conforming providers that cannot take much: few workers, or a rate limit."""

import json
from pathlib import Path
from xml.etree import ElementTree

from bench import Bench, Traffic
from checks import hurl_with_a_file_per_tool, make_checks
from inputs import catalog_of_safe_tools
from processes import Cost, run_once
from table import Goal, Section, at_most, number, seconds

TOOLS = 10
DELAY_MS = 25
SERVERS = {
    "4 workers": {"workers": 4},
    "50 a second, then 429": {"rate": 50},
    "50 a second, then 503": {"rate": 50, "throttleStatus": 503},
}


def measure(bench: Bench) -> Section:
    catalog = catalog_of_safe_tools(bench.seed, TOOLS)
    report = bench.work / "report.json"
    figures: list[list[str]] = []
    goals: list[Goal] = []
    for index, (server, options) in enumerate(SERVERS.items()):
        with bench.providers(catalog, delayMs=DELAY_MS, **options) as provider:
            cost = run_once(bench.check_provider(provider.origin, "--json", report), None)
            ours, wrong = provider.take_traffic(), wrong_results(report)
            figures.append([server, "hubspec", *columns(cost, ours, wrong)])

            checks = make_checks(provider.origin, catalog, ours.requests - ours.throttled)
            junit = bench.work / f"hurl-{index}.xml"
            options_of_hurl = ["--continue-on-error", "--report-junit", junit]
            cost = run_once(hurl_with_a_file_per_tool(bench, checks, *options_of_hurl), None)
            failures = len(ElementTree.parse(junit).findall(".//failure"))
            theirs = provider.take_traffic()
            figures.append([server, "hurl", *columns(cost, theirs, failures)])
        goals.append(at_most(f"{server}: errors and false alarms", 0, wrong, ""))
        if "workers" in options:
            # hurl sends fewer requests at once than there are workers, so it meets an idle server.
            slowdown = ours.slow_ms / theirs.slow_ms
            goals.append(at_most(f"{server}: 95% of responses, against idle", 2, slowdown, "x"))
    return Section(
        f"{TOOLS} safe tools that respond after {DELAY_MS} ms when idle",
        ["Server", "Runner", "Requests", "Throttled", "Response: median, 95%", "Elapsed", "Wrong"],
        figures,
        goals,
    )


def wrong_results(report: Path) -> int:
    """The provider conforms, so anything but a pass or a skip that does not apply is wrong."""
    content = json.loads(report.read_bytes())
    results = content["targets"][0]["results"]
    wrong = sum(it["outcome"] not in ("pass", "skip") or "unproven" in it for it in results)
    return max(wrong, int(not content["passed"]))


def columns(cost: Cost, traffic: Traffic, wrong: int) -> list[str]:
    responses = f"{number(traffic.median_ms)} ms, {number(traffic.slow_ms)} ms"
    return [
        f"{traffic.requests:,}",
        str(traffic.throttled),
        responses,
        seconds(cost.wall),
        str(wrong),
    ]
