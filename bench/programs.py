"""The programs that take the measurements, each run as a pinned server and client."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from lab.machine import Argument, Machine, fresh_port
from lab.process import finish_all


@dataclass(frozen=True)
class Link:
    """Where the two ends run."""

    server: Machine
    client: Machine
    address: str  # the server's

    def run(self, port: int, server: Sequence[Argument], client: Sequence[Argument]) -> str:
        """Run each end on a core of its own, and return the client's output."""
        cores = sorted(os.sched_getaffinity(0))
        serving = self.server.serve(port, "taskset", "-c", cores[0], *server)
        calling = self.client.start("taskset", "-c", cores[-1], *client)
        return finish_all(serving, calling)[1]


def fi_pingpong(link: Link, provider: str, size: int) -> float:
    """Microseconds for one message one way, as Debian's fi_pingpong reports it."""
    port = fresh_port()
    iterations = min(100_000, (2 << 30) // size)
    command: list[Argument] = ["fi_pingpong", "-p", provider, "-e", "msg", "-S", size]
    command += ["-I", iterations]
    output = link.run(port, [*command, "-B", port], [*command, "-P", port, link.address])
    names, values = (line.split() for line in output.splitlines()[-2:])
    return float(values[names.index("usec/xfer")])
