"""A program that runs somewhere in the lab, with its output in a file."""

import os
import re
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# Long enough for an emulated guest on a busy machine. Only a failure ever waits this long.
TIME_LIMIT = 90.0


class Failure(AssertionError):
    """A program failed, or did not do in time what was awaited."""


def wait_until(ready: Callable[[], object], what: str, timeout: float = TIME_LIMIT) -> None:
    """Return as soon as `ready` gives something true."""
    start = time.monotonic()
    while not ready():
        waited = time.monotonic() - start
        if waited > timeout:
            raise Failure(f"waited {timeout:g} s for {what}")
        # Ever more rarely, so that looking takes no time from a benchmark.
        time.sleep(min(0.005 + waited / 10, 0.1))


class Process(ABC):
    """What is the same wherever the program runs."""

    def __init__(self, log: Path) -> None:
        self.log = log

    @abstractmethod
    def status(self) -> int | None:
        """The exit status as a shell gives it, or None while it runs."""

    @abstractmethod
    def send_signal(self, number: signal.Signals) -> None:
        """Signal the program and its children."""

    @property
    def output(self) -> str:
        """All that it has written so far, on both streams."""
        return self.log.read_text(errors="replace")

    def wait(self, timeout: float = TIME_LIMIT) -> int:
        """Wait for the end, and return the exit status."""
        wait_until(lambda: self.status() is not None, f"{self.log.stem} to end", timeout)
        status = self.status()
        assert status is not None
        return status

    def finish(self, timeout: float = TIME_LIMIT) -> str:
        """Wait for a successful end, and return the output."""
        if (status := self.wait(timeout)) != 0:
            raise Failure(f"{self.log.stem} ended with status {status}:\n{self.output}")
        return self.output

    def wait_until(
        self, ready: Callable[[], object], what: str, timeout: float = TIME_LIMIT
    ) -> None:
        """Like the function of this name, but give up at once if the program ends first."""

        def check() -> bool:
            status = self.status()
            if ready():
                return True
            if status is not None:
                raise Failure(f"{self.log.stem} ended ({status}) before {what}:\n{self.output}")
            return False

        wait_until(check, f"{what} from {self.log.stem}", timeout)

    def expect(self, pattern: str, timeout: float = TIME_LIMIT) -> re.Match[str]:
        """Wait until the output matches a regular expression, where ^ and $ are a line's ends."""
        regex = re.compile(pattern, re.MULTILINE)
        self.wait_until(lambda: regex.search(self.output), repr(pattern), timeout)
        found = regex.search(self.output)
        assert found is not None
        return found

    def kill(self) -> None:
        """End it now, if it still runs."""
        if self.status() is None:
            self.send_signal(signal.SIGKILL)
            self.wait()


class HostProcess(Process):
    """A child of ours."""

    def __init__(self, log: Path, command: Sequence[str], env: Mapping[str, str]) -> None:
        super().__init__(log)
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command,
                env={**os.environ, **env},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                bufsize=0,
                start_new_session=True,
            )
        self.pid = self._child.pid

    def status(self) -> int | None:
        status = self._child.poll()
        if status is None:
            return None
        assert self._child.stdin is not None
        self._child.stdin.close()
        return status if status >= 0 else 128 - status

    def send_signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def write(self, text: str) -> None:
        """Give it input."""
        assert self._child.stdin is not None
        self._child.stdin.write(text.encode())


def finish_all(*processes: Process, timeout: float = TIME_LIMIT) -> list[str]:
    """Wait for all to succeed, and return their outputs. The first to fail is the one reported."""

    def all_ended() -> bool:
        ended = [process for process in processes if process.status() is not None]
        for process in ended:
            process.finish()
        return len(ended) == len(processes)

    wait_until(all_ended, " and ".join(p.log.stem for p in processes) + " to end", timeout)
    return [process.output for process in processes]
