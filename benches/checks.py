"""The requests that hubspec's peers send: signed beforehand, and checked by their status alone."""

import json
from typing import Any

from bench import Bench
from inputs import signed_get
from processes import Command

Check = dict[str, Any]


def make_checks(origin: str, catalog: str, total: int) -> list[Check]:
    """One in four is correct. The others carry the signature of another job."""
    paths, checks = list(json.loads(catalog)["paths"]), []
    for index in range(total):
        path, correct = paths[index % len(paths)], index % 4 == 0
        headers = signed_get(path, "u_42", f"job_{index}")
        if not correct:
            headers["X-Bailing-Job-Id"] = "another"
        checks.append({"url": origin + path, "headers": headers, "status": 200 if correct else 401})
    return checks


def hurl_with_a_file_per_tool(bench: Bench, checks: list[Check], *options: object) -> Command:
    """hurl runs files in parallel, as many as there are cores, and each file's requests in turn."""
    entries: dict[str, list[str]] = {}
    for check in checks:
        entries.setdefault(check["url"], []).append(hurl_entry(check))
    files = [bench.write(f"{at}.hurl", "\n".join(it)) for at, it in enumerate(entries.values())]
    return [bench.peers.hurl, "--test", *options, *files]


def curl(bench: Bench, checks: list[Check], *options: object, file: str = "curl.txt") -> Command:
    config = bench.write(file, "next\n".join(map(curl_entry, checks)))
    return [bench.peers.system("curl", "--version"), "--silent", *options, "--config", config]


def header_lines(check: Check) -> list[str]:
    return [f"{name}: {value}" for name, value in check["headers"].items()]


def hurl_entry(check: Check) -> str:
    return "\n".join([f"GET {check['url']}", *header_lines(check), f"HTTP {check['status']}\n"])


def curl_entry(check: Check) -> str:
    headers = "".join(f'header "{line}"\n' for line in header_lines(check))
    return f'url "{check["url"]}"\n{headers}'
