"""Things that are slow to make, kept between runs and shared by every checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


class MissingTool(Exception):
    """Something that the lab needs is not on this machine; the message says how to get it."""


def require(program: str, package: str) -> str:
    """Return the full path of a program that Debian ships in `package`."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if path is None:
        raise MissingTool(f"{program} is missing: install Debian's {package}")
    return path


def capture(*argv: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
    """Run a set-up command and return its output, which a failure shows in full."""
    done = subprocess.run(
        argv, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=900, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, argv))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cached(name: str, key: str, build: Callable[[Path], None]) -> Path:
    """Return a folder that `build` has filled, calling it only if `key` is new."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ndverbs"
    root.mkdir(parents=True, exist_ok=True)
    folder = root / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    # Built in place, since conda environments cannot move; the marker tells a finished one.
    marker = folder / ".complete"
    with (root / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            print(f"lab: preparing {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            marker.touch()
    return folder
