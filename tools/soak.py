"""Run mixed, checked traffic for a long time, and see that what each process holds stays flat."""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import astuple, dataclass, field

from lab.bed import Lab
from lab.cache import MissingTool
from lab.guest import DRIVERS
from lab.machine import Machine, fresh_port
from lab.process import Failure, HostProcess, Process, finish_all
from lab.usage import Usage, family_of, usage_of

# How much the last quarter of a run may hold above the second. The first is for warming up.
ALLOWED_GROWTH = Usage(kib=512, descriptors=4, threads=0)
_SAMPLES = 200


@dataclass
class Watched:
    """A process of ours, and what it has held so far."""

    title: str
    pid: int
    samples: list[Usage] = field(default_factory=list)

    def sample(self) -> None:
        """Take a look, unless it has ended."""
        with suppress(OSError, KeyError):
            self.samples.append(usage_of(self.pid))

    def verdict(self) -> tuple[str, bool]:
        """A line of the report, and whether it stayed flat."""
        quarter = len(self.samples) // 4
        early, late = (
            [statistics.median_low(column) for column in zip(*map(astuple, part), strict=True)]
            for part in (self.samples[quarter : 2 * quarter], self.samples[-quarter:])
        )
        changes = list(zip(early, late, astuple(ALLOWED_GROWTH), strict=True))
        flat = all(after - before <= most for before, after, most in changes)
        cells = " | ".join(f"{before:,} to {after:,}" for before, after, _ in changes)
        return f"| {self.title} | {cells} | {'flat' if flat else '**grew**'} |", flat


@dataclass
class Run:
    """A server and a client."""

    title: str
    server: Process
    client: Process

    def watched(self) -> Iterator[Watched]:
        """Those of the two that are ours. Each is the last in a line of wrappers."""
        for role, process in (("server", self.server), ("client", self.client)):
            if isinstance(process, HostProcess):
                yield Watched(f"{self.title}, {role}", [*family_of(process.pid)][-1])


def _start(
    title: str, server: Machine, address: str, client: Machine, seconds: float, connections: float
) -> Run:
    client = client.with_env(SOAK_SECONDS=f"{seconds:.0f}", SOAK_CONNECTIONS=f"{connections:.0f}")
    where = (address, fresh_port())
    serving = server.start(server.built("interop_peer"), "server", *where, server.provider, "soak")
    serving.expect("^listening")
    calling = client.start(client.built("interop_peer"), "client", *where, client.provider, "soak")
    calling.expect("^provider")
    return Run(title, serving, calling)


def _see_through(runs: list[Run], seconds: float, also: list[Watched]) -> bool:
    watched = [*(each for run in runs for each in run.watched()), *also]
    ends = [end for run in runs for end in (run.server, run.client)]
    # Each program gives up by itself when its peer has been silent for a minute.
    while None in (statuses := {end.status() for end in ends}) and statuses <= {None, 0}:
        for each in watched:
            each.sample()
        time.sleep(seconds / _SAMPLES)
    finish_all(*ends)
    for run in runs:
        print(f"{run.title}: {re.findall('soaked: (.*)', run.client.output)[0].strip()}")
    lines, verdicts = zip(*(each.verdict() for each in watched), strict=True)
    print("| Process | KiB | Descriptors | Threads | |", *lines, sep="\n", flush=True)
    return all(verdicts)


def native(stack: ExitStack, scale: float) -> bool:
    """Our Linux build at both ends, on both transports at once."""
    seconds = 1800 * scale
    runs = []
    for transport in DRIVERS:
        machine = stack.enter_context(closing(Lab(transport))).native
        runs.append(_start(transport, machine, "127.0.0.2", machine, seconds, 100_000 * scale))
    return _see_through(runs, seconds, [])


def guest(stack: ExitStack, scale: float) -> bool:
    """Windows against stock Linux: as the server on iWARP, and as the client on RoCE."""
    seconds = 600 * scale
    runs, wineservers = [], []
    labs = {transport: stack.enter_context(closing(Lab(transport))) for transport in DRIVERS}
    # Every machine boots before any run's clock starts.
    machines = [(lab.guest, lab.windows) for lab in labs.values()]
    for (transport, lab), (linux, windows) in zip(labs.items(), machines, strict=True):
        server, client = (windows, linux) if transport == "iwarp" else (linux, windows)
        title = f"Windows on {transport}"
        runs.append(_start(title, server, server.address, client, seconds, 1000 * scale))
        # It holds the object behind each of the program's handles.
        wineservers.append(Watched(f"{title}, wineserver", lab.namespace.pid_of("wineserver64")))
    return _see_through(runs, seconds, wineservers)


def main() -> int | str:
    """Run the parts that were asked for, and return the exit status."""
    parts = {part.__name__: part for part in (native, guest)}
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: one after the other")
    parser.add_argument(
        "--percent",
        type=int,
        choices=range(1, 1001),
        default=100,
        metavar="1-1000",
        help="of the usual time and connections",
    )
    options = parser.parse_args()
    verdicts = []
    try:
        for name in [options.part] if options.part else parts:
            with ExitStack() as stack:
                verdicts.append(parts[name](stack, options.percent / 100))
    except (MissingTool, Failure) as error:
        return str(error)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
