"""What the tests of each MPI share: mpi/all_to_all.c, and the verdict on its output."""

import re

from lab.machine import ROOT

RANKS = 4
SOURCE = ROOT / "tests/interop/mpi/all_to_all.c"
STEPS = ("exchange", "probe", "matched-probe", "unexpected", "cancel", "collectives", "one-sided")


def assert_passed(output, steps=STEPS):
    for rank in range(RANKS):
        for step in steps:
            assert f"rank {rank}: {step} passed" in output
        assert f"rank {rank}: 0 wrong words" in output


def provider_in(output):
    """The provider that MPICH or Intel MPI says it chose."""
    return re.search(r"libfabric provider: (\S+)", output)[1]
