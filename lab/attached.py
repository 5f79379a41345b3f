"""Run one program in a private network, on the caller's input and output."""

import os
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from lab import wine_prefix
from lab.cache import MissingTool
from lab.namespace import Namespace, run_attached


def _run(argv: list[str], env: dict[str, str] | None = None) -> int:
    # Wine's helpers inherit the output and outlive the program. Closing the namespace ends them,
    # so a pipe from here does reach its end.
    with closing(Namespace()) as namespace:
        return run_attached(namespace.command(argv), env)


def _run_under_wine(argv: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="ndverbs-wine-") as prefix:
        env = os.environ | wine_prefix.create(Path(prefix))
        env["WINEDEBUG"] += "," + os.environ.get("WINEDEBUG", "")
        env["WINEDLLOVERRIDES"] += ";" + os.environ.get("WINEDLLOVERRIDES", "")
        return _run([*wine_prefix.WINE, *argv], env)


def main(mode: str, *argv: str) -> int | str:
    """Run `argv` natively or under Wine, and return its exit status."""
    if not argv:
        return "give a program and its arguments"
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        return _run_under_wine([*argv]) if mode == "wine" else _run([*argv])
    except MissingTool as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
