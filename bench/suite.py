"""The rows of the table, in groups that can be run alone."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from bench import programs, windows
from bench.comparison import Comparison, Figure, Peer, Target
from bench.links import inside_guest, loopback, veth
from bench.programs import MIB, bandwidth, fi_pingpong, socket_pingpong
from lab.bed import Lab
from lab.guest import DRIVERS

Rows = Iterator[Comparison | Figure]
TCP = "libfabric 2.6 `tcp`"
# What tests/cost counts, and its name in the report.
WORK = {
    "a Send": "send",
    "a receive": "receive",
    "a Write": "write",
    "each of 16 Sends, one signalled": "chain",
    "each of 16 Sends, one poll": "poll",
}
# A Write has a remote address and key to pass on.
REMOTE = {"write": 20}


def instructions(_: Lab) -> Rows:
    """Our own cost on a card."""
    for model, budget in (("FI_THREAD_DOMAIN", 121), ("FI_THREAD_SAFE", 140)):
        for work, name in WORK.items():
            count = partial(programs.instructions, f"{model}, never deferred:.*? {name}")
            yield Figure(
                f"Instructions, `{model}`, {work}", "", count, Target(budget + REMOTE.get(name, 0))
            )
    for work, name in WORK.items():
        count = partial(programs.instructions, f"{name}:")
        yield Figure(
            f"Instructions beyond ND's, verbs, {work}", "", count, Target(88 + REMOTE.get(name, 0))
        )


def threads(_: Lab) -> Rows:
    """Whether threads that share nothing wait for each other."""
    for api, name in (("verbs", "verbs"), ("fabric", "`FI_THREAD_SAFE`")):
        one = Peer("one thread", partial(programs.thread_rate, api, "One"), Target(1.8, True))
        two = partial(programs.thread_rate, api, "Two")
        yield Comparison(f"Sends of two threads, {name}", "M/s", two, [one])


def pingpong(lab: Lab) -> Rows:
    """One message at a time."""
    link = loopback(lab)
    for name, size in (("64 B", 64), ("1 MiB", MIB)):
        tcp = Peer(TCP, partial(fi_pingpong, link, "tcp", size), Target(1))
        sockets = Peer(
            "plain sockets",
            partial(socket_pingpong, link, size),
            Target(1.1 if size == 64 else 1.05),
        )
        ours = partial(fi_pingpong, link, "ndverbs", size)
        yield Comparison(f"`fi_pingpong` time, {name}", "µs", ours, [tcp, sockets])


def middle(lab: Lab) -> Rows:
    """Messages that are too long to copy freely, and too short to hide a system call."""
    link = loopback(lab)
    for kibibytes in (16, 32, 64):
        size = kibibytes * 1024
        sockets = Peer("plain sockets", partial(socket_pingpong, link, size), Target(1.3))
        ours = partial(fi_pingpong, link, "ndverbs", size)
        yield Comparison(f"`fi_pingpong` time, {kibibytes} KiB", "µs", ours, [sockets])


def tagged(lab: Lab) -> Rows:
    """What MPI does most, at a size for each protocol of `FI_EP_RDM` and at their edges."""
    sizes = {"64 B": 64, "16 KiB": 16 << 10, "64 KiB": 64 << 10, "256 KiB": 256 << 10}
    for name, size in (sizes | {"4 MiB": 4 * MIB}).items():
        measure = partial(fi_pingpong, loopback(lab), size=size, tagged=True)
        rxm = Peer("`ndverbs;ofi_rxm`", partial(measure, "ndverbs;ofi_rxm"), Target(0.95))
        tcp = Peer(TCP, partial(measure, "tcp"), Target(1))
        ucx = Peer("UCX `tcp`", partial(programs.ucx_pingpong, loopback(lab), size))
        steps = partial(socket_pingpong, loopback(lab), size, "rxm")
        limit = Peer("plain sockets with the protocol's steps", steps)
        title = f"Tagged `fi_pingpong` time, {name}"
        yield Comparison(title, "µs", partial(measure, "ndverbs"), [rxm, tcp, ucx, limit])
    count = partial(programs.tagged_instructions, lab)
    rxm = Peer("`ndverbs;ofi_rxm`", partial(count, "ndverbs;ofi_rxm"), Target(0.5))
    title = "Instructions above ND, a tagged send and its receive"
    yield Comparison(title, "", partial(count, "ndverbs"), [rxm], 1)


def mpi(lab: Lab) -> Rows:
    """Intel's MPI benchmarks."""
    for benchmark in ("PingPong", "Exchange", "Allreduce"):
        for name, size in (("64 B", 64), ("1 MiB", MIB)):
            measure = partial(programs.imb, lab, benchmark=benchmark, size=size)
            tcp = Peer(TCP, partial(measure, "tcp"), Target(1))
            title = f"`IMB-MPI1` {benchmark}, {name}"
            yield Comparison(title, "µs", partial(measure, "ndverbs"), [tcp], 5)


def sleeping(lab: Lab) -> Rows:
    """Programs that sleep for each message."""
    measure = partial(programs.sleeping_pingpong, loopback(lab))
    tcp = Peer(TCP, partial(measure, "tcp"), Target(1))
    yield Comparison("64 B time, asleep in `fi_cq_sread`", "µs", partial(measure, "ndverbs"), [tcp])


def ethernet(lab: Lab) -> Rows:
    """iWARP with small frames."""
    link = veth(lab)
    sockets = Peer("plain sockets", partial(socket_pingpong, link, MIB), Target(1.2))
    ours = partial(fi_pingpong, link, "ndverbs", MIB)
    yield Comparison("`fi_pingpong` time, 1 MiB, MTU 1500", "µs", ours, [sockets])


def roce(lab: Lab) -> Rows:
    """The RoCE transport beside the datagrams that it is made of."""
    link = veth(lab).with_env(NDVERBS_SOFT="roce")
    udp = Peer(
        "plain UDP with offload", partial(programs.udp_bandwidth, link, MIB), Target(0.7, True)
    )
    ours = partial(bandwidth, link, "ndverbs", "send", MIB)
    yield Comparison("RoCE bandwidth, 1 MiB, MTU 1500", "MB/s", ours, [udp])


def hand(lab: Lab) -> Rows:
    """Whether it matters how a queue pair was connected."""
    link = veth(lab).with_env(NDVERBS_SOFT="roce")
    for name, unit, size, window, count, scale in (
        ("bandwidth, 1 MiB", "MB/s", MIB, 16, 400, MIB / 1e6),
        ("64 B messages", "k/s", 64, 128, 60_000, 1e-3),
    ):
        measure = partial(
            programs.verbs_rate, link, size=size, window=window, count=count, scale=scale
        )
        peer = Peer("by rdma_cm", partial(measure, "cm"), Target(0.95, True))
        yield Comparison(f"RC connected by hand, {name}", unit, partial(measure, "hand"), [peer])


def rate(lab: Lab) -> Rows:
    """Small messages, many at a time."""
    for operation, flag, least in (("send", "", 1), ("more", ", `FI_MORE`", 5)):
        measure = partial(programs.message_rate, loopback(lab), operation=operation)
        tcp = Peer(TCP, partial(measure, "tcp"), Target(least, True))
        yield Comparison(f"64 B messages{flag}", "k/s", partial(measure, "ndverbs"), [tcp])


def bulk(lab: Lab) -> Rows:
    """One-sided transfers, and the CRC, beside our own plain messages."""
    link = loopback(lab)
    send = partial(bandwidth, link, "ndverbs", "send", MIB)
    tcp = Peer(TCP, partial(bandwidth, link, "tcp", "send", MIB))
    yield Comparison("`fi_send` bandwidth, 1 MiB", "MB/s", send, [tcp])
    for operation in ("write", "read"):
        ours = partial(bandwidth, link, "ndverbs", operation, MIB)
        peer = Peer("our `fi_send`", send, Target(0.9, True))
        yield Comparison(f"`fi_{operation}` bandwidth, 1 MiB", "MB/s", ours, [peer])
    ours = partial(bandwidth, link.with_env(NDVERBS_SOFT_CRC="on"), "ndverbs", "send", MIB)
    peer = Peer("CRC off", send, Target(0.8, True))
    yield Comparison("`fi_send` bandwidth, 1 MiB, CRC on", "MB/s", ours, [peer])


def idle(_: Lab) -> Rows:
    """What a connection costs while it does nothing."""
    crowded, alone = (partial(programs.crowded_pingpong, count) for count in (1000, 0))
    title = "64 B time, 1,000 idle connections"
    yield Comparison(title, "µs", crowded, [Peer("none", alone, Target(1.2))])
    memory = partial(programs.crowd, "connections", 1000, "bytes", 1 / 1024 / 1000)
    yield Figure("Memory for an idle connection", "KiB", memory, Target(128), 3)
    load = partial(programs.crowd, "sleep", 0, "load", 100)
    yield Figure("Processor time in `fi_cq_sread`", "%", load, Target(1), 3)


def scale(_: Lab) -> Rows:
    """Whether ten times as many cost ten times as much."""
    figures = (("Time", "ms", "seconds", 1e3), ("Memory", "MiB", "bytes", 1 / MIB))
    for job, count, rounds in (("connections", 10_000, 3), ("regions", 100_000, None)):
        for what, unit, name, factor in figures:
            measure = partial(programs.crowd, job, name=name, scale=factor)
            tenth = Peer(f"{count // 10:,}", partial(measure, count // 10), Target(12))
            title = f"{what} for {count:,} {job}"
            yield Comparison(title, unit, partial(measure, count), [tenth], rounds)


def connects(_: Lab) -> Rows:
    """How long a job takes to start."""
    measure = partial(programs.crowd, "connections", 1000, "seconds", 1e3)
    tcp = Peer(TCP, partial(measure, "tcp"), Target(1))
    yield Comparison("Time for 1,000 connections", "ms", measure, [tcp], 7)


def registration(_: Lab) -> Rows:
    """What a region costs, with the check of its pages."""
    for name, size in (("4 KiB", 4096), ("1 MiB", MIB), ("1 GiB", 1024 * MIB)):
        measure = partial(programs.crowd, "register", size, "seconds", 1e6)
        yield Figure(f"`fi_mr_reg` and `fi_close`, {name}", "µs", measure, None, 5)


def rdm(_: Lab) -> Rows:
    """What `FI_EP_RDM` costs, beside stock rxm over our `FI_EP_MSG`."""
    ours, stock = "ndverbs", "ndverbs;ofi_rxm"
    for what, job, count, unit, factor, most in (
        ("10,000 unexpected 1 B messages", "unexpected", 10_000, "MB", 1e-6, 4),
        ("each of 1,000 peers", "peers", 1000, "kB", 1e-6, 400),
    ):
        for kind in ("resident", "mapped"):
            title = f"`FI_EP_RDM`, {kind} memory for {what}"
            memory = partial(programs.rdm, job=job, count=count, name=kind, scale=factor)
            peer = Peer(f"`{stock}`", partial(memory, stock))
            yield Comparison(title, unit, partial(memory, ours), [peer], 3, Target(most))
    trip = programs.tagged_round_trip
    one = Peer("one receive", partial(trip, ours, 1), Target(2))
    rxm = Peer(f"`{stock}`", partial(trip, stock, 10_000))
    title = "`FI_EP_RDM`, round trip with 10,000 receives posted"
    yield Comparison(title, "µs", partial(trip, ours, 10_000), [one, rxm])
    answers = partial(programs.rdm, ours, count=1000, name="seconds", scale=1e3)
    calm = Peer("no bad packet", partial(answers, "peers"))
    title = "`FI_EP_RDM`, time to answer 1,000 peers after a bad packet"
    yield Comparison(title, "ms", partial(answers, "fault"), [calm], 5)


def guest(_: Lab) -> Rows:
    """Beside the kernel's software drivers, which run only under emulation."""
    for transport, driver in DRIVERS.items():
        with closing(Lab(transport)) as lab:
            ours, stock = inside_guest(lab)
            measure = partial(bandwidth, operation="send", size=MIB, count=32)
            peer = Peer(f"`verbs` on `{driver}`", partial(measure, stock, "verbs"))
            title = f"Bandwidth in the guest, 1 MiB, `{transport}`"
            yield Comparison(title, "MB/s", partial(measure, ours, "ndverbs"), [peer], 3)


def long_path(_: Lab) -> Rows:
    """A round trip of 50 ms, in the guest, whose kernel is sure to have netem."""
    with closing(Lab("roce")) as lab:
        link = inside_guest(lab)[0]
        delay = ("tc", "qdisc", "add", "dev", "lo", "root", "netem", "delay", "25ms")
        link.machine.run(*link.server_prefix, *delay, "limit", 100_000)
        # One processor takes all packets in, since netem on two reorders them and a cable does not.
        steer = "mount -t sysfs sys /sys && echo 1 >/sys/class/net/lo/queues/rx-0/rps_cpus"
        link.machine.run(*link.server_prefix, "unshare", "--mount", "sh", "-c", steer)
        roce_run, iwarp_run = (
            partial(programs.over_long_path, link, name) for name in ("roce", "iwarp")
        )
        iwarp = Peer("our iWARP", lambda: iwarp_run()[0], Target(0.5, True))
        title = "RoCE bandwidth, 50 ms round trip"
        yield Comparison(title, "MB/s", lambda: roce_run()[0], [iwarp], 1)
        title = "RoCE bytes on the wire for each of payload, 50 ms round trip"
        yield Figure(title, "", lambda: roce_run()[1], Target(1.1))


def wine(lab: Lab) -> Rows:
    """What Wine can tell of the cost on Windows."""
    for burst, how in ((1, "alone"), (64, "64 with `FI_MORE`")):
        count = partial(windows.polling_calls, lab, burst)
        yield Figure(f"Windows system calls for a message, {how}", "", count)
    for api, call in (("fabric", "fi_cq_sread"), ("verbs", "ibv_get_cq_event")):
        own, others = windows.sleeping_calls(lab, api)
        title = f"Windows system calls for a round trip, asleep in `{call}`"
        yield Figure(title, "", partial(float, own), Target(5))
        yield Figure("The same on the library's threads", "", partial(float, others))
        on_card = windows.sleeping_calls(lab, api, on_card=True)[0]
        title = f"The program's calls on an imitated card, asleep in `{call}`"
        yield Figure(title, "", partial(float, on_card), Target(5))
    title = "A Read from a Windows program that has just stopped polling"
    yield Figure(title, "ms", partial(windows.read_after_polling, lab), Target(2), 3)


_LATENCY = (instructions, threads, pingpong, middle, sleeping, tagged, mpi, ethernet)
_ALL: tuple[Callable[[Lab], Rows], ...] = (
    *_LATENCY,
    roce,
    hand,
    rate,
    bulk,
    idle,
    scale,
    connects,
    registration,
    rdm,
)
_ALL += (guest, long_path, wine)
GROUPS: dict[str, Callable[[Lab], Rows]] = {group.__name__: group for group in _ALL}
