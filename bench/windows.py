"""What Wine can tell of the cost on Windows. Calls into the kernel are counted, not timed."""

import re
import statistics
from functools import cache

from lab.bed import Lab
from lab.machine import BUILD, Argument, Machine, fresh_port
from lab.process import finish_all

# Functions of ntdll that only read memory on Windows.
_NO_KERNEL_CALLS = ("NtQueryPerformanceCounter", "NtCurrentTeb")
# The control codes with which Wine reads, writes and polls a socket.
_SOCKET_CALLS = {"120334": "receive", "120338": "send", "012024": "poll"}
# Under a vendor profile, these are softnd's socket I/O and its lock, which a card does not have.
_CARDS_WORK = (*_SOCKET_CALLS.values(), "NtRemoveIoCompletionEx", "NtDelayExecution")


@cache
def _traced(lab: Lab) -> Machine:
    key = r"HKCU\Software\Wine\Debug"
    lab.windows.run("reg", "add", key, "/f", "/v", "RelayInclude", "/d", "ntdll.*")
    lab.windows.run("reg", "add", key, "/f", "/v", "RelayFromExclude", "/d", "none")
    return lab.windows.with_env(WINEDEBUG="+relay")


def _calls(trace: str) -> list[tuple[str, str]]:
    """The thread and the name of each counted call."""
    counted = trace.split("\ncounting")[1].split("\ncounted", maxsplit=1)[0]
    calls = []
    for thread, name, arguments in re.findall(r"(\w+):Call ntdll\.(Nt\w+)\((.*)", counted):
        if name == "NtDeviceIoControlFile":
            calls.append((thread, _SOCKET_CALLS.get(arguments.split(",")[5][-6:], name)))
        elif name not in _NO_KERNEL_CALLS:
            calls.append((thread, name))
    return calls


def _serve_linux(windows: Machine, lab: Lab, program: str, *arguments: Argument) -> list[str]:
    """The outputs of a Windows server and of its Linux client."""
    rest: list[Argument] = ["127.0.0.1", fresh_port(), *arguments]
    server = windows.start(windows.built(program), "server", *rest)
    server.expect("^listening")
    # Stock libfabric needs stock libibverbs.
    ours = str(BUILD / "native/lib/verbs") if "verbs" in program else ""
    linux = lab.native.with_env(LD_LIBRARY_PATH=ours)
    return finish_all(server, linux.start(linux.built(program), "client", *rest))


def polling_calls(lab: Lab, burst: int) -> float:
    """Calls for one message, sent and received, on all threads."""
    count = 4096
    trace = _traced(lab).run(lab.windows.built("bench_calls"), fresh_port(), burst, count)
    return len(_calls(trace)) / count


@cache
def sleeping_calls(lab: Lab, api: str, on_card: bool = False) -> tuple[float, float]:
    """Calls at one end of a round trip: the program's median, and the other threads' mean."""
    count = 1000
    program: list[Argument] = ["ndverbs", "paced"] if api == "fabric" else []
    name = "bench_sleeping" if api == "fabric" else "bench_verbs_sleeping"
    machine = _traced(lab)
    if on_card:
        profiles = f"Z:{BUILD}/windows/bin/ndprofile.dll"
        machine = machine.with_env(NDVERBS_PROVIDERS=profiles, NDVERBS_TEST_PROFILE="iwarp-card")
    trace = _serve_linux(machine, lab, name, *program, count)[0]
    # The thread that wrote the first mark is the program's.
    own = re.findall(r"(\w+):Call ntdll\.NtWriteFile", trace.split("\ncounting")[0])[-1]
    trips: list[list[str]] = [[]]
    others = 0
    for thread, call in _calls(trace):
        if thread != own:
            others += 1
            continue
        # softnd reads before a write only after 0.2 ms without a read, which happens here only
        # because tracing is slow.
        if call == "send" and trips[-1][-1:] == ["receive"] and trips[-1].count("receive") > 1:
            trips[-1].pop()
        trips[-1].append(call)
        if call == "send":
            trips.append([])
    left_out = _CARDS_WORK if on_card else ()
    counts = [sum(call not in left_out for call in trip) for trip in trips]
    return statistics.median(counts), round(others / count, 1)


def read_after_polling(lab: Lab) -> float:
    """Milliseconds for a Read from a program that has just stopped polling."""
    output = _serve_linux(lab.windows, lab, "bench_sleeping", "ndverbs", "read", 20)[1]
    return float(re.findall(r"^seconds: (.*)", output, re.MULTILINE)[0]) * 1e3
