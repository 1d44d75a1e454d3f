"""The Django and PHP shops are certified, and a copy with one bug is not.

By default a sample of the bugs runs. ALL_BUGS=1 runs all of them.
"""

import os
import shutil
from pathlib import Path

import pytest
from shop_runner import EXAMPLES, collect_findings, collect_unverified_checks, run_hubspec
from tenant_bugs import BUGS, Bug

SELECTED_BUGS = [bug for bug in BUGS if bug.is_in_sample or os.environ.get("ALL_BUGS") == "1"]


def apply_bug(bug: Bug) -> str:
    """Returns the source of `bug.file` with the bug."""
    source = (EXAMPLES / bug.file).read_text("utf-8")
    for old, new in bug.replacements.items():
        assert source.count(old) == 1, f"{bug.name}: {old!r} must occur once in {bug.file}"
        source = source.replace(old, new)
    return source


def copy_shop(name: str, destination: Path) -> Path:
    """Returns the copy's project file."""
    shutil.copytree(EXAMPLES / name, destination / name)
    return destination / name / "hubspec.toml"


@pytest.mark.parametrize(("name", "tool_count"), [("django_shop", 6), ("php_shop", 4)])
def test_the_shop_is_certified(name: str, tool_count: int, tmp_path: Path) -> None:
    project_file = copy_shop(name, tmp_path)
    assert len(project_file.read_text("utf-8").splitlines()) <= 20
    exit_code, report = run_hubspec(project_file)
    assert collect_findings(report) | collect_unverified_checks(report) == set()
    assert (exit_code, report["certified"]) == (0, True)
    assert report["targets"][0]["coverage"]["verified"] == tool_count


def test_every_bug_applies_to_the_current_source() -> None:
    assert len({apply_bug(bug) for bug in BUGS}) == 30


@pytest.mark.parametrize("bug", SELECTED_BUGS, ids=lambda bug: bug.name)
def test_a_bug_withholds_the_certificate(bug: Bug, tmp_path: Path) -> None:
    project_file = copy_shop(Path(bug.file).parent.name, tmp_path)
    (tmp_path / bug.file).write_text(apply_bug(bug), "utf-8")
    exit_code, report = run_hubspec(project_file)
    findings = collect_findings(report)
    assert bug.expected_finding in findings | collect_unverified_checks(report)
    assert not report["certified"]
    assert exit_code == int(any(finding.startswith("fail") for finding in findings))
