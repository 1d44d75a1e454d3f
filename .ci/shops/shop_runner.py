"""Runs hubspec on a shop, and summarizes its report."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).parents[2] / "examples" / "shops"


def run_hubspec(project_file: Path, *options: str) -> tuple[int, dict[str, Any]]:
    """Has hubspec start the shop and check it. Returns the exit code and the report."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PORT": str(port),
        "HUB_SECRET": "the-secret-of-the-shops",
        "CLIENT_TOKEN": "the-client-token-of-the-shops",
    }
    process = subprocess.run(
        [os.environ["HUBSPEC"], "run", project_file, *options, "--json", "-"],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        timeout=300,
        check=False,
    )
    return process.returncode, json.loads(process.stdout)


def collect_findings(report: dict[str, Any]) -> set[str]:
    """Each rule that fails, warns or errs, with its tool where it has one."""
    findings = set()
    for target in report["targets"]:
        for result in target["results"]:
            if result["outcome"] in ("fail", "warn", "error"):
                tool = result["id"].split("/")[2:] if result["rule"].startswith("call.") else []
                findings.add(f"{result['outcome']} {'/'.join([result['rule'], *tool])}")
    return findings


def collect_unverified_checks(report: dict[str, Any]) -> set[str]:
    return {
        f"unverified {check}/{tool['name']}"
        for target in report["targets"]
        for tool in target.get("tools") or []
        for check, status in tool["verification"].items()
        if status == "unverified"
    }
