"""The few packages that come from PyPI."""

import importlib.util
import sys
import zipfile
from pathlib import Path

from lab.cache import MissingTool, cached, capture

_RUFF = "ruff==0.16.9"


def download(folder: Path, *wheels: str, platform: str = "") -> None:
    """Put the wheels in `folder`, without what they depend on."""
    if importlib.util.find_spec("pip") is None:
        raise MissingTool(f"{wheels[0]} comes from PyPI: install Debian's python3-pip")
    choice = [
        "--only-binary",
        ":all:",
        "--no-deps",
        *(["--platform", platform] if platform else []),
    ]
    capture(sys.executable, "-m", "pip", "download", *choice, "--dest", folder, *wheels)


def ruff() -> Path:
    """The Python linter and formatter."""

    def unpack(folder: Path) -> None:
        download(folder, _RUFF)
        (wheel,) = folder.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith("/scripts/ruff"))
            (folder / "ruff").write_bytes(archive.read(name))
        (folder / "ruff").chmod(0o755)
        wheel.unlink()

    return cached("ruff", _RUFF, unpack) / "ruff"
