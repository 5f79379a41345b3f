"""What Wine can tell of the cost on Windows. Calls into the kernel are counted, not timed."""

import re
from collections import Counter
from functools import cache

from lab.bed import Lab
from lab.machine import BUILD, Argument, Machine, fresh_port
from lab.process import finish_all

# Functions of ntdll that only read memory on Windows.
_NO_KERNEL_CALLS = ("NtQueryPerformanceCounter", "NtCurrentTeb")


@cache
def _traced(lab: Lab) -> Machine:
    key = r"HKCU\Software\Wine\Debug"
    lab.windows.run("reg", "add", key, "/f", "/v", "RelayInclude", "/d", "ntdll.*")
    lab.windows.run("reg", "add", key, "/f", "/v", "RelayFromExclude", "/d", "none")
    return lab.windows.with_env(WINEDEBUG="+relay")


def _calls_by_thread(trace: str) -> Counter[str]:
    counted = trace.split("\ncounting")[1].split("\ncounted", maxsplit=1)[0]
    calls = re.findall(r"(\w+):Call ntdll\.(Nt\w+)", counted)
    return Counter(thread for thread, name in calls if name not in _NO_KERNEL_CALLS)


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
    return _calls_by_thread(trace).total() / count


@cache
def sleeping_calls(lab: Lab, api: str) -> tuple[float, float]:
    """Calls for a round trip at one end: on the program's thread, and on all the others."""
    count = 2000
    program: list[Argument] = ["ndverbs", "pingpong"] if api == "fabric" else []
    name = "bench_sleeping" if api == "fabric" else "bench_verbs_sleeping"
    trace = _serve_linux(_traced(lab), lab, name, *program, count)[0]
    calls = _calls_by_thread(trace)
    # The thread that wrote the first mark is the program's.
    own = calls[re.findall(r"(\w+):Call ntdll\.NtWriteFile", trace.split("\ncounting")[0])[-1]]
    return round(own / count, 1), round((calls.total() - own) / count, 1)


def read_after_polling(lab: Lab) -> float:
    """Milliseconds for a Read from a program that has just stopped polling."""
    output = _serve_linux(lab.windows, lab, "bench_sleeping", "ndverbs", "read", 20)[1]
    return float(re.findall(r"^seconds: (.*)", output, re.MULTILINE)[0]) * 1e3
