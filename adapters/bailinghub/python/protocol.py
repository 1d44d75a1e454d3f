"""The adapter protocol, for the adapters that run on Python."""

import json
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class RefusedError(Exception):
    """The implementation rejected the input on purpose."""


class UnsupportedError(Exception):
    """The implementation's API cannot express the input."""


ERROR_KINDS: dict[type[Exception], str] = {RefusedError: "refused", UnsupportedError: "unsupported"}


@contextmanager
def catch_rejection(*error_types: type[Exception]) -> Iterator[None]:
    """Convert each exception of `error_types` to a `RefusedError`."""
    try:
        yield
    except error_types as error:
        raise RefusedError(error) from error


def serve_ops(
    name: str, package: Path, ops: dict[str, Callable[[Json], Json]], **hello_fields: object
) -> None:
    """Respond to requests until standard input ends. `package` holds the `pyproject.toml`."""
    project = tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]
    hello = {"name": name, "version": project["version"], "ops": list(ops), **hello_fields}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            result = hello if request["op"] == "hello" else ops[request["op"]](request["args"])
            reply: Json = {"result": result}
        except Exception as error:
            kind = ERROR_KINDS.get(type(error), "crashed")
            reply = {"error": {"kind": kind, "message": repr(error)}}
        print(json.dumps({"id": request["id"], **reply}), flush=True)
