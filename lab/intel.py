"""Intel's MPI and libfabric for Windows, from PyPI.

Their licence forbids disassembling or altering them, even while they run. A test may only use their
settings, and where Wine lacks something, mend Wine.
"""

import zipfile
from pathlib import Path

from lab import pypi
from lab.cache import cached

_WHEELS = ("impi-rt==2021.19.3", "impi-devel==2021.19.0", "modified-libfabric==2.6.14")


def _unpack(folder: Path) -> None:
    pypi.download(folder, *_WHEELS, platform="win_amd64")
    for wheel in list(folder.glob("*.whl")):
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                # The three are made to be installed into one tree.
                _, found, member.filename = member.filename.partition(".data/data/")
                if found and member.filename:
                    archive.extract(member, folder)
        wheel.unlink()


def binaries() -> Path:
    """The folder that holds Intel's bin, include and lib."""
    return cached("intel", " ".join(_WHEELS), _unpack) / "Library"
