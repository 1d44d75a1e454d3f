"""A provider that records each request which its router gives to an operation, signed or not."""

import enum
import hashlib
import hmac
import json
import re
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from routes import Operation, Router

CATALOG_PATH = "/tools.json"
SECRET = "the-secret-of-the-counting-server"
SUBJECT = "u_42"


class Mood(enum.Enum):
    """What a correct call of an unsafe tool gets. Each but the first invites another attempt."""

    SERVES = 200
    THROTTLES = 429
    IS_UNAVAILABLE = 503
    CRASHES = 500
    REFUSES = 401
    HANGS_UP = 0


@dataclass
class Arrival:
    request_line: str
    operation: Operation
    is_correct: bool
    subject: str


class CountingServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, router: Router, mood: Mood) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.router = router
        self.mood = mood
        self.arrivals: list[Arrival] = []
        # The business data: each write that was performed, with its deduplication key.
        self.effects: set[tuple[Operation, str]] = set()

    def catalog(self) -> dict[str, Any]:
        paths: dict[str, dict[str, Any]] = defaultdict(dict)
        for operation in self.router.operations:
            paths[operation.path][operation.method.lower()] = operation.openapi()
        return {"openapi": "3.0.3", "info": {"title": "Overlaps", "version": "1"}, "paths": paths}


class Handler(BaseHTTPRequestHandler):
    server: CountingServer
    # Kept connections matter here: a client may send a request again when one is closed under it.
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        # self.path has lost a doubled first slash.
        target = self.requestline.split()[1]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_correct = self.is_signed(target, body)
        if target.partition("?")[0] == CATALOG_PATH:
            return self.reply(200, self.server.catalog()) if is_correct else self.reply(401)
        operation = self.server.router.route(self.command, target)
        if operation is None:
            return self.reply(404)
        arrival = Arrival(f"{self.command} {target}", operation, is_correct, self.get_subject())
        self.server.arrivals.append(arrival)
        return self.call(operation, f"{target} {body!r}") if is_correct else self.reply(401)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def get_subject(self) -> str:
        return self.headers.get("X-Bailing-On-Behalf-Of", "")

    def perform_write(self, operation: Operation, arguments: str) -> None:
        """Deduplicates by idempotency key, or by `arguments` if `operation` is idempotent."""
        key = self.headers.get("X-Bailing-Idempotency-Key", str(uuid.uuid4()))
        self.server.effects.add((operation, arguments if operation.is_idempotent else key))

    def call(self, operation: Operation, arguments: str) -> None:
        mood = self.server.mood
        # A refused safe tool starts the search for a signing mistake, which tries other paths.
        if operation.is_safe and (mood, operation.name) != (Mood.REFUSES, "safe_0"):
            mood = Mood.SERVES
        if self.get_subject() != SUBJECT:
            self.reply(403)
        elif mood is Mood.HANGS_UP:
            self.close_connection = True
        elif mood is Mood.SERVES:
            result: dict[str, Any] = {
                "id": f"object-of-{operation.name}",
                "owner": "a private name",
            }
            if operation.is_read:
                result["notes"] = sorted(write.name for write, _ in self.server.effects.copy())
            else:
                self.perform_write(operation, arguments)
            self.reply(200, result)
        else:
            self.reply(mood.value)

    def is_signed(self, target: str, body: bytes) -> bool:
        timestamp, subject, job, signature = (
            ", ".join(self.headers.get_all(f"X-Bailing-{name}", []))
            for name in ("Timestamp", "On-Behalf-Of", "Job-Id", "Signature")
        )
        if not re.fullmatch("[0-9]+", timestamp) or abs(time.time() - int(timestamp)) >= 300:
            return False
        fields = [timestamp, self.command, target, hashlib.sha256(body).hexdigest(), subject, job]
        mac = hmac.new(SECRET.encode(), ".".join(fields).encode(), "sha256")
        return signature == f"sha256={mac.hexdigest()}"

    def reply(self, status: int, value: Any = None) -> None:
        body = json.dumps(value or {"error": status}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "private, no-store")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
