"""The programs that take the measurements, each run as a pinned server and client."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from lab.machine import Argument, Machine, fresh_port
from lab.process import finish_all


@dataclass(frozen=True)
class Link:
    """Where the two ends run."""

    server: Machine
    client: Machine
    address: str  # the server's
    client_prefix: Sequence[str] = ()

    def with_env(self, **variables: str) -> Self:
        """The same link, with more variables at both ends."""
        server, client = (end.with_env(**variables) for end in (self.server, self.client))
        return replace(self, server=server, client=client)

    def run(
        self, server: Sequence[Argument], client: Sequence[Argument], port: int | None = None
    ) -> str:
        """Run each end on a core of its own, and return the client's output.

        The server is ready when it listens on the TCP port, or without one, when it says so.
        """
        cores = sorted(os.sched_getaffinity(0))
        if port:
            serving = self.server.serve(port, "taskset", "-c", cores[0], *server)
        else:
            serving = self.server.start("taskset", "-c", cores[0], *server)
            serving.expect("^listening")
        calling = self.client.start(*self.client_prefix, "taskset", "-c", cores[-1], *client)
        return finish_all(serving, calling)[1]

    def rate(self, program: str, *arguments: Argument) -> float:
        """Run one of the programs in this folder, and return its count of operations a second."""
        path = self.server.built(program)
        rest: list[Argument] = [self.address, fresh_port(), *arguments]
        output = self.run([path, "server", *rest], [path, "client", *rest])
        return float(output.splitlines()[-1].removesuffix(" a second"))


def _count(size: int) -> int:
    """Enough messages for a run of about a second."""
    return min(100_000, (2 << 30) // size)


def fi_pingpong(link: Link, provider: str, size: int) -> float:
    """Microseconds for one message one way, as Debian's fi_pingpong reports it."""
    port = fresh_port()
    command: list[Argument] = ["fi_pingpong", "-p", provider, "-e", "msg", "-S", size]
    command += ["-I", _count(size)]
    output = link.run([*command, "-B", port], [*command, "-P", port, link.address], port)
    names, values = (line.split() for line in output.splitlines()[-2:])
    return float(values[names.index("usec/xfer")])


def bandwidth(link: Link, operation: str, size: int) -> float:
    """Megabytes a second through our provider, with 16 operations in flight."""
    return link.rate("bench_stream", "ndverbs", operation, size, 16, _count(size)) * size / 1e6


def udp_bandwidth(link: Link, size: int) -> float:
    """Megabytes of payload a second in plain datagrams of RoCE's size, 64 to a system call."""
    return link.rate("bench_sockets", "udp", size, _count(size)) * size / 1e6
