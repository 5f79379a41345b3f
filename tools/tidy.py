"""Plans clang-tidy's runs, so that each source is checked once and headers are parsed rarely."""

import functools
import json
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from lab.cache import capture
from lab.machine import BUILD, ROOT

_OUR_FOLDERS = "src|include|tests|examples|bench|fuzz"
_GCC_ONLY = ("-Wa,", "-fno-keep-inline-dllexport", "-specs", "-Werror")
# At its default depth the static analyser would take longer than all the tests.
_ANALYSER_BUDGET = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=8000")


@functools.cache
def _cross_flags(compiler: str, language: str) -> list[str]:
    """Point clang at the C++ library of the MinGW compiler, which it does not find by itself."""
    probe = [compiler, "-E", "-v", "-x", language, "/dev/null"]
    search_path = subprocess.run(probe, capture_output=True, text=True, check=True).stderr
    folders = re.findall(r"^ (/\S+/c\+\+\S*)$", search_path, re.MULTILINE)
    return ["--target=x86_64-w64-mingw32", *(f"-isystem{folder}" for folder in folders)]


def _flags(command: str, source: Path) -> list[str]:
    compiler, *words = shlex.split(command)
    flags = [word for word in words[: words.index("-o")] if not word.startswith(_GCC_ONLY)]
    if "mingw" in compiler:
        flags += _cross_flags(compiler, "c" if source.suffix == ".c" else "c++")
    return flags


def _members(unit: Path) -> list[Path]:
    """The sources that a translation unit stands for."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def _join(sources: list[Path], unit: Path) -> Path:
    # The static analyser follows paths through included sources only under this name. That is
    # slow, and in test bodies it finds nothing that running them does not.
    prefix = "UnifiedSource" if sources[0].is_relative_to(ROOT / "src") else "lint"
    joined = unit.with_name(f"{prefix}-{unit.stem}.cpp")
    joined.write_text("".join(f'#include "{source}"\n' for source in sources))
    return joined


def plan(unchecked: set[Path]) -> Iterator[tuple[str, list[str]]]:
    """Yield a title and a command for each run, and take the sources it covers out of the set."""
    tidy = ["env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"]  # Large pages save a sixth of its time.
    # Older versions search the system's headers too, and take more than twice as long.
    tidy += ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy"]
    tidy += [f"--extra-arg={word}" for word in _ANALYSER_BUDGET]
    tidy.append(f"--header-filter=^{re.escape(str(ROOT))}/({_OUR_FOLDERS})/")
    for preset in ("native", "windows"):
        if not unchecked:
            return
        capture("cmake", "--preset", preset, cwd=ROOT)
        for entry in json.loads((BUILD / preset / "compile_commands.json").read_text()):
            unit = Path(entry["file"])
            sources = [source for source in _members(unit) if source in unchecked]
            if not sources:
                continue
            unchecked.difference_update(sources)
            files = sources if len(sources) == 1 or unit.suffix == ".c" else [_join(sources, unit)]
            title = f"clang-tidy {sources[0].parent.relative_to(ROOT)} ({preset})"
            yield title, [*tidy, *map(str, files), "--", *_flags(entry["command"], unit)]
