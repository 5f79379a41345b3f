"""The few packages that Debian lacks, from conda-forge."""

import shutil
from pathlib import Path

from lab.cache import MissingTool, cached, capture


def _package(name: str, version: str, *options: str) -> Path:
    spec = f"{name}={version}"

    def install(folder: Path) -> None:
        if shutil.which("micromamba") is None:
            raise MissingTool(
                f"{spec} comes from conda-forge: put micromamba on PATH (https://mamba.readthedocs.io)"
            )
        source = ("--override-channels", "--channel", "conda-forge")
        capture(
            "micromamba", "create", "--yes", "--prefix", folder / "env", *source, *options, spec
        )

    return cached(name, spec, install) / "env"


def libfabric_2_6() -> Path:
    """The folder that holds libfabric.so.1 of version 2.6."""
    return _package("libfabric1", "2.6.0") / "lib"


def libfabric_1_22_headers() -> Path:
    """The include folder of the newest libfabric that conda-forge ships with headers."""
    return _package("libfabric", "1.22.0", "--no-deps") / "include"


def ucrt() -> Path:
    """The folder that holds Microsoft's own ucrtbase.dll."""
    return _package("ucrt", "10.0.26100.0", "--no-deps", "--platform", "win-64")


def msmpi() -> Path:
    """The folder that holds MS-MPI's bin, include and lib."""
    return _package("msmpi", "10.1.1", "--no-deps", "--platform", "win-64") / "Library"


def mpich() -> Path:
    """The folder that holds the bin, include and lib of an MPICH that is built on libfabric."""
    return _package("mpich", "5.0.2", "libfabric1=2.6.0")


def intel_mpi() -> Path:
    """The folder that holds the bin and lib of Intel MPI for Linux."""
    return _package("impi_rt", "2021.17.0", "--no-deps")


ALL = (libfabric_2_6, libfabric_1_22_headers, ucrt, msmpi, mpich, intel_mpi)
