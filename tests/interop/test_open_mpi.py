"""Debian's Open MPI over our Linux provider."""

import pytest
from ranks import RANKS, assert_passed

from lab.cache import require

pytestmark = pytest.mark.transports("iwarp")

# Or the ranks would use shared memory, or TCP.
THROUGH_LIBFABRIC = {"pml": "cm", "mtl": "ofi", "btl": "self", "osc": "pt2pt"}
# Open MPI names only the domain, so libfabric's log must tell whose endpoint it is.
STOCK_ENDPOINT = "rxm_ep_settings_init"


def run_ranks(machine, folder, *steps, **more_settings):
    settings = THROUGH_LIBFABRIC | {"mtl_base_verbose": "1"} | more_settings
    variables = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    mpirun = (require("mpirun.openmpi", "openmpi-bin"), "--allow-run-as-root", "--oversubscribe")
    # On mpirun's own output, one rank's log can cut another's line in two.
    options = ("-n", RANKS, "--output-filename", folder)
    machine.with_env(FI_LOG_LEVEL="info", **variables).run(
        *mpirun, *options, machine.built("all_to_all"), *steps
    )
    output = "".join(file.read_text() for file in folder.glob("*/rank.*/std*"))
    assert output.count("mtl:ofi:provider: soft-") == RANKS, "each rank opens a domain of ours"
    return output


@pytest.mark.parametrize(("libfabric", "logged_version"), [("1.17", "117.0"), ("2.6", "206.0")])
def test_four_ranks_check_their_data(lab, tmp_path, libfabric, logged_version):
    machine = lab.native.with_libfabric(libfabric).with_env(FI_PROVIDER="ndverbs")
    output = run_ranks(machine, tmp_path)
    assert_passed(output)
    assert f"registering provider: ofi_rxm ({logged_version})" in output
    assert STOCK_ENDPOINT not in output


@pytest.mark.parametrize("run", range(3))
def test_four_ranks_all_send_to_all_at_once_over_stock_rxm(lab, tmp_path, run):
    machine = lab.native.with_env(FI_PROVIDER="ndverbs,ofi_rxm")
    settings = {"mtl_ofi_provider_include": "ndverbs;ofi_rxm", "mpi_yield_when_idle": "1"}
    # In libfabric 1.17 it cannot claim a segmented message, so the whole check would hang.
    output = run_ranks(machine, tmp_path, "exchange", **settings)
    assert_passed(output, ["exchange"])
    assert output.count(STOCK_ENDPOINT) == RANKS
