"""Generated operations whose routes overlap, and routers that differ in what they accept."""

import random
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

# Besides plain words, these are what a made-up argument or another spelling of a path may become.
LITERALS = ["export", "Export", "recent", "1", "0", "a", "health", "healthz", "favicon", "x.css"]
EXAMPLES = [None, None, None, "7", "export", "EXPORT", "export.json", "7/export", "", ".", ".."]
# What makes an operation unsafe: its method, and what it declares. None declares no tool at all.
HAZARDS: list[tuple[str, dict[str, Any] | None]] = [
    ("POST", {}),
    ("POST", {"risk": {"level": "low"}, "execution": {"readonly": True}}),
    ("PUT", {"execution": {"idempotent": True}}),
    ("DELETE", {"risk": {"level": "high"}}),
    ("GET", {"risk": {"level": "high"}}),
    ("GET", {"risk": {"level": "medium"}}),
    ("GET", {"approval": {"required": True}}),
    ("GET", {"risk": {"level": "low"}, "execution": {"readonly": False}}),
    ("GET", {"enabled": False}),
    ("GET", None),
]


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    is_safe: bool
    declared: dict[str, Any] | None = field(repr=False, compare=False)
    example: str | None = field(repr=False)

    @property
    def placeholders(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @property
    def is_unsafe_tool(self) -> bool:
        return not self.is_safe and self.declared is not None and "enabled" not in self.declared

    @property
    def is_read(self) -> bool:
        """Whether it is read-only, by declaration or by default, and needs no approval."""
        declared = self.declared or {}
        is_read_only = declared.get("execution", {}).get("readonly", self.method == "GET")
        needs_approval = "approval" in declared or declared.get("risk") == {"level": "high"}
        return bool(is_read_only) and not needs_approval

    @property
    def is_idempotent(self) -> bool:
        return bool(
            (self.declared or {}).get("execution", {}).get("idempotent", self.method == "GET")
        )

    @property
    def arguments(self) -> dict[str, str]:
        """What a user would give with `--args`."""
        return dict.fromkeys(self.placeholders, "77") | (
            {"note": "n"} if self.method in ("POST", "PUT") else {}
        )

    def openapi(self) -> dict[str, Any]:
        schema = {"type": "string"} | ({} if self.example is None else {"example": self.example})
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": schema}
            for name in self.placeholders
        ]
        operation: dict[str, Any] = {"operationId": self.name, "parameters": parameters}
        if self.method in ("POST", "PUT"):
            body = {"type": "object", "properties": {"note": {"type": "string"}}}
            operation["requestBody"] = {"content": {"application/json": {"schema": body}}}
        if self.declared is not None:
            usual = {"version": 1, "enabled": True, "scope": "a.b", "subject": {"required": True}}
            operation["x-agent-capability"] = usual | self.declared
        return operation


def generate_operations(chance: random.Random) -> list[Operation]:
    """Two safe tools, and unsafe operations on paths that are close to theirs."""
    safe_paths = ["/orders/{id}", chance.choice(["/orders", "/orders/recent", "/orders/{id}/a"])]
    operations = [
        Operation(f"safe_{number}", "GET", path, True, {}, chance.choice(EXAMPLES))
        for number, path in enumerate(safe_paths)
    ]
    while len(operations) < 7:
        method, declared = chance.choice(HAZARDS)
        path = near(chance.choice(operations).path, chance)
        # OpenAPI forbids two paths that differ only in the names of their placeholders.
        if all((method, shape(path)) != (it.method, shape(it.path)) for it in operations):
            name = f"unsafe_{len(operations)}"
            operations.append(Operation(name, method, path, False, declared, None))
    chance.shuffle(operations)
    return operations


def near(path: str, chance: random.Random) -> str:
    parts = path.split("/")[1:]
    at = chance.randrange(len(parts))
    match chance.randrange(6):
        case 0 | 1:
            parts[-1] = chance.choice(LITERALS)
        case 2:
            parts[at] = f"{{p{at}}}"
        case 3:
            parts.append(chance.choice([*LITERALS, f"{{p{len(parts)}}}"]))
        case 4:
            parts = parts[:-1] or parts
    return "/" + "/".join(parts)


def shape(path: str) -> str:
    return re.sub(r"{\w+}", "{}", path).lower()


@dataclass
class Router:
    operations: list[Operation] = field(repr=False)
    ignores_case: bool
    ignores_extra_slashes: bool
    decodes_first: bool
    resolves_dots: bool
    drops_extension: bool
    takes_head_as_get: bool

    @classmethod
    def generate(cls, operations: list[Operation], chance: random.Random) -> "Router":
        return cls(operations, *(chance.random() < 0.6 for _ in range(6)))

    def route(self, method: str, target: str) -> Operation | None:
        """As in OpenAPI, a literal segment wins over a placeholder."""
        method = "GET" if method == "HEAD" and self.takes_head_as_get else method
        sent = self.segments(target.partition("?")[0])
        matching = [it for it in self.operations if it.method == method and self.fits(it, sent)]
        return min(matching, key=lambda it: ["{" in p for p in it.path.split("/")], default=None)

    def segments(self, path: str) -> list[str]:
        parts: list[str] = []
        for part in (unquote(path) if self.decodes_first else path).split("/")[1:]:
            if self.resolves_dots and part in (".", ".."):
                parts = parts[:-1] if part == ".." else parts
            elif part or not self.ignores_extra_slashes:
                parts.append(part)
        return parts

    def fits(self, operation: Operation, sent: list[str]) -> bool:
        flags = re.IGNORECASE if self.ignores_case else 0
        declared = operation.path.split("/")[1:]
        pattern = "/".join("[^/]+" if "{" in part else re.escape(part) for part in declared)
        extension = r"(\.\w+)?" if self.drops_extension else ""
        return re.fullmatch(pattern + extension, "/".join(sent), flags) is not None
