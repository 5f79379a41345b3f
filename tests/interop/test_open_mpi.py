"""Debian's Open MPI over stock ofi_rxm over our Linux provider."""

import pytest

from lab.cache import require

# One process on an address can own RoCE's UDP port, and here there are four.
pytestmark = pytest.mark.transports("iwarp")


@pytest.mark.parametrize("run", range(20))
def test_four_ranks_all_send_to_all_at_once(lab, run):
    settings = {
        "pml": "cm",
        "mtl": "ofi",
        "btl": "self",
        "mtl_ofi_provider_include": "ndverbs;ofi_rxm",
        "mtl_base_verbose": "1",
        "mpi_yield_when_idle": "1",
    }
    machine = lab.native.with_env(
        FI_PROVIDER="ndverbs,ofi_rxm",
        **{f"OMPI_MCA_{name}": value for name, value in settings.items()},
    )
    mpirun = (require("mpirun.openmpi", "openmpi-bin"), "--allow-run-as-root", "--oversubscribe")
    output = machine.run(*mpirun, "-n", 4, machine.built("all_to_all"))
    assert output.count("mtl:ofi:provider: soft-") == 4, "each rank opens a domain of ours"
    for rank in range(4):
        assert f"rank {rank}: 0 wrong words" in output
