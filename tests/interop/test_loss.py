"""RoCE over a link that loses packets."""

import re

import pytest
from pairing import Pair


@pytest.fixture
def lossy_guest(lab):
    """Drops 1% each way, in the guest, whose kernel is sure to have the means."""
    tc = """tc qdisc add dev eth0 root netem loss 1% limit 100000
        tc qdisc add dev eth0 ingress
        tc filter add dev eth0 ingress matchall action gact pass random netrand drop 100"""
    lab.guest.run("sh", "-ec", tc)
    yield lab.guest
    lab.guest.run("sh", "-ec", "tc qdisc del dev eth0 root; tc qdisc del dev eth0 ingress")


@pytest.mark.transports("roce")
def test_256_mib_arrive_each_way_with_one_packet_in_a_hundred_lost(lab, lossy_guest):
    part = "exchange_256_mib"
    ends = Pair(lab.native, lossy_guest, "client").start_parts(part, part)
    for end in ends:
        end.expect("^all arrived", timeout=400)

    statistics = lossy_guest.run("tc", "-s", "qdisc", "show", "dev", "eth0")
    dropped = [int(count) for count in re.findall(r"dropped (\d+)", statistics)]
    assert len(dropped) == 2
    assert min(dropped) > 2000, "256 MiB are over 260,000 packets"


@pytest.mark.transports("roce")
def test_packets_too_large_for_the_link_end_in_an_error_that_names_the_mtu(lab):
    windows = lab.windows.with_env(NDVERBS_SOFT_ROCE_MTU="4096")
    ours, _ = Pair(windows, lab.guest, "client").start("messages")
    assert ours.wait() == 1
    assert "MTU of 4096" in ours.output
