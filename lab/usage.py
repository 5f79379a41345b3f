"""What a running program holds, as the host's kernel sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    """Memory leaves out mapped files, which the kernel drops and loads as it likes."""

    kib: int
    descriptors: int
    threads: int


def family_of(pid: int) -> Iterator[int]:
    """A process and its descendants."""
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family_of(int(child))


def usage_of(pid: int) -> Usage:
    """Raises OSError or KeyError once the process has ended."""
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    descriptors = len(list((folder / "fd").iterdir()))
    return Usage(int(status["RssAnon"].split()[0]), descriptors, int(status["Threads"]))
