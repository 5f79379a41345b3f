"""The whole test bed."""

import shutil
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lab.guest import Guest
from lab.machine import Journal, Native, Windows
from lab.namespace import Namespace
from lab.process import Failure, wait_until


class Lab:
    """A private network with our side and a Linux peer. Each machine starts on first use."""

    def __init__(self, transport: str = "iwarp") -> None:
        self.transport = transport
        self.namespace = Namespace()
        self.journal = Journal(Path(tempfile.mkdtemp(prefix="ndverbs-lab-")))

    @cached_property
    def guest(self) -> Guest:
        """Stock Linux, with siw or rxe."""
        return Guest(self.journal, self.namespace, self.transport)

    @cached_property
    def native(self) -> Native:
        """Our Linux build, on the host's end of the link."""
        return Native(self.journal, self.namespace).with_env(NDVERBS_SOFT=self.transport)

    @cached_property
    def windows(self) -> Windows:
        """Our Windows build, on the host's end of the link, which exists once the guest does."""
        return Windows(self.journal, self.namespace).with_env(NDVERBS_SOFT=self.transport)

    def reset(self) -> None:
        """End the programs started so far, and free what they held."""
        self.journal.end_all()
        # Wine 8 keeps a socket for ever if its program ends while a thread is in a call on it.
        if self.native.holds_roce_port():
            self.windows.restart()

    def save_logs(self, folder: Path) -> None:
        """Copy the guest's console, and the output of each program that is not yet forgotten."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        processes = self.journal.processes
        # The end that caused a failure may be the slower one to report it.
        with suppress(Failure):
            wait_until(lambda: all(p.status() is not None for p in processes), "all to end", 3)
        for process in processes:
            ending = "still running" if process.status() is None else f"status {process.status()}"
            (folder / process.log.name).write_text(f"{process.output}lab: {ending}\n")
        for console in self.journal.folder.glob("console.log"):
            shutil.copy(console, folder)

    def close(self) -> None:
        """End everything."""
        self.namespace.close()
        shutil.rmtree(self.journal.folder)
