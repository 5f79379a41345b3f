"""Debian's Open MPI over stock ofi_rxm over our Linux provider."""

import pytest

from lab.cache import require


@pytest.mark.parametrize("run", range(20))
def test_four_ranks_all_send_to_all_at_once(lab, run):
    provider = "ndverbs;ofi_rxm"
    settings = {
        "pml": "cm",
        "mtl": "ofi",
        "btl": "self",
        "mtl_ofi_provider_include": provider,
        "mtl_base_verbose": "1",
        "mpi_yield_when_idle": "1",
    }
    machine = lab.native.with_env(
        FI_PROVIDER="ndverbs,ofi_rxm",
        **{f"OMPI_MCA_{name}": value for name, value in settings.items()},
    )
    mpirun = (require("mpirun.openmpi", "openmpi-bin"), "--allow-run-as-root", "--oversubscribe")
    output = machine.run(*mpirun, "-n", 4, machine.built("all_to_all"))
    assert output.count(f"mtl:ofi:prov: {provider}") == 4
    for rank in range(4):
        assert f"rank {rank}: 0 wrong words" in output
