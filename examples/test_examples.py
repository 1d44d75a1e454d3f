"""The examples conform, and hubspec notices each check that is taken out of a copy of them.

HUBSPEC=target/debug/hubspec python3 examples/test_examples.py
"""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ENVIRONMENT = os.environ | {
    "HUBSPEC_SECRET": "the-current-secret-of-the-examples",
    "HUBSPEC_CLIENT_TOKEN": "the-client-token-of-the-examples",
    "HUBSPEC_PREVIOUS_SECRET": "the-previous-secret-of-the-examples",
}

Edit = Callable[[str], str]
Faults = dict[str, tuple[list[Edit], set[str]]]


def run_command(*arguments: str, cwd: str | None = None) -> subprocess.CompletedProcess[bytes]:
    command = [str(Path(os.environ["HUBSPEC"]).resolve()), *arguments]
    return subprocess.run(
        command, env=ENVIRONMENT, cwd=cwd, capture_output=True, timeout=180, check=False
    )


def remove_check(code: str) -> Edit:
    """The edit that takes out the check which rejects with this error code."""
    return lambda source: replace(find_rejections(source)[code], "pass")(source)


def replace(old: str, new: str) -> Edit:
    def edit(source: str) -> str:
        assert source.count(old) == 1, f"{old!r} must occur once"
        return source.replace(old, new)

    return edit


def find_rejections(source: str) -> dict[str, str]:
    """The `raise` statement of each error code."""
    return {found[1]: found[0] for found in re.finditer(r'raise HttpError\(\d+, "(\w+)".*', source)}


STALE = {"fail catalog.rejects-stale", "fail call.rejects-stale"}
FORGED = {"fail catalog.rejects-bad-signature", "fail call.rejects-bad-signature"}
UNBOUND = "fail call.binds-request"
UNSIGNED = {"fail catalog.rejects-unsigned", "fail call.rejects-unsigned"}

# What is taken out: the edits that do it, and every rule that must then fail or warn.
PROVIDER_FAULTS: Faults = {
    "the whole verification": (
        [replace("self.verify_call(body)", "pass")],
        {*UNSIGNED, *STALE, *FORGED, UNBOUND},
    ),
    "bad_timestamp": (
        [remove_check("bad_timestamp")],
        STALE | FORGED,  # The rules on bad signatures hold the case of a missing timestamp.
    ),
    "the future half of the window": (
        [replace("abs(time.time()", "(time.time()")],
        STALE,
    ),
    "the timestamp's form": (
        [replace("not is_number(text) or", "not text or")],
        {"fail catalog.clean-rejection", "fail call.clean-rejection"},
    ),
    "bad_signature": (
        [remove_check("bad_signature")],
        {*FORGED, UNBOUND},
    ),
    "the query in the signature": (
        [replace("            self.path,\n", '            self.path.partition("?")[0],\n')],
        {"fail call.accepts-valid", "fail catalog.rejects-bad-signature", UNBOUND},
    ),
    "no-store": (
        [replace('self.send_header("Cache-Control", "private, no-store")', "pass")],
        {"fail catalog.no-store"},
    ),
    "the probe's look at the subject": (
        [replace('"authorized": self.subject in USERS', '"authorized": True')],
        {"fail call.authorizes-subject"},
    ),
    "unknown_subject": (
        [
            remove_check("unknown_subject"),
            replace('("owner", self.subject)', '("owner", self.subject or "u_42")'),
        ],
        {"fail call.authorizes-subject"},
    ),
    "the order's owner": (
        [replace(' and order["owner"] == self.subject', "")],
        {"fail call.isolates-subjects"},
    ),
    "the list's owner": (
        [replace('filters.add(("owner", self.subject))', "pass")],
        {"fail call.isolates-subjects"},
    ),
}
# What is taken out: the edits that do it, and the checks of the tool that are then not verified.
REFUND_FAULTS: Faults = {
    "nothing": ([], set()),
    "the refunded order's owner": (
        [replace('self.get_order(arguments["order_id"])["id"]', 'arguments["order_id"]')],
        {"authorization"},
    ),
    "the idempotency key": (
        [replace('self.headers.get("X-Bailing-Idempotency-Key")', "None")],
        {"effects"},
    ),
}
CALLBACK_STALE = "fail callback.rejects-stale"
CALLBACK_FORGED = "fail callback.rejects-bad-signature"
CALLBACK_FAULTS: Faults = {
    "the whole verification": (
        [replace("self.verify_callback(body)", "pass")],
        {"fail callback.rejects-unsigned", CALLBACK_STALE, CALLBACK_FORGED},
    ),
    "bad_timestamp": ([remove_check("bad_timestamp")], {CALLBACK_STALE, CALLBACK_FORGED}),
    "bad_signature": ([remove_check("bad_signature")], {CALLBACK_FORGED}),
    "the milliseconds": (
        [replace("ticks_per_second=1000", "ticks_per_second=1")],
        {"fail callback.accepts-valid"},
    ),
    "the client's token": (
        [replace("(self.server.client_token,", "(self.server.secret,")],
        {"fail callback.accepts-valid"},
    ),
}
CONNECTOR_FAULTS: Faults = {
    "BODY_TOO_LARGE": ([remove_check("BODY_TOO_LARGE")], {"fail v2.body-limit"}),
    "QUERY_FORBIDDEN": ([remove_check("QUERY_FORBIDDEN")], {"fail v2.no-query"}),
    "POST_ONLY": ([remove_check("POST_ONLY")], {"fail v2.post-only"}),
    "MISSING_HEADER": ([remove_check("MISSING_HEADER")], {"fail v2.rejects-unsigned"}),
    "UNKNOWN_KEY": (
        [
            remove_check("UNKNOWN_KEY"),
            replace("keys[key_id]", 'keys.get(key_id, self.server.keys["connector-current"])'),
        ],
        {"fail v2.key-id"},
    ),
    "BAD_TIMESTAMP": ([remove_check("BAD_TIMESTAMP")], {"fail v2.timestamp", "warn v2.window"}),
    "the window's size": (
        [replace("WINDOW_SECONDS = 300", "WINDOW_SECONDS = 3600")],
        {"warn v2.window"},
    ),
    "the timestamp's form": (
        [replace("not is_number(timestamp) or ", "")],
        {"fail v2.clean-rejection"},
    ),
    "BAD_BODY_HASH": ([remove_check("BAD_BODY_HASH")], {"fail v2.body-hash"}),
    "BAD_SIGNATURE": (
        [remove_check("BAD_SIGNATURE")],
        {
            "fail v2.rejects-bad-signature",
            "fail v2.binds-request",
            "warn v2.previous-key",
        },
    ),
    "NONCE_USED": ([remove_check("NONCE_USED")], {"fail v2.nonce"}),
    "the lock on the nonces": (
        [
            replace("with self.lock:", "if True:"),
            replace("self.expiries[nonce] =", "time.sleep(0.5); self.expiries[nonce] ="),
        ],
        {"fail v2.nonce"},
    ),
    "the nonce's place after the signature": (
        [
            replace("if not self.server.nonces.claim(nonce):", "if not unused:"),
            replace("message = ", "unused = self.server.nonces.claim(nonce); message = "),
        ],
        {"warn v2.nonce-not-burned"},
    ),
    "the project's owner": (
        [
            replace(
                "in projects if not refs or project",
                'in (PROJECTS["u_42"] if refs else projects) if not refs or project',
            )
        ],
        {"fail v2.isolates-subjects"},
    ),
    "BAD_INPUT": ([remove_check("BAD_INPUT")], {"warn v2.closed-input"}),
}


def list_findings(report: Any) -> set[str]:
    return {
        f"{result['outcome']} {result['rule']}"
        for result in report["targets"][0]["results"]
        if result["outcome"] in ("fail", "warn", "error")
    }


class Example(unittest.TestCase):
    file: str
    beyond_the_contract: tuple[str, ...]
    faults: Faults

    def build_arguments(self, url: str) -> list[str]:
        raise NotImplementedError

    def run_hubspec(
        self,
        edits: Sequence[Edit] = (),
        options: Sequence[str] = (),
        server_options: Sequence[str] = (),
    ) -> tuple[int, Any]:
        source = self.source
        for edit in edits:
            source = edit(source)
        with tempfile.TemporaryDirectory() as directory:
            copy = Path(directory, self.file)
            copy.write_text(source, "utf-8")
            with subprocess.Popen(
                [sys.executable, copy, "--port", "0", *server_options],
                env=ENVIRONMENT,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as server:
                try:
                    assert server.stdout
                    url = json.loads(server.stdout.readline())["url"]
                    done = run_command(*self.build_arguments(url), *options, "--json", "-")
                finally:
                    server.kill()
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return done.returncode, json.loads(done.stdout)

    @property
    def source(self) -> str:
        return (HERE / self.file).read_text("utf-8")

    def test_is_certified(self) -> None:
        code, report = self.run_hubspec()
        self.assertEqual(list_findings(report), set())
        self.assertEqual((code, report["certified"]), (0, True))

    def test_each_fault_is_found_on_its_own_rules(self) -> None:
        with ThreadPoolExecutor(3) as pool:
            runs = [pool.submit(self.run_hubspec, edits) for edits, _ in self.faults.values()]
        for (name, (_, expected)), run in zip(self.faults.items(), runs, strict=True):
            with self.subTest(name):
                code, report = run.result()
                self.assertEqual(list_findings(report), expected)
                self.assertEqual(code, int(any(line.startswith("fail") for line in expected)))

    def test_no_check_is_left_out_of_the_faults(self) -> None:
        self.assertEqual(
            set(find_rejections(self.source)) - set(self.faults), set(self.beyond_the_contract)
        )


class Provider(Example):
    file = "provider.py"
    beyond_the_contract = ("body_too_large", "not_found")
    faults = PROVIDER_FAULTS

    def build_arguments(self, url: str) -> list[str]:
        catalog = f"{url}/.well-known/bailing/tools.json"
        subjects = ["--subject", "u_42", "--other-subject", "u_43"]
        data = ["--args", 'order_get={"id":"1001"}', "--private-value", "555-0142"]
        return ["provider", catalog, *subjects, *data]

    def test_the_refund_is_certified_only_without_a_fault(self) -> None:
        for name, (edits, expected) in REFUND_FAULTS.items():
            with self.subTest(name), tempfile.TemporaryDirectory() as directory:
                database = str(Path(directory, "shop.db"))
                script = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).iterdump())"
                options = [
                    *("--allow-call", "refund_create"),
                    *("--args", 'refund_create={"order_id":"1001","amount_cents":500}'),
                    *("--state-command", shlex.join([sys.executable, "-c", script, database])),
                ]
                _, report = self.run_hubspec(edits, options, ["--refunds", "--database", database])
                checks = report["targets"][0]["tools"][-1]["verification"]
                unmet = {check for check, status in checks.items() if status != "verified"}
                self.assertEqual((unmet, report["certified"]), (expected, not expected))

    def test_init_and_run_certify_it_with_no_edit(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = str(listener.getsockname()[1])
        start = ["--start", shlex.join([sys.executable, str(HERE / self.file), "--port", port])]
        catalog = f"http://127.0.0.1:{port}/.well-known/bailing/tools.json"
        with tempfile.TemporaryDirectory() as directory:
            init = ["init", catalog, "--subject", "u_42", "--other-subject", "u_43"]
            for arguments in (init, ["run", "--require-certified"]):
                done = run_command(*arguments, *start, cwd=directory)
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


class CallbackReceiver(Example):
    file = "provider.py"
    beyond_the_contract = ("body_too_large", "not_found", "unknown_subject")
    faults = CALLBACK_FAULTS

    def build_arguments(self, url: str) -> list[str]:
        return ["callback", f"{url}/bailing/callback", "--secret-env", "HUBSPEC_CLIENT_TOKEN"]

    def test_is_certified_for_approval_requests(self) -> None:
        code, report = self.run_hubspec(options=["--event", "approval"])
        self.assertEqual((code, report["certified"], list_findings(report)), (0, True, set()))


class Connector(Example):
    file = "connector.py"
    beyond_the_contract = (
        "LENGTH_REQUIRED",
        "NO_SUCH_TOOL",
        "BAD_JSON",
        "BAD_REQUEST",
        "OBJECT_NOT_FOUND",
    )
    faults = CONNECTOR_FAULTS

    def build_arguments(self, url: str) -> list[str]:
        endpoint = f"{url}/kanyman/project-diagnostics"
        previous = ["--previous-key-id", "connector-previous"]
        subjects = ["--subject", "u_42", "--other-subject", "u_43"]
        entities = ["--entities", '[{"type":"project","ref":"prj_1"}]']
        definition = str(HERE / "connector.json")
        return ["connector", definition, "--url", endpoint, *previous, *subjects, *entities]

    def run_with_late_replay(self, *edits: Edit) -> tuple[int, Any]:
        """A certificate needs a wait of the window less 20 s, so this window is a small one."""
        small_window = replace("WINDOW_SECONDS = 300", "WINDOW_SECONDS = 25")
        return self.run_hubspec([small_window, *edits], ["--window", "25", "--replay-after", "5"])

    def test_is_certified(self) -> None:
        code, report = self.run_with_late_replay()
        self.assertEqual((code, report["certified"], list_findings(report)), (0, True, set()))

    def test_passes_but_is_not_certified_without_the_late_replay(self) -> None:
        code, report = self.run_hubspec()
        self.assertEqual((code, report["certified"], list_findings(report)), (0, False, set()))

    def test_the_late_replay_finds_a_nonce_that_is_forgotten(self) -> None:
        code, report = self.run_with_late_replay(replace("now + 2 * WINDOW_SECONDS", "now + 4"))
        self.assertEqual((code, list_findings(report)), (1, {"fail v2.nonce"}))


del Example  # unittest would run the base class too.

if __name__ == "__main__":
    unittest.main()
