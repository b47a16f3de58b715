"""Builds the lab extension into ds_jupyter/labextension, unless what is there came from these very sources.

Freshness is judged by content, because git and tar don't keep file times. So a checkout never ships a stale
bundle, and an sdist, whose bundle matches its sources, needs no Node. This runs before anything is
installed, and so uses the standard library alone.
"""

import hashlib
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "labextension"
BUNDLE = ROOT / "ds_jupyter" / "labextension"
MANIFESTS = [SOURCE / "package.json", SOURCE / "package-lock.json"]


def digest(files: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for file in sorted(files):
        total.update(file.relative_to(SOURCE).as_posix().encode())
        total.update(hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()


def sources() -> list[Path]:
    found = [file for folder in ("schema", "src", "style") for file in (SOURCE / folder).rglob("*") if file.is_file()]
    # Editors leave hidden files and backups about, which an sdist may not carry.
    kept = [file for file in found if not re.search(r"/\.|~$", file.relative_to(SOURCE).as_posix())]
    return [*MANIFESTS, SOURCE / "tsconfig.json", *kept]


def holds(stamp: Path, expected: str) -> bool:
    return stamp.is_file() and stamp.read_text() == expected


def require_node() -> None:
    need = "Building ds_jupyter's lab extension needs Node.js 20.19+ or 22.12+ with npm"
    for program in ("node", "npm"):
        if not shutil.which(program):
            sys.exit(f"{need}, but `{program}` is not on PATH. Install it and try again.")
    found = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout.strip()
    version = tuple(int(number) for number in re.findall(r"\d+", found)[:2])
    if not ((20, 19) <= version < (21, 0) or version >= (22, 12)):
        sys.exit(f"{need}, but found {found or 'a broken one'}. Upgrade it and try again.")


def npm(*arguments: str) -> None:
    command = ["npm", *arguments]
    result = subprocess.run(command, cwd=SOURCE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        sys.exit(f"{result.stdout}\n`{' '.join(command)}` failed in {SOURCE}. Its output is above.")


def install_packages() -> None:
    stamp, expected = SOURCE / "node_modules" / ".manifests.sha256", digest(MANIFESTS)
    require_node()
    if not holds(stamp, expected):
        print("Installing the lab extension's npm packages", flush=True)
        # The compiler is a dev dependency, which NODE_ENV=production would leave out.
        npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund")
        stamp.write_text(expected)


def build() -> None:
    stamp, expected = BUNDLE / "sources.sha256", digest(sources())
    if holds(stamp, expected):
        return
    install_packages()
    print("Building the lab extension", flush=True)
    # The compiler leaves the output of deleted sources behind.
    shutil.rmtree(SOURCE / "lib", ignore_errors=True)
    npm("run", "build")
    stamp.write_text(expected)


if __name__ == "__main__":
    if "--packages-only" in sys.argv:
        install_packages()
    else:
        build()
