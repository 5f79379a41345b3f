"""Windows programs on our libibverbs.dll and librdmacm.dll against stock Linux."""

import pytest
from pairing import Pair, stock_rping, under_profile


@pytest.mark.parametrize("waiting", ["poll", "events"])
def test_example(pair, waiting):
    pair.transfer_with_verbs(waiting)


@pytest.mark.parametrize("waiting", ["poll", "events"])
def test_example_under_a_vendor_profile(lab, role, profile, waiting):
    Pair(under_profile(lab.windows, profile), lab.guest, role).transfer_with_verbs(waiting)


def mimic(pair, protocol, stock):
    def ours(*where):
        return pair.ours.built("mimic"), *where, protocol

    our_output, linux_output = pair.run_with_stock(ours, stock)
    assert f"done: {protocol}" in our_output
    return linux_output


def test_rping(pair):
    assert mimic(pair, "rping", stock_rping).count("ping data: ") == 10


def test_ucmatose(pair):
    def stock(role, address, port):
        return "ucmatose", "-b" if role == "server" else "-s", address, "-p", port

    assert "data transfers complete" in mimic(pair, "ucmatose", stock)


def test_rdma_server_and_client(pair):
    def stock(role, address, port):
        return f"rdma_{role}", "-s", address, "-p", port

    assert ": end 0" in mimic(pair, "rdma_server", stock)
