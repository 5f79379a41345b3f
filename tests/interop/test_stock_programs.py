"""Debian's own verbs programs on our Linux libraries, against the same binaries on the kernel's."""

import re

import pytest
from pairing import Pair, mended, on_our_verbs

from lab.cache import require
from lab.machine import fresh_port
from lab.process import finish_all

on_roce = pytest.mark.transports("roce")

DEVICE = "soft-tap0"
RXE_IPV4_GID = 1
UDADDY_PORT = 7174  # It has no option for another.


@pytest.fixture
def ends(lab, role):
    return Pair(on_our_verbs(lab.native), lab.guest, role)


def test_devinfo(lab):
    output = on_our_verbs(lab.native).run("ibv_devinfo", "-v", "-d", DEVICE)
    fields = dict(re.findall(r"^\s*([^:\n]+):\t+(.*)", output, re.MULTILINE))
    assert fields["state"] == "PORT_ACTIVE (4)"
    assert fields["link_layer"] == "Ethernet"
    if lab.transport == "roce":
        assert fields["atomic_cap"] == "ATOMIC_HCA (1)"
        assert fields["GID[  0]"] == fields["GID[  1]"] == f"::ffff:{lab.native.address}, RoCE v2"
    else:
        assert fields["atomic_cap"] == "ATOMIC_NONE (0)"


@on_roce
@pytest.mark.parametrize(
    ("kind", "our_options"),
    [
        ("rc", "-g 1"),
        ("rc", "-g 0"),
        ("rc", "-g 1 -N"),
        ("rc", "-g 1 -e"),
        ("uc", "-g 1"),
        ("ud", "-g 1"),
        ("srq", "-g 1"),
    ],
)
def test_pingpong(ends, kind, our_options):
    port = fresh_port()
    command = (f"ibv_{kind}_pingpong", "-p", port, "-n", 50, "-c")
    command += ("-s", 1024) if kind == "ud" else ("-s", 5000)
    ours = (ends.ours, *command, "-d", DEVICE, *our_options.split())
    # The guest always sleeps, since polling there starves the rest.
    linux = (ends.linux, *command, "-g", RXE_IPV4_GID, "-e")
    (serving, *server), (calling, *client) = ends.by_role(ours, linux)
    for output in finish_all(serving.serve(port, *server), calling.start(*client, serving.address)):
        assert "50 iters in" in output
        assert "invalid data" not in output


@pytest.mark.parametrize("options", [(), ("-q",)], ids=["rdma_create_qp", "own-queue-pair"])
def test_rping(ends, options):
    ends.run_rping(*options)


@on_roce
@pytest.mark.parametrize("program", ["ucmatose", "udaddy"])
def test_rdma_cm_example(ends, program):
    port = fresh_port() if program == "ucmatose" else UDADDY_PORT
    command = (program, "-c", 2, "-C", 5, "-S", 1000)
    command += ("-p", port) if program == "ucmatose" else ()
    address = ends.server_address
    for output in ends.run_stock(port, (*command, "-b", address), (*command, "-s", address)):
        assert "data transfers complete" in output


# qperf gives its peer a LID and no GID, so on RoCE it has only what rdma_cm connects, which is RC.
@on_roce
def test_qperf(ends):
    tests = ["rc_bw", "rc_rdma_read_lat", "ver_rc_compare_swap", "ver_rc_fetch_add"]
    port = fresh_port()
    qperf = (require("qperf", "qperf"), "--listen_port", port)
    serving, calling = ends.by_role(ends.ours, ends.linux)
    mended(serving, "qperf").serve(port, *qperf)
    options = ("--use_cm", 1, "--time", 1, "--timeout", 60, "--msg_size", 4096)
    output = calling.run(*qperf, serving.address, *options, *tests)
    results = dict(re.findall(r"^(\w+):\n +\w+ += +([\d.]+)", output, re.MULTILINE))
    assert list(results) == tests
    assert all(float(figure) > 0 for figure in results.values()), output
