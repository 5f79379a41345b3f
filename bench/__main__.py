"""Measure our stack beside its peers. The figures mean nothing on a busy machine."""

import argparse
import os
import re
import sys
from contextlib import closing
from pathlib import Path

from bench import plot
from bench.comparison import HEADING
from bench.suite import GROUPS
from lab.bed import Lab
from lab.cache import MissingTool
from lab.machine import ROOT
from lab.process import Failure

PAGE = ROOT / "docs/performance.md"


def _caption(rounds: int) -> str:
    processor = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    machine = f"{len(processor)} cores of {processor[0]}, Linux {os.uname().release.split('-')[0]}"
    return f"Median (quartiles) of up to {rounds} rounds, on {machine}."


def _write_page(table: str) -> None:
    start, end = "<!-- ./dev bench --write -->", "<!-- end -->"
    before, _, rest = PAGE.read_text().partition(start)
    PAGE.write_text(f"{before}{start}\n{table}\n{end}{rest.partition(end)[2]}")


def main() -> int | str:
    """Print the table, and return the exit status."""
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default all")
    parser.add_argument("--rounds", type=int, default=21, help="runs of each contender, at most")
    parser.add_argument("--write", action="store_true", help=f"put it, and a plot, in {PAGE.name}")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group {', '.join(unknown)}; there are {', '.join(GROUPS)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.write and options.groups:
        parser.error("--write replaces the whole table, so it takes no groups")

    lines = [_caption(options.rounds), "", HEADING]
    print(*lines, sep="\n", flush=True)
    try:
        with closing(Lab()) as lab:
            for name in options.groups or GROUPS:
                for entry in GROUPS[name](lab):
                    for row in entry.rows(options.rounds):
                        lines.append(row)
                        print(row, flush=True)
            if options.write:
                plot.draw(lab, PAGE.with_suffix(".svg"))
    except (MissingTool, Failure) as error:
        return str(error)
    if options.write:
        _write_page("\n".join(lines))
    return 0


if __name__ == "__main__":
    sys.exit(main())
