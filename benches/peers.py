"""Installs each peer from its package on first use, and notes its version."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from processes import ENVIRONMENT, Command

SOURCES = Path(__file__).resolve().parent / "peer-files"
HURL = "8.0.1"
NODE = "26"
PYTHON_PACKAGES = {"pytest": "9.2.0", "requests": "2.34.2"}


class Peers:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.versions: dict[str, str] = {}

    def system(self, program: str, version_flag: str) -> str:
        """A program that comes from the system's packages."""
        path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
        if not path:
            sys.exit(f"install {program}; docs/performance.md lists what the benchmarks need")
        self.note(program, [path, version_flag])
        return path

    def npm(self, package: str) -> Path:
        folder = self.npm_folder / "node_modules" / package
        self.versions[package] = json.loads((folder / "package.json").read_bytes())["version"]
        return folder

    def npm_command(self, package: str, program: str) -> Command:
        self.npm(package)
        return [self.node, self.npm_folder / "node_modules" / ".bin" / program]

    @cached_property
    def node(self) -> Path:
        prefix = self.cache / "node"
        if not (prefix / "bin" / "node").exists():
            install(["micromamba", "create", "-yp", prefix, "-c", "conda-forge", f"nodejs={NODE}"])
        self.note("Node", [prefix / "bin" / "node", "--version"])
        return prefix / "bin" / "node"

    @cached_property
    def npm_folder(self) -> Path:
        folder = self.cache / "npm"
        folder.mkdir(parents=True, exist_ok=True)
        manifest, installed = (SOURCES / "package.json").read_bytes(), folder / "installed.json"
        if not installed.exists() or installed.read_bytes() != manifest:
            (folder / "package.json").write_bytes(manifest)
            quiet = ["--ignore-scripts", "--no-audit", "--no-fund"]
            install([self.node, self.node.with_name("npm"), "install", "--prefix", folder, *quiet])
            installed.write_bytes(manifest)
        return folder

    @cached_property
    def hurl(self) -> Path:
        root = self.cache / "hurl"
        install(["cargo", "install", "--quiet", "--locked", "--root", root, f"hurl@{HURL}"])
        self.versions["hurl"] = HURL
        return root / "bin" / "hurl"

    @cached_property
    def wiremock_crate(self) -> Path:
        folder = self.cache / "wiremock-crate"
        shutil.copytree(SOURCES / folder.name, folder, dirs_exist_ok=True)
        manifest, target = folder / "Cargo.toml", folder / "target"
        install(["cargo", "build", "-qr", "--manifest-path", manifest, "--target-dir", target])
        self.note("the wiremock crate", ["grep", "^wiremock ", manifest])
        return target / "release" / "wiremock-peer"

    @cached_property
    def python(self) -> Path:
        folder = self.cache / "venv"
        if not (folder / "bin" / "pip").exists():
            install([sys.executable, "-m", "venv", folder])
        pins = [f"{name}=={version}" for name, version in PYTHON_PACKAGES.items()]
        install([folder / "bin" / "pip", "install", "-q", "--disable-pip-version-check", *pins])
        self.versions |= PYTHON_PACKAGES
        self.note("Python", [folder / "bin" / "python", "--version"])
        return folder / "bin" / "python"

    def note(self, name: str, command: Command) -> None:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        self.versions[name] = re.findall(r"\d+\.\d+\.\d+", done.stdout + done.stderr)[0]


def install(command: Command) -> None:
    subprocess.run(list(map(str, command)), env=ENVIRONMENT, stdout=sys.stderr, check=True)
