"""The right result of each row, by the last word of its command."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Row:
    """What a command printed, and the exit code and report of each call of hubspec in it."""

    output: str
    codes: list[int]
    reports: list[Json]

    def target(self, call: int = -1) -> Json:
        target: Json = self.reports[call]["targets"][0]
        return target

    def results(self, *outcomes: str, call: int = -1) -> list[Json]:
        targets = self.reports[call]["targets"]
        return [it for target in targets for it in target["results"] if it["outcome"] in outcomes]


@dataclass
class Expected:
    """`fails` is every rule that fails. The fields from it to `certified` judge the last call."""

    codes: list[int]
    fails: Sequence[str] = ()
    warns: Sequence[str] = ()
    cause: str | None = None
    certified: bool | None = None
    prints: Sequence[str] = ()
    also: Mapping[str, Callable[[Row], bool]] = field(default_factory=dict)

    def problems(self, row: Row) -> list[str]:
        if (row.codes, len(row.reports)) != (self.codes, len(self.codes)):
            return [f"expected exits {self.codes}, each with a report; got {row.codes}", row.output]
        problems = [
            f"expected the output {it}" for it in self.prints if not re.search(it, row.output)
        ]
        problems += [
            f"expected that {claim}" for claim, holds in self.also.items() if not holds(row)
        ]
        if not row.reports:
            return problems

        if (fails := {it["rule"] for it in row.results("fail")}) != set(self.fails):
            problems.append(f"expected the failures {sorted(self.fails)}; got {sorted(fails)}")
        if not (warns := {it["rule"] for it in row.results("warn")}) >= set(self.warns):
            problems.append(f"expected the warnings {self.warns}; got {sorted(warns)}")
        findings = row.results("fail", "error") or row.results("warn")
        if self.cause and (causes := {it["cause"] for it in findings}) != {self.cause}:
            problems.append(f"expected the cause {self.cause}; got {causes}")
        if self.certified not in (None, row.reports[-1]["certified"]):
            problems.append(f"expected certified to be {self.certified}")
        return problems


def on_catalog_and_calls(*names: str) -> list[str]:
    return [f"{family}.{name}" for family in ("catalog", "call") for name in names]


def fixes(row: Row) -> list[str]:
    return [result["fix"] for result in row.results("fail")]


def write_is_left_unchecked(row: Row) -> bool:
    coverage = {"tools": 2, "checked": 1, "verified": 0}
    return row.target(0)["coverage"] == coverage and not row.reports[0]["certified"]


def has_only_signatures_verified(row: Row) -> bool:
    """Without `--other-subject`, a tool's authorization is unverified."""
    (tool,) = row.target()["tools"]
    return bool(
        row.target()["coverage"] == {"tools": 1, "checked": 1, "verified": 0}
        and tool["verification"]["signature"] == "verified"
        and tool["verification"]["authorization"] == "unverified"
    )


def forty_tools_fail(row: Row) -> bool:
    failures = [it["id"] for it in row.results("fail") if it["rule"] == "call.rejects-unsigned"]
    return len(set(re.findall(r"order_get_\d+", " ".join(failures)))) == 40


def only_bravo_fails_anew(row: Row) -> bool:
    step = row.output.partition("=> 3.")[2].partition("=> 4.")[0]
    return "FAIL provider tenant-bravo" in step and "FAIL provider tenant-alpha" not in step


def both_tenants_are_rendered(row: Row) -> bool:
    names = {target["name"] for target in row.reports[-1]["targets"]}
    return len(names) == 2 and all(name in row.output.partition("=> 4.")[2] for name in names)


def hub_loses_a_tool(row: Row) -> bool:
    return any(tool["real_hub_gets"] is False for tool in row.target()["tools"])


REJECTS = ("rejects-unsigned", "rejects-bad-signature", "rejects-stale")
NO_REPORT_HOLDS_IT = ["reports that hold it: none"]
FIRST_RUN = {"the first run checks 1 of 2 tools, and is not certified": write_is_left_unchecked}
CHECKED = {"the tool is checked, but not verified": has_only_signatures_verified}
KEPT = {"real_hub_gets is true": lambda row: row.target()["tools"][0]["real_hub_gets"] is True}
LOST = {"real_hub_gets is false": hub_loses_a_tool}

PROVIDERS = {
    "refusal-has-data": Expected([1], ["call.no-leak"]),
    "secret-in-refusal": Expected(
        [1],
        ["call.no-leak"],
        also={"no report holds the secret": lambda row: "placeholder-secret" not in repr(row)},
    ),
    "signature-junk": Expected([1], on_catalog_and_calls("rejects-bad-signature")),
    "path-case": Expected([1], on_catalog_and_calls("rejects-unsigned")),
    "repeated-header": Expected([1], on_catalog_and_calls("clean-rejection")),
    "error-in-200": Expected(
        [1],
        [*on_catalog_and_calls(*REJECTS), "call.binds-request"],
        cause="error-in-200",
        also={"each fix names the status": lambda row: all("status" in it for it in fixes(row))},
    ),
    "forty-unguarded": Expected(
        [1],
        [f"call.{name}" for name in (*REJECTS, "binds-request")],
        also={"call.rejects-unsigned fails for 40 tools": forty_tools_fail},
    ),
    "serves-anyone": Expected([1], ["call.authorizes-subject"]),
    "other-subjects-order": Expected([1], ["call.isolates-subjects"]),
    "leading-zero": Expected([1], ["call.accepts-valid"], cause="leading-zero"),
    "unescapes-path": Expected([1], ["call.accepts-valid"], cause="path-decoded"),
    "trims-slash": Expected(
        [1],
        ["call.accepts-valid"],
        cause="trailing-slash",
        also={"no fix names the secret": lambda row: not any("secret" in it for it in fixes(row))},
    ),
    "split-character": Expected(
        [1], ["call.accepts-valid"], prints=[r"FAIL call\.\S+/authz-probe"]
    ),
    "unguarded-write": Expected(
        [0, 1],
        ["call.rejects-unsigned"],
        prints=[r"refunds made: [01]\n"],
        also=FIRST_RUN | {"one case fails": lambda row: len(row.results("fail")) == 1},
    ),
    "ignores-idempotency-key": Expected(
        [0, 0], warns=["call.idempotent"], prints=[r"refunds made: 2\n"], also=FIRST_RUN
    ),
    "user-agent-filter": Expected(
        [0], warns=["catalog.hub-loads"], cause="user-agent", certified=False
    ),
    "ban": Expected([2], cause="banned", certified=False),
    "ban-hides-fault": Expected([2], cause="banned", certified=False),
    "rate-limit-503": Expected([0], certified=False, also=CHECKED),
    "outage-502": Expected([2], cause="unavailable", certified=False),
    "bare-gzip": Expected(
        [0],
        warns=["catalog.hub-loads"],
        certified=False,
        also={
            "catalog.valid passes": lambda row: any(
                result["rule"] == "catalog.valid" for result in row.results("pass")
            )
        },
    ),
    "unasked-deflate": Expected([0], certified=False, also=CHECKED),
    "hyphen-in-pattern": Expected([0], certified=False, also=CHECKED),
    "data-in-reports": Expected(
        [1],
        ["call.binds-request"],
        prints=NO_REPORT_HOLDS_IT,
        also={"the order's keys show": lambda row: "customer" in repr(row.results("fail"))},
    ),
    "token-in-url": Expected([0], certified=False, also=CHECKED, prints=NO_REPORT_HOLDS_IT),
    "tenant-names": Expected(
        [1, 0, 1, 1],
        ["catalog.rejects-unsigned"],
        also={
            "step 3 fails for tenant-bravo alone": only_bravo_fails_anew,
            "step 4 renders both targets": both_tenants_are_rendered,
        },
    ),
}
CONNECTORS = {"gzip-over-limit": Expected([1], ["v2.body-limit"])}
HUBS = {
    "drops-falsy-query": Expected([1], ["hub.call-arguments"]),
    "number-as-exponent": Expected([1], ["hub.call-arguments"]),
    "key-ignores-path": Expected([0], warns=["hub.call-headers"]),
    "self-reference": Expected([1], ["hub.valid-spec"]),
    "yaml-1-1": Expected([0], warns=["hub.valid-spec"]),
    "reference-arguments": Expected(
        [],
        prints=[
            r"got GET /orders/7\?tags=a(,|%2C)b\s",
            r"got GET /orders/21000000\s",
            r"901234}\n.*(got GET /orders/123456789012345678901234\s|hub said .*refused)",
        ],
    ),
    "reference-read-only": Expected([], prints=["the provider got POST /orders"]),
}
SDKS = {"blank-secret": Expected([0], warns=["sdk.call-verify"])}
CATALOGS = {
    "catalogs/external-path-ref.yaml": Expected([1], warns=["acc.hub-skips"]),
    "catalogs/empty-summary.yaml": Expected([0], also=KEPT),
    "catalogs/anchor-100-times.yaml": Expected(
        [1], warns=["acc.hub-skips"], prints=[r"whole\s+catalog"], also=LOST
    ),
    "catalogs/type-int.yaml": Expected([1], warns=["acc.input-schema", "acc.hub-skips"]),
    "catalogs/reserved-header.yaml": Expected([1], warns=["acc.reserved-header", "acc.hub-skips"]),
}
EXPECTED = PROVIDERS | CONNECTORS | HUBS | SDKS | CATALOGS
