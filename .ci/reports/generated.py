"""Writes JSON reports that no short run could produce, and renders them with `hubspec report`."""

import json
from copy import deepcopy
from pathlib import Path

from runs import Json, Run, run_hubspec

CHECKS = ("signature", "result", "authorization", "effects")
READS = ("order_get", "order_list", "product_search")
WRITE = "refund_request"
SIGNATURE_RULES = ("call.rejects-unsigned", "call.rejects-bad-signature", "call.rejects-stale")
ISOLATION = "call.isolates-subjects"
SETTING = f'allow-call = ["{WRITE}"]'
# Over 10,000 cases, of which over 3,000 fail: the page then has the least detail.
LARGE_FLEET_SIZE, CASES_PER_RULE = 24, 48
UNSIGNED_SHOPS = range(1, 8)
LEAKING_SHOP = 22


def build_result(case_id: str, outcome: str, **fields: object) -> Json:
    rule = case_id.partition("/")[0]
    message = "got 401" if outcome == "pass" else "expected a rejection; got 200"
    common = {"rule": rule, "level": "must", "profile": "bailing", "evidence": []}
    return {"id": case_id, "outcome": outcome, "message": message, **common, **fields}


def build_tool(name: str, *statuses: str, **detail: str) -> Json:
    """`detail` applies to each check that is failed or unverified."""
    verification = dict(zip(CHECKS, statuses, strict=True))
    incomplete = [it for it in CHECKS if verification[it] in ("failed", "unverified")]
    return {
        "name": name,
        "method": "POST" if name == WRITE else "GET",
        "path": "/" + name.replace("_", "/"),
        "scope": "shop",
        "risk": "low",
        "subject_required": True,
        "approval": "never",
        "checked": name != WRITE,
        "verification": verification,
        "verification_details": [{"check": check, **detail} for check in incomplete],
    }


def build_shop(number: int, case_count: int, *, is_open: bool, is_leaking: bool) -> Json:
    """A provider that may accept any signature, and whose `order_get` may serve any subject."""
    results, tools = [], []
    for tool in READS:
        root = f"{SIGNATURE_RULES[0]}/variant-0/{tool}"
        for rule in SIGNATURE_RULES:
            cause = {"follows_from": SIGNATURE_RULES[0]} if rule != SIGNATURE_RULES[0] else {}
            for index in range(case_count):
                case_id = f"{rule}/variant-{index}/{tool}"
                results.append(
                    build_result(case_id, "fail", **cause)
                    if is_open
                    else build_result(case_id, "pass")
                )
        isolation = f"{ISOLATION}/other-subject/{tool}"
        leaks = is_leaking and tool == "order_get"
        results.append(build_result(isolation, "fail" if leaks else "pass"))
        signature, authorization = ("failed" if it else "verified" for it in (is_open, leaks))
        reason = "An unsigned call was accepted." if is_open else "Another subject got the order."
        statuses = (signature, "verified", authorization, "not-applicable")
        tools.append(
            build_tool(tool, *statuses, reason=reason, case=root if is_open else isolation)
        )
    reason = "The tool is a write, so it was not called."
    tools.append(build_tool(WRITE, *4 * ["unverified"], reason=reason, setting=SETTING))
    name = f"shop-{number:02}.example"
    return build_target("provider", name, results) | {"tools": tools}


def build_target(kind: str, name: str, results: list[Json]) -> Json:
    return {"kind": kind, "name": name, "criteria": "verified", "results": results}


def build_large_fleet(*, is_faulty: bool) -> list[Json]:
    """In the conforming fleet, the last provider leaks, so a comparison also has a fixed case."""
    leaking_shop = LEAKING_SHOP if is_faulty else LARGE_FLEET_SIZE
    return [
        build_shop(
            number,
            CASES_PER_RULE,
            is_open=is_faulty and number in UNSIGNED_SHOPS,
            is_leaking=number == leaking_shop,
        )
        for number in range(1, LARGE_FLEET_SIZE + 1)
    ]


def build_sdks() -> list[Json]:
    """`go` passes every rule, `node` fails one, and `php` leaves one unproven."""
    exceptions = {"go": {}, "node": {"sdk.verifies": "fail"}, "php": {"sdk.builds": "skip"}}
    return [
        build_target(
            "sdk",
            name,
            [
                build_result(f"{rule}/plain", outcomes.get(rule, "pass"))
                | {"unproven": outcomes.get(rule) == "skip"}
                for rule in ("sdk.builds", "sdk.signs", "sdk.verifies")
            ],
        )
        for name, outcomes in exceptions.items()
    ]


def build_faulty_hub(hub_report: Json) -> list[Json]:
    """The hub of `hub_report`, with every fifth case of its probe table failed."""
    targets: list[Json] = deepcopy(hub_report["targets"])
    for result in targets[0]["results"][::5]:
        result["outcome"] = "fail"
    return targets


def write_all(binary: str, directory: Path, hub_report: Json) -> dict[str, Run]:
    def write_input(name: str, targets: list[Json]) -> str:
        verdict = {"passed": False, "certified": False, "started": 1_800_000_000}
        report = {"format": 1, "hubspec": "0", **verdict, "targets": targets}
        (directory / f"{name}-input.json").write_text(json.dumps(report), encoding="utf-8")
        return f"{name}-input.json"

    def render(name: str, targets: list[Json], *options: str) -> tuple[str, Run]:
        arguments = ["report", write_input(name, targets), *options]
        return name, run_hubspec(binary, directory / name, arguments, 1, ["json", "html"])

    earlier = write_input("earlier", build_large_fleet(is_faulty=False))
    return dict(
        [
            render("large", build_large_fleet(is_faulty=True), f"--compare={earlier}"),
            render("tools", [build_shop(1, 2, is_open=False, is_leaking=True)]),
            render("sdks", build_sdks()),
            render("faulty-hub", build_faulty_hub(hub_report)),
        ]
    )
