"""Check format and style: of the whole tree, or of the files under the paths given."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import pypi
from lab.cache import MissingTool, capture
from lab.machine import ROOT
from tools import tidy

Check = tuple[str, list[str]]


def _files(paths: list[str]) -> list[Path]:
    listing = ("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--")
    names = capture(*listing, *paths, cwd=ROOT).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def _is_shell_script(file: Path) -> bool:
    first_line = file.read_bytes().partition(b"\n")[0]
    return first_line.startswith(b"#!") and first_line.endswith(b"sh")


def _quick_checks(files: list[Path]) -> Iterator[Check]:
    if c_family := [str(file) for file in files if file.suffix in {".c", ".h", ".cpp", ".hpp"}]:
        yield "clang-format", ["clang-format-19", "--dry-run", "--Werror", *c_family]
        yield "layers", [sys.executable, "-m", "tools.layers"]
    if scripts := [str(file) for file in files if _is_shell_script(file)]:
        yield "shellcheck", ["shellcheck", *scripts]
    if python := [str(file) for file in files if file.suffix == ".py"]:
        yield "ruff check", [str(pypi.ruff()), "check", *python]
        yield "ruff format", [str(pypi.ruff()), "format", "--diff", *python]
    if typed := [name for name in python if not Path(name).is_relative_to(ROOT / "tests")]:
        yield "mypy", [sys.executable, "-m", "mypy", *typed]


def _passes(check: Check) -> bool:
    title, command = check
    start = time.monotonic()
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    passed = done.returncode == 0
    details = "" if passed else f"\n{done.stdout}{done.stderr}"
    verdict = "ok" if passed else "FAILED"
    print(f"{verdict:6} {time.monotonic() - start:5.1f} s  {title}{details}", flush=True)
    return passed


def main() -> int | str:
    """Run every check that applies, and return the exit status."""
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("paths", nargs="*", help="files or folders, from the top of the tree")
    paths = parser.parse_args().paths
    if not (files := _files(paths)):
        return f"no files under {' '.join(paths)}"
    unchecked = {file for file in files if file.suffix in {".c", ".cpp"}}
    try:
        checks = [*tidy.plan(unchecked), *_quick_checks(files)]
    except MissingTool as error:
        return str(error)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(_passes, checks))
    for file in sorted(unchecked):
        print(
            f"FAILED {file.relative_to(ROOT)} is in no CMake target, so clang-tidy cannot read it"
        )
    return 0 if all(results) and not unchecked else 1


if __name__ == "__main__":
    sys.exit(main())
