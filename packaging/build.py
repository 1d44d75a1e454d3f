#!/usr/bin/env python3
"""Builds hubspec's packages for this machine: a wheel, npm packages and an archive.

maturin compiles the binary into the wheel. The other packages take it from there, so all hold the
same binary. It needs Python 3.11, Rust, a C compiler and npm.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any
from zipfile import ZipFile

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
TOOLS = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "packaging-tools"
TOOLS_BIN = TOOLS / ("Scripts" if os.name == "nt" else "bin")
WORKSPACE = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["workspace"]["package"]
VERSION: str = WORKSPACE["version"]


@dataclass(frozen=True)
class Platform:
    wheel_tag: str
    rust_target: str
    node_os: str
    node_cpu: str

    @property
    def program(self) -> str:
        return "hubspec.exe" if self.node_os == "win32" else "hubspec"

    @property
    def npm_name(self) -> str:
        return f"hubspec-{self.node_os}-{self.node_cpu}"


PLATFORMS = [
    Platform("*linux*_x86_64", "x86_64-unknown-linux-gnu", "linux", "x64"),
    Platform("*linux*_aarch64", "aarch64-unknown-linux-gnu", "linux", "arm64"),
    Platform("macosx_*_x86_64", "x86_64-apple-darwin", "darwin", "x64"),
    Platform("macosx_*_arm64", "aarch64-apple-darwin", "darwin", "arm64"),
    Platform("win_amd64", "x86_64-pc-windows-msvc", "win32", "x64"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--binary", type=Path, help="pack this binary, for this machine only")
    source.add_argument("--wheels", type=Path, nargs="+", help="pack these wheels' binaries")
    args = parser.parse_args()
    out: Path = args.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        wheels = args.wheels or [build_wheel(args.binary, work / "wheel")]
        platforms = [repack(wheel, work, out) for wheel in wheels]
        pack_launcher(platforms, work / "launcher", out)
    print(*sorted(out.iterdir()), sep="\n")


def build_wheel(binary: Path | None, work: Path) -> Path:
    if not TOOLS_BIN.exists():
        venv.create(TOOLS, with_pip=True)
    quiet = ["--quiet", "--disable-pip-version-check"]
    run("python", "-m", "pip", "install", *quiet, "--requirement", HERE / "requirements.txt")
    work.mkdir()
    if binary:
        wrap_in_wheel(binary, work)
    else:
        old_glibc = ["--zig", "--compatibility", "manylinux2014"] if sys.platform == "linux" else []
        run("maturin", "build", "--profile", "dist", *old_glibc, "--out", work)
    return next(work.glob("*.whl"))


def wrap_in_wheel(binary: Path, work: Path) -> None:
    """The wheel that maturin would make of `binary`. Its tag promises no other machine."""
    content = work / "content"
    content.mkdir()
    run("maturin", "pep517", "write-dist-info", "--metadata-directory", content)
    # Python has its own notation for a version: 0.2.0-rc.1 is 0.2.0rc1.
    [metadata] = content.glob("*.dist-info")
    scripts = metadata.with_suffix(".data") / "scripts"
    scripts.mkdir(parents=True)
    shutil.copy(binary, scripts / f"hubspec{binary.suffix}")
    tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    description = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{tag}\n"
    (metadata / "WHEEL").write_text(description)
    run("wheel", "pack", content, "--dest-dir", work)


def repack(wheel: Path, work: Path, out: Path) -> Platform:
    """Puts `wheel` into `out`, with the archive and the npm package of its platform."""
    _, python_version, *_, tag = wheel.stem.split("-")
    platform = next((it for it in PLATFORMS if fnmatch(tag, it.wheel_tag)), None)
    if platform is None:
        sys.exit(f"{wheel.name} is for a platform that {Path(__file__).name} does not list")
    if wheel.parent.resolve() != out:
        shutil.copy(wheel, out)
    directory = work / f"hubspec-{VERSION}-{platform.rust_target}"
    directory.mkdir()
    with ZipFile(wheel) as files:
        binary = files.read(f"hubspec-{python_version}.data/scripts/{platform.program}")
    (directory / platform.program).write_bytes(binary)
    (directory / platform.program).chmod(0o755)
    shutil.copy(ROOT / "LICENSE", directory)
    pack_archive(directory, "zip" if platform.node_os == "win32" else "gztar", out)
    manifest = {
        "name": platform.npm_name,
        "description": f"The hubspec binary for {platform.rust_target}",
        "os": [platform.node_os],
        "cpu": [platform.node_cpu],
        "preferUnplugged": True,
    }
    libc = {"libc": ["glibc"]} if platform.node_os == "linux" else {}
    pack_npm(directory, manifest | libc, out)
    return platform


def pack_archive(directory: Path, kind: str, out: Path) -> None:
    archive = Path(
        shutil.make_archive(str(out / directory.name), kind, directory.parent, directory.name)
    )
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_bytes(f"{digest}  {archive.name}\n".encode())


def pack_launcher(platforms: list[Platform], directory: Path, out: Path) -> None:
    """The npm package `hubspec`. npm installs the one optional dependency that fits the machine."""
    shutil.copytree(HERE / "npm", directory)
    for name in ("LICENSE", "README.md"):
        shutil.copy(ROOT / name, directory)
    manifest = json.loads((directory / "package.json").read_bytes())
    manifest["optionalDependencies"] = {platform.npm_name: VERSION for platform in platforms}
    pack_npm(directory, manifest, out)


def pack_npm(directory: Path, manifest: dict[str, Any], out: Path) -> None:
    manifest = manifest | {"version": VERSION, "license": WORKSPACE["license"]}
    # npm's trusted publishing requires the repository that the workflow runs in.
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        manifest["repository"] = f"github:{repository}"
    (directory / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    run("npm", "pack", directory, "--pack-destination", out, "--loglevel", "error")


def run(program: str, *arguments: object) -> None:
    path = f"{TOOLS_BIN}{os.pathsep}{os.environ['PATH']}"
    command = [shutil.which(program, path=path) or sys.exit(f"install {program} first")]
    command += map(str, arguments)
    environment = os.environ | {"PATH": path}
    done = subprocess.run(command, cwd=ROOT, env=environment, stdout=sys.stderr, check=False)
    if done.returncode != 0:
        sys.exit(f"{program} failed")


if __name__ == "__main__":
    main()
