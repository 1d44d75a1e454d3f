"""Very large providers: time and memory when they conform, and the reports when they do not."""

import json
from xml.etree import ElementTree

from bench import Bench
from inputs import catalog_of_safe_tools
from processes import run_once
from table import Section, at_most, number, seconds

FEW, MANY = 500, 5000
RUNS = [(FEW, True), (MANY, True), (FEW, False)]


def measure(bench: Bench) -> Section:
    costs, megabytes, figures = {}, {}, []
    for tools, guarded in RUNS:
        report, junit = (bench.work / f"{tools}-{guarded}.{it}" for it in ("json", "xml"))
        with bench.providers(catalog_of_safe_tools(bench.seed, tools), guarded=guarded) as provider:
            command = bench.check_provider(provider.origin, "--json", report, "--junit", junit)
            cost = costs[tools, guarded] = run_once(command, 0 if guarded else 1)
            requests = provider.take_traffic().requests
        megabytes = {"JSON": report.stat().st_size / 1e6, "JUnit": junit.stat().st_size / 1e6}
        sizes = [f"{number(size)} MB" for size in (cost.megabytes, *megabytes.values())]
        name = f"{tools:,}, {'conforming' if guarded else 'unguarded'}"
        figures.append([name, f"{requests:,}", seconds(cost.wall), seconds(cost.cpu), *sizes])
    # Only now, as Linux counts this process's memory into the peak of each later child.
    results = len(json.loads(report.read_bytes())["targets"][0]["results"])
    unlisted = max(0, results - len(ElementTree.parse(junit).findall(".//testcase")))
    few, many = costs[FEW, True], costs[MANY, True]
    return Section(
        "One provider on loopback, with a JSON and a JUnit report",
        ["Tools", "Requests", "Elapsed", "CPU", "Peak memory", "JSON", "JUnit"],
        figures,
        [
            at_most(f"{MANY:,} tools, peak memory", 300, many.megabytes, " MB"),
            at_most(f"{MANY:,} tools, elapsed against {FEW}", 10, many.wall / few.wall, "x"),
            *(
                at_most(f"{FEW} unguarded tools, {it}", 20, megabytes[it], " MB")
                for it in megabytes
            ),
            at_most(f"Of their {results:,} results, missing in JUnit", 0, unlisted, ""),
        ],
    )
