"""The rows of the table, in groups that can be run alone."""

from collections.abc import Iterator
from functools import cache, partial

from bench.comparison import Comparison, Target
from bench.programs import Link, bandwidth, fi_pingpong, udp_bandwidth
from lab.bed import Lab

SIZES = {"64 B": 64, "1 MiB": 1 << 20}


def _loopback(lab: Lab) -> Link:
    # Our provider runs under the same libfabric as its rival.
    machine = lab.native.with_libfabric("2.6")
    return Link(machine, machine, "127.0.0.1")


@cache
def _veth(lab: Lab) -> Link:
    """A link with Ethernet's MTU of 1500, whose client is in a second network namespace."""
    near, far = "198.51.100.1", "198.51.100.2"
    script = f"""mount -t tmpfs run /run
        ip netns add far
        ip link add veth0 type veth peer name veth1 netns far
        ip address add {near}/24 dev veth0
        ip -n far address add {far}/24 dev veth1
        ip link set veth0 up
        ip -n far link set veth1 up
        ip -n far link set lo up"""
    machine = lab.native.with_libfabric("2.6")
    machine.run("sh", "-ec", script)
    return Link(machine, machine, near, ("nsenter", "--net=/run/netns/far"))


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


def roce(lab: Lab) -> Iterator[Comparison]:
    """The RoCE transport beside the datagrams that it is made of."""
    link = _veth(lab).with_env(NDVERBS_SOFT="roce")
    ours, udp = partial(bandwidth, link, "send", 1 << 20), partial(udp_bandwidth, link, 1 << 20)
    title = "RoCE bandwidth, 1 MiB, MTU 1500"
    yield Comparison(title, "MB/s", ours, "plain batched UDP", udp, Target(0.5, at_least=True))


GROUPS = {group.__name__: group for group in (pingpong, rma, roce)}
