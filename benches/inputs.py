"""Catalogs made from a seed, and signatures made without hubspec."""

import hashlib
import hmac
import json
import time
from random import Random
from typing import Any

from processes import SECRET

CATALOG_PATH = "/.well-known/bailing/tools.json"
NOUNS = ["order", "refund", "invoice", "customer", "staff", "product", "ticket", "shipment"]
WORDS = [*NOUNS, "the", "of", "for", "latest", "open", "regional", "Zürich", "订单"]


def catalog_of_size(seed: int, size: int) -> str:
    """Reads and writes, as many as fit in `size` bytes."""
    random = Random(seed)
    paths: dict[str, Any] = {}
    room = size - len(document({}).encode())
    while True:
        path, item = (write_tool if random.random() < 0.4 else read_tool)(random, len(paths))
        room -= len(json.dumps({path: item}, ensure_ascii=False).encode())
        if room < 0:
            return document(paths)
        paths[path] = item


def catalog_of_safe_tools(seed: int, count: int) -> str:
    random = Random(seed)
    return document(dict(read_tool(random, index) for index in range(count)))


def signed_get(target: str, subject: str = "", job: str = "") -> dict[str, str]:
    """Headers that stay valid for five minutes."""
    timestamp = str(int(time.time()))
    message = ".".join([timestamp, "GET", target, hashlib.sha256().hexdigest(), subject, job])
    headers = {
        "X-Bailing-Timestamp": timestamp,
        "X-Bailing-Signature": f"sha256={mac(message)}",
        "X-Bailing-On-Behalf-Of": subject,
        "X-Bailing-Job-Id": job,
    }
    return {name: value for name, value in headers.items() if value}


def signed_v2_post(path: str, key_id: str, nonce: str, body: bytes) -> dict[str, str]:
    timestamp, body_hash = str(int(time.time())), hashlib.sha256(body).hexdigest()
    return {
        "X-Kanyman-Key-Id": key_id,
        "X-Kanyman-Timestamp": timestamp,
        "X-Kanyman-Nonce": nonce,
        "X-Kanyman-Body-SHA256": body_hash,
        "X-Kanyman-Signature": mac("\n".join(["POST", path, timestamp, nonce, body_hash])),
    }


def mac(message: str) -> str:
    return hmac.digest(SECRET.encode(), message.encode(), "sha256").hex()


def document(paths: dict[str, Any]) -> str:
    root = {"openapi": "3.0.3", "info": {"title": "Generated", "version": "1.0.0"}, "paths": paths}
    return json.dumps(root, ensure_ascii=False)


def read_tool(random: Random, index: int) -> tuple[str, dict[str, Any]]:
    noun = random.choice(NOUNS)
    operation = tool(random, f"{noun}_search_{index}", f"{noun}.read", risk={"level": "low"})
    operation["parameters"] = [
        {"name": name, "in": "query", "description": prose(random), "schema": {"type": "string"}}
        for name in ["status", "city"]
    ]
    return f"/{noun}s/{index}", {"get": operation}


def write_tool(random: Random, index: int) -> tuple[str, dict[str, Any]]:
    noun = random.choice(NOUNS)
    operation = tool(
        random,
        f"{noun}_create_{index}",
        f"{noun}.write",
        risk={"level": random.choice(["medium", "high"])},
        approval={"when": [{"param": "amount", "op": ">", "value": random.randrange(10_000)}]},
        execution={"timeout_ms": 5000, "rate_limit": {"count": 30, "window": "1m"}},
    )
    fields = {"amount": "number", "reason": "string", "notify": "boolean"}
    schema = {
        "type": "object",
        "required": ["amount"],
        "properties": {
            name: {"type": kind, "description": prose(random)} for name, kind in fields.items()
        },
    }
    operation["requestBody"] = {"content": {"application/json": {"schema": schema}}}
    return f"/{noun}s/{index}", {"post": operation}


def tool(random: Random, name: str, scope: str, **declared: Any) -> dict[str, Any]:
    always = {"version": 1, "enabled": True, "scope": scope, "subject": {"required": True}}
    return {
        "operationId": name,
        "summary": prose(random),
        "responses": {"200": {"description": prose(random)}},
        "x-agent-capability": always | declared,
    }


def prose(random: Random) -> str:
    return " ".join(random.choices(WORDS, k=random.randint(3, 9)))
