"""Check who includes whom under src/, against the table in docs/architecture.md.

The protocol engines do no I/O, so they may not include the folders that hold their sockets.
"""

import re
import sys
from collections.abc import Iterator

from lab.machine import ROOT

ENGINE_FOLDERS = ("soft/iwarp/", "soft/roce/", "soft/queues/", "soft/wire/")
SOCKET_FOLDERS = ("soft/iwarp/tcp/", "soft/roce/udp/")


def _allowed() -> dict[str, set[str]]:
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `(\w+)/` \|.*\| ([^|]*) \|$", page, re.MULTILINE)
    allowed: dict[str, set[str]] = {}
    for layer, cell in rows:
        named = set(re.findall(r"`(\w+)/`", cell))
        below = (allowed[name] for name in named if "and below" in cell)
        allowed[layer] = named.union([layer], *below)
    return allowed


def _faults() -> Iterator[str]:
    allowed = _allowed()
    for file in sorted((ROOT / "src").glob("*/**/*.[ch]pp")):
        name = file.relative_to(ROOT)
        layer, text = name.parts[1], file.read_text()
        path = file.relative_to(ROOT / "src").as_posix()
        is_engine = path.startswith(ENGINE_FOLDERS) and not path.startswith(SOCKET_FOLDERS)
        for included in re.findall(r'^#\s*include "([^"]*)"', text, re.MULTILINE):
            if included.split("/")[0] not in allowed.get(layer, ()):
                yield f"{name} may not include {included}"
            if is_engine and included.startswith(SOCKET_FOLDERS):
                yield f"{name} is part of a protocol engine, and may not include {included}"
        if layer != "os" and re.search(r"^#\s*(el)?if.*\b(_WIN32|__linux__)\b", text, re.MULTILINE):
            yield f"{name} tests for a system, which only os/ may"


if __name__ == "__main__":
    sys.exit("\n".join(_faults()) or 0)
