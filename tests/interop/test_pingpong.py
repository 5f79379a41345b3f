"""Debian's own fi_pingpong, with its data check on, over our Linux provider."""

import re

import pytest
from pairing import Pair, mended

from lab.machine import fresh_port
from lab.process import finish_all


def ping_pong(pair, size, endpoint="msg", layer=""):
    control_port = fresh_port()

    def command(machine):
        return (
            *("fi_pingpong", "-p", machine.provider + layer, "-e", endpoint, "-c"),
            *("-S", size, "-I", 5),
        )

    server, client = pair.by_role(pair.ours, mended(pair.linux, "fi_pingpong"))
    serving = server.serve(control_port, *command(server), "-B", control_port)
    calling = client.start(*command(client), "-P", control_port, pair.server_address)
    for output in finish_all(serving, calling):
        assert re.search(r"^\S+ +5 +=5 ", output, re.MULTILINE), "every message is answered"


@pytest.mark.transports("iwarp")
@pytest.mark.parametrize("libfabric", ["1.17", "2.6"])
def test_against_itself_at_every_size(lab, libfabric):
    ours = lab.native.with_libfabric(libfabric)
    ping_pong(Pair(ours, ours, "client"), "all")


@pytest.mark.parametrize("size", [64, 1 << 20])
def test_against_the_guest(lab, role, size):
    ping_pong(Pair(lab.native, lab.guest, role), size)


RXM_SIZES = {"eager": 1024, "segmented": 40000, "rendezvous": 1 << 20}


def under_rxm(machine):
    # rxm's default completion queue is larger than rxe allows.
    return machine.with_env(FI_PROVIDER=f"{machine.provider},ofi_rxm", FI_UNIVERSE_SIZE="8")


@pytest.mark.transports("iwarp")
@pytest.mark.parametrize("libfabric", ["1.17", "2.6"])
@pytest.mark.parametrize("size", RXM_SIZES)
def test_rxm_against_itself(lab, libfabric, size):
    ours = lab.native.with_libfabric(libfabric)
    ping_pong(Pair(ours, ours, "client"), RXM_SIZES[size], "rdm", ";ofi_rxm")


@pytest.mark.parametrize("size", RXM_SIZES)
def test_rxm_against_the_guest(lab, role, size):
    pair = Pair(under_rxm(lab.native), under_rxm(lab.guest), role)
    ping_pong(pair, RXM_SIZES[size], "rdm", ";ofi_rxm")
