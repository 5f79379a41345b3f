"""MPICH and Intel MPI, which share an ABI, over our Linux provider."""

import pytest
from ranks import RANKS, SOURCE, assert_passed, provider_in

from lab import conda
from lab.cache import capture


@pytest.fixture(scope="module")
def all_to_all(tmp_path_factory):
    """Built with MPICH's header, since Intel's package has none, and with no path to a library."""
    root = conda.mpich()
    program = tmp_path_factory.mktemp("mpich") / "all_to_all"
    library = (root / "lib/libmpi.so", "-Wl,--allow-shlib-undefined")
    capture("gcc", "-O2", "-I", root / "include", SOURCE, *library, "-o", program)
    return program


def test_mpich_checks_its_data(lab, all_to_all):
    root = conda.mpich()
    machine = lab.native.with_env(
        FI_PROVIDER="ndverbs",
        LD_LIBRARY_PATH=str(root / "lib"),
        MPIR_CVAR_CH4_NETMOD="ofi",  # This build has UCX too.
        MPIR_CVAR_NOLOCAL="1",  # Or the ranks would use shared memory.
        MPIR_CVAR_DEBUG_SUMMARY="1",
    )
    output = machine.run(root / "bin/mpiexec", "-launcher", "fork", "-n", RANKS, all_to_all)
    assert provider_in(output) == "ndverbs"
    assert_passed(output)


@pytest.mark.parametrize("libfabric", ["2.2.0-impi", "2.6.0"])
def test_intel_mpi_checks_its_data(lab, all_to_all, libfabric):
    root = conda.intel_mpi()
    machine = lab.native.with_env(
        FI_PROVIDER="ndverbs",
        LD_LIBRARY_PATH=str(root / "lib"),
        I_MPI_ROOT=str(root),
        I_MPI_FABRICS="ofi",  # Or the ranks would use shared memory.
        I_MPI_DEBUG="1",
    )
    if libfabric == "2.6.0":
        machine = machine.with_env(I_MPI_OFI_LIBRARY=str(conda.libfabric_2_6() / "libfabric.so.1"))
    output = machine.run(root / "bin/mpiexec.hydra", "-bootstrap", "fork", "-n", RANKS, all_to_all)
    assert f"libfabric version: {libfabric}" in output
    assert provider_in(output) == "ndverbs"
    assert_passed(output)
