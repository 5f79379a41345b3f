"""The rows of the table, in groups that can be run alone."""

from collections.abc import Iterator
from functools import partial

from bench.comparison import Comparison, Target
from bench.programs import Link, bandwidth, fi_pingpong
from lab.bed import Lab

SIZES = {"64 B": 64, "1 MiB": 1 << 20}


def _loopback(lab: Lab) -> Link:
    # Our provider runs under the same libfabric as its rival.
    machine = lab.native.with_libfabric("2.6")
    return Link(machine, machine, "127.0.0.1")


def pingpong(lab: Lab) -> Iterator[Comparison]:
    """One message at a time."""
    link = _loopback(lab)
    for name, size in SIZES.items():
        ours, tcp = (partial(fi_pingpong, link, provider, size) for provider in ("ndverbs", "tcp"))
        title = f"`fi_pingpong` time, {name}"
        yield Comparison(title, "µs", ours, "libfabric 2.6 `tcp`", tcp, Target(1.25))


def rma(lab: Lab) -> Iterator[Comparison]:
    """One-sided transfers beside our own messages."""
    measure = partial(bandwidth, _loopback(lab), size=1 << 20)
    for operation in ("write", "read"):
        title = f"`fi_{operation}` bandwidth, 1 MiB"
        ours, send = partial(measure, operation), partial(measure, "send")
        yield Comparison(title, "MB/s", ours, "our `fi_send`", send, Target(0.9, at_least=True))


GROUPS = {group.__name__: group for group in (pingpong, rma)}
