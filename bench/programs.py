"""The programs that take the measurements."""

import re
from contextlib import closing
from functools import cache

from bench.links import Link, loopback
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


def socket_pingpong(link: Link, size: int) -> float:
    """The same over plain TCP."""
    return 1e6 / link.figure("rate", "bench_sockets", "tcp", size, _count(size))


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


def windows_calls(lab: Lab, burst: int) -> float:
    """System calls for one message, sent and received, on all threads."""
    windows = lab.windows
    key = r"HKCU\Software\Wine\Debug"
    windows.run("reg", "add", key, "/f", "/v", "RelayInclude", "/d", "ntdll.*")
    windows.run("reg", "add", key, "/f", "/v", "RelayFromExclude", "/d", "none")
    count = 4096
    program = windows.built("bench_calls")
    trace = windows.with_env(WINEDEBUG="+relay").run(program, fresh_port(), burst, count)
    calls = re.findall(r":Call ntdll\.(Nt\w+)", trace.split("\ncounting")[1].split("\ncounted")[0])
    return len(calls) / count
