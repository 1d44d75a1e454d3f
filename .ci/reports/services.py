"""Checks SARIF and JUnit files against what GitHub, GitLab and Jenkins need.

The rules come from GitHub's page "SARIF support for code scanning", GitLab's page "Unit test
reports", and CaseResult.java of Jenkins's JUnit plugin.
"""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from jsonschema import Draft7Validator  # type: ignore[import-untyped, unused-ignore]
from junitparser import JUnitXml
from runs import Json, Run

GITHUB_DESCRIPTION_CHARACTERS = 1000
GITLAB_FILE_BYTES = 30_000_000


def list_failures(run: Run) -> list[Json]:
    """The results that fail the run."""
    unmet = [result for result in run.results if result["outcome"] in ("fail", "blocked")]
    return [result for result in unmet if "baselined" not in result]


def check_message(text: str) -> None:
    assert text
    assert not re.search("[{}]", re.sub(r"\{\{|\}\}", "", text)), f"a single brace in {text}"


def check_location(location: Json, directory: Path, is_in_file: bool) -> None:
    physical = location["physicalLocation"]
    uri = urlsplit(physical["artifactLocation"]["uri"])
    assert not uri.scheme and not uri.path.startswith("/"), uri
    assert (directory / unquote(uri.path)).is_file() == is_in_file, uri
    region = physical["region"]
    start, end = ((region[f"{side}Line"], region[f"{side}Column"]) for side in ("start", "end"))
    assert (1, 1) <= start < end, region


def check_sarif(run: Run, schema: Json) -> None:
    log = json.loads(run.get_path("sarif").read_bytes())
    Draft7Validator(schema).validate(log)
    assert "2.1.0" in log["$schema"] and log["version"] == "2.1.0"
    [sarif] = log["runs"]
    rules = {rule["id"]: rule for rule in sarif["tool"]["driver"]["rules"]}
    for rule in rules.values():
        for field in ("shortDescription", "fullDescription", "help"):
            check_message(rule[field]["text"])
        assert len(rule["fullDescription"]["text"]) <= GITHUB_DESCRIPTION_CHARACTERS

    results = sarif["results"]
    for result in results:
        assert result["ruleId"] in rules
        assert "suppressions" not in result, "GitHub would show the result all the same"
        check_message(result["message"]["text"])
        [location] = result["locations"]
        check_location(location, run.stem.parent, run.stem.name in ("lint", "fleet"))
    hashes = {result["partialFingerprints"]["primaryLocationLineHash"] for result in results}
    assert len(hashes) == len(results)
    roots = [
        it for it in list_failures(run) if it["outcome"] == "fail" and "follows_from" not in it
    ]
    assert sum(result["level"] == "error" for result in results) == len(roots)


def check_junit(run: Run) -> None:
    file = run.get_path("junit")
    assert file.stat().st_size < GITLAB_FILE_BYTES
    root = ElementTree.parse(file).getroot()
    for element in [root, *root.iter("testsuite"), *root.iter("testcase")]:
        assert float(element.attrib["time"]) >= 0
    assert (float(root.attrib["time"]) > 0) or run.stem.name == "lint"
    # GitLab drops a test whose class and name it has seen, and shows only an element's content.
    tests = [(case.attrib["classname"], case.attrib["name"]) for case in root.iter("testcase")]
    assert len(set(tests)) == len(tests) == len(run.results)
    assert all(detail.text for case in root.iter("testcase") for detail in case)
    # Jenkins takes what precedes the last dot of a class for its package.
    packages = {classname.rpartition(".")[0] for classname, _ in tests}
    assert packages == {target["kind"] for target in run.report["targets"]}

    junit = JUnitXml.fromfile(str(file))
    red = [case for suite in junit for case in suite if not (case.is_passed or case.is_skipped)]
    assert junit.failures == len(red) == len(list_failures(run))
    assert bool(red) != run.report["passed"]


def check_badge(run: Run) -> None:
    label = ElementTree.parse(run.get_path("badge")).getroot().attrib["aria-label"]
    assert label.startswith("hubspec: failed") != run.report["passed"], label
    providers = [target for target in run.report["targets"] if target["kind"] == "provider"]
    assert bool(re.search("verified|No tool was checked", label)) == bool(providers), label
