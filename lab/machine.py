"""The places where a program can run: this host, Wine on it, and (in guest.py) the guest."""

import copy
import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from lab import conda, wine_prefix
from lab.namespace import Namespace
from lab.process import TIME_LIMIT, HostProcess, Process

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"

Argument = str | int | Path

_ports = itertools.count(20000)


def fresh_port() -> int:
    """A port that no earlier program of this run has left in TIME_WAIT."""
    return next(_ports)


class Journal:
    """A folder of logs, and the processes that write them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: list[Process] = []
        self._numbers = itertools.count(1)

    def new_log(self, machine: str, program: str) -> Path:
        """Make an empty log, named for its writer."""
        name = re.sub(r"[^\w-]", "_", Path(program).stem)
        log = self.folder / f"{next(self._numbers):03}-{machine}-{name}.log"
        log.touch()
        return log

    def end_all(self) -> None:
        """End and forget the processes started so far."""
        while self.processes:
            self.processes.pop().kill()


def has_tcp_listener(table: str, port: int) -> bool:
    """Whether the text of /proc/net/tcp or tcp6 shows a listener on `port`."""
    return re.search(rf":{port:04X} 0+:0000 0A ", table) is not None


class Machine(ABC):
    """Starts programs in one place, with the environment that they need there."""

    name: str
    provider: str  # the name that a libfabric program asks for
    address = "192.0.2.1"
    address6 = "2001:db8::1"

    def __init__(self, journal: Journal, env: Mapping[str, str]) -> None:
        self._journal = journal
        self.env = dict(env)

    @abstractmethod
    def _spawn(self, log: Path, argv: list[str]) -> Process: ...

    @abstractmethod
    def listens_on(self, port: int) -> bool:
        """Whether a TCP port has a listener."""

    def built(self, program: str) -> Path:
        """The build of one of our programs that runs here."""
        return BUILD / "native/bin" / program

    def with_env(self, **variables: str) -> Self:
        """The same machine, with more variables for the programs started through the result."""
        view = copy.copy(self)
        view.env = self.env | variables
        return view

    def with_libfabric(self, version: str) -> Self:
        """The same Linux machine, whose programs load libfabric "1.17" (Debian's) or "2.6"."""
        if version == "1.17":
            return self
        return self.with_env(LD_LIBRARY_PATH=str({"2.6": conda.libfabric_2_6}[version]()))

    def start(self, *argv: Argument) -> Process:
        """Start a program."""
        words = [str(word) for word in argv]
        process = self._spawn(self._journal.new_log(self.name, words[0]), words)
        self._journal.processes.append(process)
        return process

    def run(self, *argv: Argument, timeout: float = TIME_LIMIT) -> str:
        """Run a program, which must succeed, and return its output."""
        return self.start(*argv).finish(timeout)

    def serve(self, port: int, *argv: Argument) -> Process:
        """Start a server that does not say when it is ready, and wait until it listens."""
        server = self.start(*argv)
        server.wait_until(lambda: self.listens_on(port), f"a listener on port {port}")
        return server


class Native(Machine):
    """Linux programs on this host, where Debian's libfabric loads our provider."""

    name = "native"
    provider = "ndverbs"

    def __init__(self, journal: Journal, namespace: Namespace) -> None:
        super().__init__(journal, {"FI_PROVIDER_PATH": str(BUILD / "native/lib/libfabric")})
        self.namespace = namespace

    def _spawn(self, log: Path, argv: list[str]) -> Process:
        return HostProcess(log, self.namespace.command(argv), self.env)

    def listens_on(self, port: int) -> bool:
        tables = self.namespace.proc.glob("net/tcp*")
        return any(has_tcp_listener(table.read_text(), port) for table in tables)

    def holds_roce_port(self) -> bool:
        """Whether a socket on our side has UDP port 4791."""
        tables = self.namespace.proc.glob("net/udp*")
        return any(f":{4791:04X} " in table.read_text() for table in tables)

    def serve_rdma(self, port: int, *argv: Argument) -> Process:
        """Like `serve`, for a server that listens through rdma_cm."""
        if self.env["NDVERBS_SOFT"] == "iwarp":
            return self.serve(port, *argv)
        # Only rdma_bind_addr shows from outside. A server calls rdma_listen next, which is long
        # before a guest's program has started.
        server = self.start(*argv)
        server.wait_until(self.holds_roce_port, "RoCE's port")
        return server


class Windows(Native):
    """Windows programs under Wine."""

    name = "windows"
    provider = "verbs"

    def __init__(self, journal: Journal, namespace: Namespace) -> None:
        super().__init__(journal, namespace)
        prefix = journal.folder / "wine"
        prefix.mkdir()
        self.env = wine_prefix.create(prefix)
        self.restart()

    def restart(self) -> None:
        """End Wine's server, if there is one, with all that it holds, and start another."""
        # It stays, so that a program starts at once, and Wine's helpers belong to no test's process
        # group or log.
        server, wine = wine_prefix.WINESERVER, " ".join(wine_prefix.WINE)
        script = f"{server} --kill; {server} --wait; {server} --persistent && {wine} cmd /c exit"
        command = self.namespace.command(["sh", "-c", script])
        HostProcess(self._journal.new_log("wine", "server"), command, self.env).finish()

    def _spawn(self, log: Path, argv: list[str]) -> Process:
        return super()._spawn(log, [*wine_prefix.WINE, *argv])

    def built(self, program: str) -> Path:
        return BUILD / "windows/bin" / f"{program}.exe"
