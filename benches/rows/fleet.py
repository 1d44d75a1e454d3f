"""`hubspec run` on many slow providers, with few file descriptors."""

from bench import Bench
from inputs import CATALOG_PATH, catalog_of_safe_tools
from processes import run_once
from table import Section, at_most, milliseconds, number

FEW, MANY = 100, 1000
DELAY_MS = 50
DESCRIPTORS = 1024


def measure(bench: Bench) -> Section:
    costs, figures = {}, []
    catalog = catalog_of_safe_tools(bench.seed, 1)
    with bench.providers(catalog, count=MANY, delayMs=DELAY_MS) as providers:
        origins = providers.origins
        for count in (FEW, MANY):
            config = bench.write("hubspec.toml", "\n".join(map(target, origins[:count])))
            command = [bench.hubspec, "run", config, "--json", bench.work / "fleet.json"]
            cost = costs[count] = run_once(["prlimit", f"--nofile={DESCRIPTORS}", *command])
            times = [milliseconds(cost.cpu), milliseconds(cost.wall)]
            requests = providers.take_traffic().requests
            figures.append([f"{count:,}", f"{requests:,}", *times, f"{number(cost.megabytes)} MB"])
    growth = costs[MANY].wall / costs[FEW].wall
    return Section(
        f"Fleet: providers that respond after {DELAY_MS} ms, with {DESCRIPTORS:,} file descriptors",
        ["Providers", "Requests", "CPU", "Elapsed", "Peak memory"],
        figures,
        [
            at_most(f"`run` of {MANY:,} providers, against {FEW}", 11, growth, "x"),
            at_most(f"`run` of {MANY:,} providers, peak memory", 150, costs[MANY].megabytes, " MB"),
        ],
    )


def target(origin: str) -> str:
    return f'[[provider]]\nspec-url = "{origin}{CATALOG_PATH}"\nsubject = "u_42"\n'
