"""A staging system that is far away: many tools, and slow responses."""

import subprocess
from pathlib import Path

from bench import Bench
from checks import curl, hurl_with_a_file_per_tool, make_checks
from inputs import catalog_of_safe_tools
from processes import run_once
from table import Section, at_most, milliseconds, seconds

TOOLS = 40
DELAY_MS = 100
OVER_TLS = "hubspec, over TLS"
FLOOR = "curl `--parallel`, which checks nothing"


def measure(bench: Bench) -> Section:
    catalog = catalog_of_safe_tools(bench.seed, TOOLS)
    certificate, pem = self_signed(bench)
    runs = {}
    with (
        bench.providers(catalog, delayMs=DELAY_MS) as plain,
        bench.providers(catalog, delayMs=DELAY_MS, pem=str(pem)) as tls,
    ):
        runs["hubspec"] = run_once(bench.check_provider(plain.origin)), plain.take_traffic()
        over_tls = bench.check_provider(tls.origin, "--ca-file", certificate)
        runs[OVER_TLS] = run_once(over_tls), tls.take_traffic()
        # A signature holds for five minutes, so hurl, which takes longest, comes last.
        checks = make_checks(plain.origin, catalog, runs["hubspec"][1].requests)
        runs[FLOOR] = run_once(curl(bench, checks, "--parallel")), plain.take_traffic()
        runs["hurl"] = run_once(hurl_with_a_file_per_tool(bench, checks)), plain.take_traffic()
    wall = {name: cost.wall for name, (cost, _) in runs.items()}
    return Section(
        f"{TOOLS} safe tools that respond after {DELAY_MS} ms",
        ["Runner", "Requests", "Most at once", "Elapsed", "CPU"],
        [
            [
                name,
                f"{it.requests:,}",
                str(it.most_at_once),
                seconds(cost.wall),
                milliseconds(cost.cpu),
            ]
            for name, (cost, it) in runs.items()
        ],
        [
            at_most("Elapsed", 7, wall["hubspec"], " s"),
            at_most("Elapsed, against hurl", 0.5, wall["hubspec"] / wall["hurl"], "x"),
            at_most("Over TLS, against the plain run", 1.2, wall[OVER_TLS] / wall["hubspec"], "x"),
        ],
    )


def self_signed(bench: Bench) -> tuple[Path, Path]:
    """A certificate for loopback, and a file that has its key too. Most servers have RSA keys."""
    key, certificate = bench.work / "key.pem", bench.work / "certificate.pem"
    command = [bench.peers.system("openssl", "version"), "req", "-x509", "-newkey", "rsa:2048"]
    command += ["-nodes", "-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], capture_output=True, check=True)
    return certificate, bench.write("both.pem", key.read_text() + certificate.read_text())
