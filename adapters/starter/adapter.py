#!/usr/bin/env python3
"""A starter adapter. Copy it, call your own code from each op, and run it as you go:

    hubspec sdk -- python3 adapter.py sdk
    hubspec hub -- python3 adapter.py hub

Only `call.sign` has a body, as a model. An op that you have not written yet is reported as
unsupported, so its cases are skipped. Translate names and types, and nothing else: a check that
lives in the adapter hides a defect in your code. docs/sdk-adapters.md and docs/adapters.md have
every op, with those of Kanyman HMAC v2.
"""

import hashlib
import hmac
import json
import sys
import traceback
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Op = Callable[[Json], Json]

NAME = "my-implementation"
VERSION = "0.1.0"
# The optional tool fields that your `spec.build` takes: any of "idempotent", "timeout_ms",
# "rate_limit" and "audit_sensitive".
SPEC_FIELDS: list[str] = []


class RefusedError(Exception):
    """Raise this where your code says no on purpose. Any other exception counts as a crash."""


def sign_call(args: Json) -> Json:
    # Replace this body with a call to your SDK.
    body_hash = hashlib.sha256(args["body"].encode()).hexdigest()
    message = "{timestamp}.{method}.{path}.{0}.{subject}.{job_id}".format(body_hash, **args)
    mac = hmac.new(args["secret"].encode(), message.encode(), "sha256")
    return {"signature": f"sha256={mac.hexdigest()}"}


# Put a function in place of each None. The comments give arguments -> result; `?` may be absent.
SDK_OPS: dict[str, Op | None] = {
    # secret, timestamp (an integer), method, path, body, subject, job_id -> signature
    "call.sign": sign_call,
    # The same, with timestamp and signature as header strings or None -> valid
    "call.verify": None,
    # secret, body, timestamp, signature -> valid
    "callback.verify": None,
    # token, uid, expires_at? -> ticket
    "ticket.sign": None,
    # As call.verify, and authorize: allow, deny, deny-async or throw
    # -> status, authorized, seen_subject
    "authz.respond": None,
    # title, version, tools -> spec
    "spec.build": None,
    # The next two alone are the profile bailing-client.
    # base_url, token, request_id, route, input, metadata?, callback_url? -> response
    "client.run": None,
    # base_url, token, job_id -> response
    "client.job": None,
    # base_url, token, request_id, channel, to, text -> response
    "client.send": None,
}
HUB_OPS: dict[str, Op | None] = {
    # provider, secret, base_url, policy?, and spec_url or spec -> nothing
    "provider.set": None,
    # provider -> status, applied (also when the refresh fails)
    "catalog.refresh": None,
    # provider, subject?, scopes? -> tools: [{name, risk}]
    "catalog.tools": None,
    # provider, tool, args, job_id, subject?, scopes?
    # -> outcome: "sent" with status, job_id? and ok?, or "approval_required"
    "tool.call": None,
    # These four are for the profile bailing-server.
    # route, tools?: {provider, subject_field, approval_url} -> url, route?
    "route.create": None,
    # client, route, callback_origin, chat, runs_per_minute? -> token, chat_entry?
    "client.create": None,
    # job_id, calls: [{tool, args}], end?: {status, text} -> nothing
    "job.play": None,
    # provider -> probe_passed, shown
    "provider.inspect": None,
    # These three are for the profile bailing-reliability.
    # nothing -> nothing, once the killed hub serves again
    "hub.restart": None,
    # client, enabled?, rotate_token? -> token
    "client.update": None,
    # job_id -> records
    "job.audit": None,
}


def handle_request(ops: dict[str, Op], name: str, args: Json) -> Json:
    if name == "hello":
        hello = {"name": NAME, "version": VERSION, "ops": list(ops), "spec_fields": SPEC_FIELDS}
        return {"result": hello}
    try:
        return {"result": ops[name](args)}
    except RefusedError as error:
        return {"error": {"kind": "refused", "message": str(error)}}
    except NotImplementedError as error:  # For an input that your API cannot express.
        return {"error": {"kind": "unsupported", "message": str(error)}}
    except Exception as error:
        traceback.print_exc()
        return {"error": {"kind": "crashed", "message": repr(error)}}


def main() -> None:
    table = HUB_OPS if sys.argv[1:] == ["hub"] else SDK_OPS
    ops = {name: op for name, op in table.items() if op}
    # Standard output belongs to the protocol, so whatever your code prints goes to the log.
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply = handle_request(ops, request["op"], request["args"])
        print(json.dumps({"id": request["id"], **reply}), file=replies, flush=True)


if __name__ == "__main__":
    main()
