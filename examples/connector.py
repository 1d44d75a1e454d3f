#!/usr/bin/env python3
"""A Kanyman HMAC v2 connector for the tool that connector.json defines.

HUBSPEC_SECRET=... python3 connector.py --port 8081

During a rotation, HUBSPEC_PREVIOUS_SECRET holds the key `connector-previous`.
"""

import argparse
import hashlib
import hmac
import json
import os
import re
import threading
import time
from collections import OrderedDict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PATH = "/kanyman/project-diagnostics"
KEY_VARIABLES = {
    "connector-current": "HUBSPEC_SECRET",
    "connector-previous": "HUBSPEC_PREVIOUS_SECRET",
}
WINDOW_SECONDS = 300
MAX_BODY_BYTES = 32 * 1024

PROJECTS: dict[str, list[dict[str, Any]]] = {
    "u_42": [{"ref": "prj_1", "name": "Billing service", "region": "eu-central", "healthy": True}],
    "u_43": [{"ref": "prj_2", "name": "Search index", "region": "us-east", "healthy": False}],
}


class HttpError(Exception):
    """Ends a request. The code is all that the caller learns."""

    def __init__(self, status: int, code: str) -> None:
        self.status = status
        self.code = code


class Nonces:
    """The nonces in use. Several servers would share them, as with Redis's SET NX EX."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.expiries: OrderedDict[str, float] = OrderedDict()

    def claim(self, nonce: str) -> bool:
        """Check and record in one step, so that only one of two racing requests wins."""
        with self.lock:
            now = time.time()
            while self.expiries and next(iter(self.expiries.values())) < now:
                self.expiries.popitem(last=False)
            if nonce in self.expiries:
                return False
            # A timestamp that is one window ahead stays valid for two.
            self.expiries[nonce] = now + 2 * WINDOW_SECONDS
            return True


class Connector(ThreadingHTTPServer):
    request_queue_size = 128  # The default of 5 drops connections in a burst.

    def __init__(self, port: int, keys: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.keys = keys
        self.nonces = Nonces()


class Handler(BaseHTTPRequestHandler):
    server: Connector
    timeout = 10

    def do_POST(self) -> None:
        try:
            body = self.read_body()
            self.check_target()
            self.verify(body)
            self.reply(200, get_diagnostics(parse_request(body)))
        except HttpError as error:
            self.reply(error.status, {"error": {"code": error.code}})

    # Without this, http.server responds to other methods with 501, which is not a rejection.
    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def read_body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not is_number(length):
            raise HttpError(411, "LENGTH_REQUIRED")
        if int(length) > MAX_BODY_BYTES:
            raise HttpError(413, "BODY_TOO_LARGE")
        return self.rfile.read(int(length))

    def check_target(self) -> None:
        if self.path.partition("?")[0] != PATH:
            raise HttpError(404, "NO_SUCH_TOOL")
        if "?" in self.path:
            raise HttpError(400, "QUERY_FORBIDDEN")
        if self.command != "POST":
            raise HttpError(405, "POST_ONLY")

    def verify(self, body: bytes) -> None:
        names = ["Key-Id", "Timestamp", "Nonce", "Body-SHA256", "Signature"]
        values = [self.headers.get(f"X-Kanyman-{name}", "") for name in names]
        key_id, timestamp, nonce, body_hash, signature = values
        if not all(values):
            raise HttpError(401, "MISSING_HEADER")
        if key_id not in self.server.keys:
            raise HttpError(401, "UNKNOWN_KEY")
        if not is_number(timestamp) or abs(time.time() - int(timestamp)) >= WINDOW_SECONDS:
            raise HttpError(401, "BAD_TIMESTAMP")
        if body_hash != hashlib.sha256(body).hexdigest():
            raise HttpError(401, "BAD_BODY_HASH")

        # http.server reads headers as Latin-1, so Latin-1 gives back the bytes that were sent.
        message = "\n".join([self.command, self.path, timestamp, nonce, body_hash])
        mac = hmac.new(self.server.keys[key_id], message.encode("latin-1"), "sha256")
        if not hmac.compare_digest(signature.encode("latin-1"), mac.hexdigest().encode()):
            raise HttpError(401, "BAD_SIGNATURE")

        # Last, so that a forged request cannot use up the nonce of a real one.
        if not self.server.nonces.claim(nonce):
            raise HttpError(401, "NONCE_USED")

    def reply(self, status: int, value: Any) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def parse_request(body: bytes) -> dict[str, Any]:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        raise HttpError(400, "BAD_JSON") from None
    if not isinstance(request, dict) or not isinstance(request.get("subject"), str):
        raise HttpError(400, "BAD_REQUEST")
    if request.get("input") != {}:  # The input schema is closed, and has no property.
        raise HttpError(422, "BAD_INPUT")
    return request


def get_diagnostics(request: dict[str, Any]) -> dict[str, Any]:
    """The subject of the safe probe owns nothing, so the probe needs no code of its own."""
    # An entity may name another user's project, so only the subject's own are searched.
    projects = PROJECTS.get(request["subject"], [])
    refs = [entity["ref"] for entity in request.get("entities", [])]
    selected = [project for project in projects if not refs or project["ref"] in refs]
    if refs and not selected:
        raise HttpError(404, "OBJECT_NOT_FOUND")
    return {"projects": selected}


def is_number(text: str) -> bool:
    """Stricter than int(), which also takes signs, underscores and other scripts' digits."""
    return re.fullmatch(r"[0-9]{1,18}", text) is not None


def main() -> None:
    parser = argparse.ArgumentParser(description="An example Kanyman HMAC v2 connector.")
    parser.add_argument("--port", type=int, default=8081, help="0 picks a free one")
    port = parser.parse_args().port
    keys = {
        key_id: secret.encode()
        for key_id, variable in KEY_VARIABLES.items()
        if (secret := os.environ.get(variable))
    }
    if "connector-current" not in keys:
        parser.error("set HUBSPEC_SECRET")
    with Connector(port, keys) as server:
        print(json.dumps({"url": f"http://127.0.0.1:{server.server_port}"}), flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
