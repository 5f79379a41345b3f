"""The programs that take the measurements."""

import re
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from bench.links import Link, loopback
from lab import conda
from lab.bed import Lab
from lab.cache import capture
from lab.machine import BUILD, ROOT, Argument, fresh_port

MIB = 1 << 20


def _count(size: int) -> int:
    """Enough messages for a run of about a fifth of a second."""
    return min(15_000, 400 * MIB // size)


def fi_pingpong(link: Link, provider: str, size: int, tagged: bool = False) -> float:
    """Microseconds for one message one way, as Debian's fi_pingpong reports it."""
    port = fresh_port()
    command: list[Argument] = ["fi_pingpong", "-p", provider, "-S", size, "-I", _count(size)]
    command += ["-e", "rdm", "-m", "tagged"] if tagged else ["-e", "msg"]
    if ";" in provider:
        link = link.with_env(FI_PROVIDER=provider.replace(";", ","))
    output = link.run([*command, "-B", port], [*command, "-P", port, link.address], port)
    names, values = (line.split() for line in output.splitlines()[-2:])
    return float(values[names.index("usec/xfer")])


def socket_pingpong(link: Link, size: int, steps: str = "tcp") -> float:
    """The same over plain TCP, or for "rxm" with the steps of that protocol."""
    return 1e6 / link.figure("rate", "bench_sockets", steps, size, _count(size))


def bandwidth(link: Link, provider: str, operation: str, size: int, count: int = 0) -> float:
    """Megabytes a second, with 16 operations in flight."""
    arguments = (provider, operation, size, 16, count or 2 * _count(size))
    return link.figure("rate", "bench_stream", *arguments) * size / 1e6


def message_rate(link: Link, provider: str, operation: str) -> float:
    """Thousands of 64-byte messages a second, with 128 in flight."""
    return link.figure("rate", "bench_stream", provider, operation, 64, 128, 60_000) / 1e3


def verbs_rate(link: Link, how: str, size: int, window: int, count: int, scale: float) -> float:
    """Sends a second times `scale`, on a queue pair that is connected by "cm" or by "hand"."""
    link = link.with_env(LD_LIBRARY_PATH=str(BUILD / "native/lib/verbs"))
    return link.figure("rate", "bench_verbs_stream", how, size, window, count) * scale


def udp_bandwidth(link: Link, size: int) -> float:
    """Megabytes of payload a second in plain datagrams of RoCE's size, 60 to a system call."""
    return link.figure("rate", "bench_sockets", "udp", size, _count(size)) * size / 1e6


def crowd(job: str, count: int, name: str, scale: float = 1, provider: str = "ndverbs") -> float:
    """A figure of crowd.c's times `scale`, in a new network, where no port is in TIME_WAIT."""
    with closing(Lab()) as lab:
        return loopback(lab).figure(name, "bench_crowd", job, count, provider) * scale


def crowded_pingpong(idle: int) -> float:
    """Microseconds for 64 bytes one way, with idle connections on the same completion queue."""
    return 1e6 / crowd("pingpong", idle, "rate")


def rdm(provider: str, job: str, count: int, name: str, scale: float = 1) -> float:
    """A figure of rdm.c's times `scale`, in a new network."""
    with closing(Lab()) as lab:
        link = loopback(lab).with_env(FI_PROVIDER=provider.replace(";", ","))
        return link.figure(name, "bench_rdm", provider, job, count) * scale


def tagged_round_trip(provider: str, posted: int) -> float:
    """Microseconds for a round trip, at one end of which that many receives are posted."""
    return 1e6 / rdm(provider, "matching", posted, "rate")


@cache
def _cost_report() -> str:
    return capture("ctest", "--preset", "native", "-R", "^cost", "--verbose", cwd=ROOT)


def instructions(pattern: str) -> float:
    """The count that follows `pattern` in what tests/cost prints."""
    return float(re.findall(pattern + r" (\d+)", _cost_report())[0])


def thread_rate(api: str, threads: str) -> float:
    """Millions of Sends and polls in a second, over the ND provider that does nothing."""
    build = ROOT / "build" / "native"
    settings = [f"NDVERBS_PROVIDERS={build}/lib/libndnull.so", "FI_PROVIDER=ndverbs"]
    settings.append(f"FI_PROVIDER_PATH={build}/lib/libfabric")
    program = build / "bin" / f"bench_threads_{api}"
    case = f"--gtest_filter=Threads.{threads}"
    output = capture(ROOT / "lab" / "isolate", "env", *settings, program, case)
    return float(re.findall(r"rate (\S+)", output)[0])


def sleeping_pingpong(link: Link, provider: str) -> float:
    """Microseconds for 64 bytes one way, when both ends sleep in `fi_cq_sread`."""
    return 1e6 / link.figure("rate", "bench_sleeping", provider, "pingpong", 5000)


def ucx_pingpong(link: Link, size: int) -> float:
    """Microseconds for one tagged message one way, as Debian's ucx_perftest reports it."""
    port = fresh_port()
    link = link.with_env(UCX_TLS="tcp", UCX_NET_DEVICES="lo")
    test: list[Argument] = ["-t", "tag_lat", "-s", size, "-n", _count(size), "-w", 10, "-f"]
    command: list[Argument] = ["ucx_perftest", "-p", port]
    output = link.run(command, [*command, link.address, *test], port)
    return float(output.splitlines()[-1].split()[3])


def imb(lab: Lab, provider: str, benchmark: str, size: int) -> float:
    """Microseconds that Intel's IMB-MPI1 reports for two ranks of Intel MPI on libfabric 2.6."""
    root = conda.intel_mpi()
    machine = lab.native.with_env(
        FI_PROVIDER=provider,
        LD_LIBRARY_PATH=str(root / "lib"),
        I_MPI_ROOT=str(root),
        I_MPI_FABRICS="ofi",  # Or the ranks would use shared memory.
        I_MPI_COLL_INTRANODE="pt2pt",  # Likewise.
        I_MPI_OFI_LIBRARY=str(conda.libfabric_2_6() / "libfabric.so.1"),
    )
    power = size.bit_length() - 1
    launcher: list[Argument] = [root / "bin/mpiexec.hydra", "-bootstrap", "fork", "-n", 2]
    options: list[Argument] = ["-msglog", f"{power}:{power}", "-iter", _count(size) // 4]
    output = machine.run(
        *launcher, root / "bin/IMB-MPI1", benchmark, *options, "-iter_policy", "off"
    )
    times = re.findall(rf"^ +{size} +\d+ (.*)", output, re.MULTILINE)[0].split()
    # PingPong has one time. The others have the least, the greatest and the mean of the ranks.
    return float(times[0 if benchmark == "PingPong" else 2])


def _instructions_above_nd(profile: str) -> int:
    """What callgrind counted inside libfabric and our provider, and in their calls to libc."""
    total, counts, callee, is_call = 0, False, "", False
    for line in profile.splitlines():
        if line.startswith("ob="):
            counts = "/libndverbs-fi." in line or "/libfabric.so" in line
        elif line.startswith("cob="):
            callee = line
        elif line[:1].isdigit():
            if counts and (not is_call or "/libc.so" in callee):
                total += int(line.split()[1])
            callee = ""
        is_call = line.startswith("calls=")
    return total


def tagged_instructions(lab: Lab, provider: str) -> float:
    """Instructions for a tagged send, its receive and both completions, without the adapter's."""
    link = loopback(lab).with_env(FI_PROVIDER=provider.replace(";", ","))
    program = link.machine.built("bench_rdm")

    def total(count: int) -> int:
        rest: list[Argument] = [link.address, fresh_port(), provider, "self", count]
        with NamedTemporaryFile("r", dir=BUILD) as profile:
            options = ["--compress-strings=no", "--compress-pos=no", "--fair-sched=yes"]
            options.append(f"--callgrind-out-file={profile.name}")
            callgrind = ["valgrind", "--tool=callgrind", *options]
            link.run([program, "server", *rest], [*callgrind, program, "client", *rest])
            return _instructions_above_nd(Path(profile.name).read_text())

    # The difference leaves out the set-up.
    return (total(60_000) - total(10_000)) / 50_000


@cache
def over_long_path(link: Link, transport: str) -> tuple[float, float]:
    """Megabytes a second, and bytes on the wire for each of payload."""

    def wire_bytes() -> int:
        # Unlike the interface, netem counts the headers of each packet in an offloaded burst.
        report = link.machine.run(*link.server_prefix, "tc", "-s", "qdisc", "show", "dev", "lo")
        return int(re.findall(r"Sent (\d+)", report)[0])

    count, before = 64, wire_bytes()
    speed = bandwidth(link.with_env(NDVERBS_SOFT=transport), "ndverbs", "send", MIB, count)
    return speed, (wire_bytes() - before) / (count * MIB)
