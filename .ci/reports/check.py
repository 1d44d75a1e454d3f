"""Checks real reports with tools that share no code with hubspec.

Usage: check.py BINARY DIRECTORY SARIF_SCHEMA
"""

import json
import shutil
import sys
from pathlib import Path

import browser
import generated
import pages
import services
from playwright.sync_api import sync_playwright
from runs import write_all

# Chromium would otherwise contact its update servers.
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def main() -> None:
    binary, directory, schema = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])
    runs = write_all(binary, directory)
    for name, run in runs.items():
        print(f"{name}: SARIF, JUnit and badge", flush=True)
        services.check_sarif(run, json.loads(schema.read_bytes()))
        services.check_junit(run)
        services.check_badge(run)
    runs |= generated.write_all(binary, directory, runs["hub"].report)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS
        )
        for name, checks in browser.CHECKS.items():
            with pages.open_tab(chromium, runs[name]) as page:
                for check in checks:
                    print(f"{name}: {check.__name__}", flush=True)
                    pages.load_report(page, runs[name])
                    check(page, runs[name])


if __name__ == "__main__":
    main()
