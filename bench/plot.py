"""Time and bandwidth by size, beside the peers, as a picture."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.comparison import take_turns
from bench.links import loopback
from bench.programs import bandwidth, fi_pingpong, socket_pingpong
from lab.bed import Lab
from lab.cache import capture

SIZES = [64 << 2 * step for step in range(9)]
_ROUNDS = 3
_FRAME = """set terminal svg size 900,360 background 'white' font 'sans,12'
set multiplot layout 1,2
set logscale xy
set grid
set key top left
set style data linespoints
set xrange [48:6e6]
set xtics ('64 B' 64, '1 KiB' 2**10, '16 KiB' 2**14, '256 KiB' 2**18, '4 MiB' 2**22)
"""


def _panel(title: str, curves: dict[str, Callable[[int], float]]) -> str:
    lines = [f"set title '{title}'", "$figures << END"]
    for size in SIZES:
        samples = take_turns([partial(curve, size) for curve in curves.values()], _ROUNDS)
        lines.append(f"{size} " + " ".join(f"{statistics.median(taken):g}" for taken in samples))
    plots = (f"$figures using 1:{column} title '{name}'" for column, name in enumerate(curves, 2))
    return "\n".join([*lines, "END", f"plot {', '.join(plots)}", ""])


def draw(lab: Lab, file: Path) -> None:
    """Measure every size, and write an SVG file."""
    link = loopback(lab)
    providers = {"ndverbs": "ndverbs", "libfabric 2.6 tcp": "tcp"}
    times: dict[str, Callable[[int], float]] = {
        name: partial(fi_pingpong, link, provider) for name, provider in providers.items()
    }
    times["plain sockets"] = partial(socket_pingpong, link)
    streams: dict[str, Callable[[int], float]] = {
        name: partial(bandwidth, link, provider, "send") for name, provider in providers.items()
    }
    panels = _panel("One-way time, µs", times) + _panel("Bandwidth, 16 in flight, MB/s", streams)
    file.write_text(capture("gnuplot", stdin=f"{_FRAME}{panels}unset multiplot\n"))
