"""A copy of the project, in which sources are rewritten and built."""

import json
import subprocess
from pathlib import Path

from switches import SWITCH, Mutant, mutant_at, switched

ROOT = Path(__file__).resolve().parent.parent
CRATES = ["contract", "reference-hub"]
PACKAGES = [f"--package=hubspec-{crate}" for crate in CRATES]


def original(file: str) -> str:
    return (ROOT / file).read_text(encoding="utf-8")


class Tree:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def reset(self) -> None:
        listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
            self.write(name, (ROOT / name).read_bytes())

    def write(self, name: str, content: bytes) -> None:
        """Leaves an unchanged file alone, so that Cargo does too."""
        path = self.folder / name
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def cargo(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        # In a shared target folder, Cargo would take a mutated crate for the project's own.
        command = ["cargo", *arguments, "--message-format=json", "--target-dir=target"]
        return subprocess.run(command, cwd=self.folder, text=True, capture_output=True, check=False)

    def build(self, *arguments: str) -> str | None:
        built = self.cargo("build", "--bin", "hubspec", *arguments)
        binaries = [json.loads(line).get("executable") for line in built.stdout.splitlines()]
        return next(filter(None, binaries), None)

    def switch(self, mutants: list[Mutant]) -> list[Mutant]:
        """Writes the mutants in, and returns those that compile."""
        files = {mutant.file for mutant in mutants} | {f"{crate}/src/lib.rs" for crate in CRATES}
        while True:
            texts = {
                file: switched(original(file), (it for it in mutants if it.file == file))
                for file in files
            }
            for file, text in texts.items():
                self.write(file, (text + SWITCH * file.endswith("/lib.rs")).encode())
            checked = self.cargo("check", *PACKAGES)
            if checked.returncode == 0:
                return mutants
            messages = [json.loads(line).get("message") for line in checked.stdout.splitlines()]
            errors = [it for it in messages if it and it["level"] == "error"]
            broken = {
                mutant_at(texts[span["file_name"]], span["line_start"])
                for error in errors
                for span in error["spans"]
                if span["is_primary"] and span["file_name"] in texts
            }
            if not broken - {0}:
                raise SystemExit("".join(error["rendered"] for error in errors) + checked.stderr)
            mutants = [mutant for mutant in mutants if mutant.number not in broken]
