"""What our RoCE connections tell Linux about their path, and whom they reach."""

import signal

import pytest
from pairing import Pair, mended, stock_rping

from lab.cache import capture, require
from lab.machine import fresh_port
from lab.process import finish_all

pytestmark = pytest.mark.transports("roce")


@pytest.mark.parametrize("system", ["windows", "native"])
def test_linux_answers_in_the_traffic_class_that_we_ask_for(lab, system, tmp_path):
    file = tmp_path / "link.pcapng"
    recorder = lab.native.start(
        *(require("dumpcap", "tshark"), "-q", "-i", "tap0", "-w", file),
        *("-f", "udp port 4791", "-c", 30),
    )
    recorder.expect("^File: ")
    ours = getattr(lab, system).with_env(NDVERBS_SOFT_ROCE_TOS="104")
    Pair(ours, lab.guest, "client").exchange_messages()
    recorder.wait()

    def values(which, *fields):
        options = (word for field in fields for word in ("-e", field))
        table = capture(require("tshark", "tshark"), "-nr", file, "-Y", which, "-Tfields", *options)
        return {tuple(line.split("\t")) for line in table.splitlines()}

    dscp = values("infiniband.bth.opcode < 32", "ip.src", "ip.dsfield.dscp")
    assert dscp == {(ours.address, "26"), (lab.guest.address, "26")}
    ((timeout,),) = values("infiniband.cm.req", "infiniband.cm.req.prim_localacktout")
    assert int(timeout, 0) == 19


def test_a_wildcard_listener_under_wine_is_reached_from_the_link(lab):
    port = fresh_port()
    server = lab.windows.start(lab.windows.built("mimic"), "server", "0.0.0.0", port, "rping")
    server.expect("^listening")
    client = mended(lab.guest, "rping").start(*stock_rping("client", lab.windows.address, port))
    ours, _ = finish_all(server, client)
    assert "done: rping" in ours
    assert "UDP port" not in ours


def test_a_request_for_a_datagram_service_is_refused_at_once(lab):
    address = f"{lab.native.address}:7174"  # udaddy has no option for its port.
    server = lab.native.start(
        lab.native.built("ndverbs"), "serve", address, "--provider", "ndverbs"
    )
    server.expect("^listening")
    client = lab.guest.start("udaddy", "-s", lab.native.address)
    client.expect("RDMA_CM_EVENT_UNREACHABLE, error: 1$", timeout=20)
    server.send_signal(signal.SIGINT)
