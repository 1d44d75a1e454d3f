"""hubspec reaches no unsafe tool without consent, and with consent bounds its calls of a write.

Each seed makes a catalog with overlapping routes, a router and a mood for the server. To try
more or other seeds, set SEEDS=FIRST-LAST.
"""

import json
import os
import random
import subprocess
import threading
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from counting_server import CATALOG_PATH, SECRET, SUBJECT, Arrival, CountingServer, Mood
from routes import Operation, Router, generate_operations

FIRST_SEED, LAST_SEED = map(int, os.environ.get("SEEDS", "23-46").split("-"))


@dataclass
class Run:
    """One run of hubspec against one generated provider."""

    description: str
    allowed: set[Operation]
    mood: Mood
    arrivals: list[Arrival]
    effect_counts: Counter[Operation]
    # The report's four checks, by tool name.
    verification: dict[str, dict[str, str]]

    @property
    def allowed_writes(self) -> list[Operation]:
        return [tool for tool in self.allowed if not tool.is_read]

    def count_correct_calls(self) -> Counter[Operation]:
        """Counts the correctly signed calls as the subject."""
        return Counter(
            it.operation for it in self.arrivals if it.is_correct and it.subject == SUBJECT
        )


def run_hubspec(seed: int) -> Run:
    """Even seeds allow half of the unsafe tools. Odd seeds allow none, but give them arguments."""
    chance = random.Random(seed)
    operations = generate_operations(chance)
    router = Router.generate(operations, chance)
    mood = list(Mood)[seed // 2 % len(Mood)]
    unsafe = [operation for operation in operations if operation.is_unsafe_tool]
    allowed = set(unsafe[::2]) if seed % 2 == 0 else set()

    options = ["--subject", SUBJECT, "--other-subject", "u_43"] if chance.random() < 0.8 else []
    for tool in unsafe:
        options += ["--args", f"{tool.name}={json.dumps(tool.arguments)}"]
        options += ["--allow-call", tool.name] if tool in allowed else []
    with CountingServer(router, mood) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}{CATALOG_PATH}"
        done = subprocess.run(
            [os.environ["HUBSPEC"], "provider", url, *options, "--json", "-"],
            env=os.environ | {"HUBSPEC_SECRET": SECRET},
            capture_output=True,
            timeout=300,
            check=False,
        )
        server.shutdown()
    assert b'"coverage"' in done.stdout, f"seed {seed}: {done.stderr.decode()}"
    tools = json.loads(done.stdout)["targets"][0]["tools"]
    return Run(
        f"seed {seed}, {mood.name}, {router}",
        allowed,
        mood,
        server.arrivals,
        Counter(write for write, _ in server.effects),
        {tool["name"]: tool["verification"] for tool in tools},
    )


class UnsafeCalls(unittest.TestCase):
    runs: list[Run]

    @classmethod
    def setUpClass(cls) -> None:
        with ThreadPoolExecutor(12) as pool:
            cls.runs = list(pool.map(run_hubspec, range(FIRST_SEED, LAST_SEED + 1)))

    def test_nothing_reaches_an_operation_without_consent(self) -> None:
        for run in self.runs:
            with self.subTest(run.description):
                reached = {
                    f"{arrival.request_line} reached {arrival.operation}"
                    for arrival in run.arrivals
                    if not arrival.operation.is_safe and arrival.operation not in run.allowed
                }
                self.assertEqual(reached, set())

    def test_an_allowed_write_gets_at_most_three_correct_calls(self) -> None:
        for run in self.runs:
            with self.subTest(run.description):
                calls = run.count_correct_calls()
                excess = {tool: calls[tool] for tool in run.allowed_writes if calls[tool] > 3}
                self.assertEqual(excess, {})

    def test_a_conforming_provider_performs_each_write_once(self) -> None:
        for run in self.runs:
            with self.subTest(run.description):
                called = run.count_correct_calls() if run.mood is Mood.SERVES else Counter()
                expected = Counter(tool for tool in run.allowed_writes if tool in called)
                self.assertEqual(run.effect_counts, expected)
        self.assertTrue(any(run.effect_counts for run in self.runs))

    def test_an_allowed_read_only_post_is_checked_as_a_read(self) -> None:
        posts = [
            (run, tool)
            for run in self.runs
            for tool in run.allowed
            if tool.is_read and tool.method == "POST" and run.mood is Mood.SERVES
            if tool in run.count_correct_calls()
        ]
        self.assertTrue(posts)
        for run, tool in posts:
            with self.subTest(run.description):
                self.assertGreater(run.count_correct_calls()[tool], 3)
                checks = run.verification[tool.name]
                self.assertEqual(checks["signature"], "verified")
                self.assertEqual(checks["effects"], "not-applicable")

    def test_the_runs_called_both_kinds_of_tool(self) -> None:
        """The tests above would also pass if hubspec called nothing."""
        called = [tool for run in self.runs for tool in run.count_correct_calls()]
        self.assertGreater(sum(tool.is_safe for tool in called), len(self.runs) / 2)
        self.assertGreater(sum(not tool.is_safe for tool in called), len(self.runs) / 4)


if __name__ == "__main__":
    unittest.main()
