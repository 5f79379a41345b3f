"""Microsoft's MS-MPI, an ND client that nobody here wrote, over softnd.dll."""

import re
from collections import Counter

import pytest
from ranks import RANKS, assert_passed

from lab import conda
from lab.cache import capture
from lab.machine import BUILD, ROOT
from lab.process import finish_all

pytestmark = pytest.mark.transports("iwarp")


def test_four_ranks_exchange_checked_data_by_send_and_read(lab, tmp_path):
    msmpi = conda.msmpi()
    program = tmp_path / "all_to_all.dll"
    source = ROOT / "tests/interop/mpi/all_to_all.c"
    compiler = ("x86_64-w64-mingw32-gcc-posix", "-O2", "-shared", "-Dmain=rank_main")
    capture(*compiler, "-I", msmpi / "include", source, msmpi / "lib/msmpi.lib", "-o", program)

    windows = lab.windows.with_env(
        MSMPI_DISABLE_SHM="1",
        MSMPI_DISABLE_SOCK="1",
        MSMPI_ND_ZCOPY_THRESHOLD="0",
        MSMPI_NETMASK=f"{lab.windows.address}/255.255.255.0",
    )
    libraries = (msmpi / "bin/msmpi.dll", BUILD / "windows/bin/softnd.dll", program)
    launcher = windows.built("msmpi_rank")
    outputs = finish_all(
        *(windows.start(launcher, rank, RANKS, *libraries) for rank in range(RANKS))
    )

    # A failed MPI_Init exits with 0, so the status alone shows nothing.
    assert_passed("".join(outputs))
    for output in outputs:
        counters = Counter()
        for name, value in re.findall(r"^counter (\w+) (\d+)", output, re.MULTILINE):
            counters[name] += int(value)
        peers = RANKS - 1
        assert counters["bytes_sent"] >= peers * 4000, "the small messages go by Send"
        assert counters["bytes_read"] >= peers * 4_000_000, (
            "all but the start of 4 MiB goes by Read"
        )
