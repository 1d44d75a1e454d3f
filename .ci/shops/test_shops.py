"""The FastAPI and Express shops are certified, and a copy with a bug breaks only its rules."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from shop_runner import EXAMPLES, collect_findings, run_hubspec

SHOPS = {"fastapi_shop.py": sys.executable, "express_shop.mjs": "node"}


@dataclass
class Bug:
    """What hubspec must find, and for each shop the old text and the new."""

    findings: set[str]
    fastapi: tuple[str, str]
    express: tuple[str, str]


BUGS = {
    "unsigned refunds": Bug(
        {"fail call.rejects-unsigned/refund_create"},
        fastapi=('"/refunds", dependencies=[Depends(verify_call)]', '"/refunds"'),
        express=(
            '"/refunds", verifyCall,',
            '"/refunds", (req, _, next) => { req.body = JSON.parse(req.body); next(); },',
        ),
    ),
    "an ignored idempotency key": Bug(
        {"warn call.idempotent/refund_create"},
        fastapi=("x_bailing_idempotency_key or new.id", "new.id"),
        express=('req.get("x-bailing-idempotency-key") ?? randomUUID()', "randomUUID()"),
    ),
    "another user's order": Bug(
        {
            f"fail call.isolates-subjects/{tool}"
            for tool in ("order_get", "order_cancel", "refund_create")
        },
        fastapi=(" or order.customer != customer", ""),
        express=("ownOrders(req).find(", "orders.find("),
    ),
    "a callback receiver that checks nothing": Bug(
        {f"fail callback.rejects-{what}" for what in ("unsigned", "bad-signature", "stale")},
        fastapi=(", dependencies=[Depends(verify_callback)]", ""),
        express=('"/bailing/callback", verifyCallback,', '"/bailing/callback",'),
    ),
    "a wrong output": Bug(
        {"warn call.output/order_get"},
        # FastAPI does not validate a response that the handler builds itself.
        fastapi=(
            "return own_order(order_id, customer)",
            'return Response(own_order(order_id, customer).model_dump_json(exclude={"status"}),'
            ' media_type="application/json")',
        ),
        express=(
            "res.json(order);",
            "res.json({ ...order, total_cents: `${order.total_cents}` });",
        ),
    ),
    "a missing route": Bug(
        {"fail call.accepts-valid/refund_create"},
        fastapi=("app.include_router(refunds)\n", ""),
        express=('app.post("/refunds"', 'app.post("/refunds/new"'),
    ),
}


def check_shop(shop: Path) -> tuple[int, dict[str, Any]]:
    start = shlex.join([SHOPS[shop.name], str(shop)])
    return run_hubspec(EXAMPLES / "hubspec.toml", "--start", start)


@pytest.fixture(params=SHOPS)
def shop(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    """A copy of a shop, beside its catalog and its packages."""
    shutil.copy(EXAMPLES / "express_shop.yaml", tmp_path)
    (tmp_path / "node_modules").symlink_to(os.environ["SHOP_NODE_MODULES"])
    return Path(shutil.copy(EXAMPLES / request.param, tmp_path))


def test_the_shop_is_certified_whole(shop: Path) -> None:
    code, report = check_shop(shop)
    assert collect_findings(report) == set()
    assert (code, report["certified"]) == (0, True)
    targets = {target["name"]: target for target in report["targets"]}
    assert targets["tools"]["coverage"] == {"tools": 4, "checked": 4, "verified": 4}
    passed = {
        result["rule"]
        for target in report["targets"]
        for result in target["results"]
        if result["outcome"] == "pass"
    }
    assert {"call.idempotent", "call.isolates-subjects", "call.output", "callback.repeat"} <= passed


@pytest.mark.parametrize("bug", BUGS.values(), ids=BUGS)
def test_a_bug_is_caught_on_its_own_rules(shop: Path, bug: Bug) -> None:
    old, new = bug.fastapi if shop.suffix == ".py" else bug.express
    source = shop.read_text("utf-8")
    assert source.count(old) == 1
    shop.write_text(source.replace(old, new), "utf-8")
    code, report = check_shop(shop)
    assert collect_findings(report) == bug.findings
    assert code == int(any(finding.startswith("fail") for finding in bug.findings))
