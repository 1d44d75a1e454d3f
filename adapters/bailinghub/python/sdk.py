"""hubspec sdk -- python3 sdk.py PATH_TO_BAILINGHUB"""

import importlib
import json
import sys
from collections.abc import Callable
from http.client import HTTPException
from operator import attrgetter
from pathlib import Path

from protocol import Json, catch_rejection, serve_ops

PACKAGE = Path(sys.argv[1], "sdk", "python")
sys.path.insert(0, str(PACKAGE))
sdk = importlib.import_module("bailing_connect")

# A function that this adapter cannot find is no defect of the SDK, so it ends the run at once.
try:
    attrgetter(
        "sign_tool_call",
        "verify_tool_call",
        "verify_callback",
        "sign_ticket",
        "authz_probe_response",
        "tool",
        "build_openapi_spec",
        "HubClient.run",
        "HubClient.get_job",
        "HubClient.send",
    )(sdk)
except AttributeError as missing:
    sys.exit(f"{missing}. The adapter is for BailingHub 0.13.0.")


def build_call(args: Json) -> Json:
    return {
        "secret": args["secret"],
        "method": args["method"],
        "path_with_query": args["path"],
        "body": args["body"],
        "on_behalf_of": args["subject"],
        "job_id": args["job_id"],
    }


def get_signature_headers(args: Json) -> Json:
    return {"timestamp": args["timestamp"], "signature": args["signature"]}


def sign_ticket(args: Json) -> Json:
    with catch_rejection(ValueError):
        ticket = sdk.sign_ticket(args["token"], args["uid"], expires_at=args.get("expires_at"))
    return {"ticket": ticket}


def respond_to_probe(args: Json) -> Json:
    seen = None

    async def deny_later() -> bool:
        return False

    def authorize(subject: str) -> object:
        nonlocal seen
        seen = subject
        if args["authorize"] == "throw":
            raise RuntimeError("the permission store is down")
        return deny_later() if args["authorize"] == "deny-async" else args["authorize"] == "allow"

    request = build_call(args) | get_signature_headers(args)
    status, body = sdk.authz_probe_response(**request, authorize=authorize)
    return {"status": status, "authorized": body["authorized"], "seen_subject": seen}


def build_spec(args: Json) -> Json:
    names = {
        "summary": "description",
        "subject_required": "requiresSubject",
        "approval_required": "confirm",
        "approval_when": "confirmWhen",
        "timeout_ms": "timeoutMs",
        "rate_limit": "rateLimit",
        "audit_sensitive": "sensitive",
    }
    with catch_rejection(ValueError):
        tools = [
            sdk.tool(**{names.get(name, name): value for name, value in tool.items()})
            for tool in args["tools"]
        ]
        return {"spec": sdk.build_openapi_spec(args["title"], args["version"], tools)}


def build_client_op(method: str) -> Callable[[Json], Json]:
    def call_hub(args: Json) -> Json:
        hub = sdk.HubClient(args.pop("base_url"), args.pop("token"))
        # An error status is a RuntimeError; urllib's and json's own errors are passed on.
        with catch_rejection(RuntimeError, OSError, HTTPException, json.JSONDecodeError):
            return {"response": getattr(hub, method)(**args)}

    return call_hub


OPS: dict[str, Callable[[Json], Json]] = {
    "call.sign": lambda args: {
        "signature": sdk.sign_tool_call(**build_call(args), ts=args["timestamp"])
    },
    "call.verify": lambda args: {
        "valid": sdk.verify_tool_call(**build_call(args), **get_signature_headers(args))
    },
    "callback.verify": lambda args: {
        "valid": sdk.verify_callback(args["secret"], args["body"], **get_signature_headers(args))
    },
    "ticket.sign": sign_ticket,
    "authz.respond": respond_to_probe,
    "spec.build": build_spec,
    "client.run": build_client_op("run"),
    "client.job": build_client_op("get_job"),
    "client.send": build_client_op("send"),
}


serve_ops(
    "BailingHub Python SDK",
    PACKAGE,
    OPS,
    spec_fields=["idempotent", "timeout_ms", "rate_limit", "audit_sensitive"],
)
