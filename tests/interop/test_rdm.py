"""Our FI_EP_RDM against stock verbs;ofi_rxm. One run of rdm/ plays all parts, to save time."""

import re

import pytest
from pairing import Pair, under_profile

PARTS = ("expected", "unexpected", "untagged", "many", "rma", "atomics", "crossing", "delivery")
# FI_SOURCE, FI_REMOTE_COMM, FI_LOCAL_COMM, FI_PEER and FI_AV_USER_ID. A provider may list these
# unasked, and the two versions of rxm differ in which they do.
SECONDARY_CAPS = 1 << 57 | 1 << 52 | 1 << 51 | 1 << 43 | 1 << 41


def for_rxm(guest, **settings):
    # rxm's default completion queue is larger than rxe allows.
    return guest.with_env(FI_UNIVERSE_SIZE="8", **settings)


def play(pair, parts, linux_words=(), **settings):
    """Have both ends play the parts, and return (our output, Linux's)."""
    pair.linux = for_rxm(pair.linux, **settings)
    if pair.linux.device.startswith("siw"):
        # Stock rxm on siw gets wrong data from a Read into several buffers, even from another rxm.
        linux_words = (*linux_words, "no_scatter")
    ours, linux = pair.start("interop_rdm", parts, (*parts, *linux_words, "stock"))
    linux.wait_until(lambda: ours.status() is not None, "our end to finish")
    outputs = ours.finish(), linux.output
    for output in outputs:
        assert "provider verbs;ofi_rxm," in output
        assert tuple(re.findall(r"^done: (\w+)", output, re.MULTILINE)) == parts
    return outputs


def attributes_in(output):
    found = re.findall(r"^asked for (.*): (\w+)", output, re.MULTILINE)
    return {
        name: int(value, 16) & ~(SECONDARY_CAPS if name.endswith("caps") else 0)
        for name, value in found
    }


@pytest.mark.also("windows-2.6")
def test_every_protocol_and_the_same_attributes(pair, transport, setup):
    with_immediates = ("writedata",) if transport == "roce" else ()
    ours, linux = play(pair, PARTS + with_immediates)
    assert f"libfabric {setup.split('-')[1]}" in linux
    assert attributes_in(ours) == attributes_in(linux) != {}


def test_under_a_vendor_profile(lab, role, profile):
    pair = Pair(under_profile(lab.windows, profile), lab.guest, role)
    ours, _ = play(pair, PARTS)
    assert "domain soft-" not in ours


def test_linux_takes_large_messages_by_write(lab):
    # Rendezvous by write was repaired in 1.21 and 2.2. A receiver cannot tell that its sender uses
    # it, so only we send large messages.
    pair = Pair(lab.windows, lab.guest.with_libfabric("2.6"), "client")
    parts = ("expected", "unexpected", "untagged")
    play(pair, parts, ["no_rendezvous"], FI_OFI_RXM_USE_RNDV_WRITE="1")


@pytest.mark.transports("roce")
def test_linux_has_a_shared_receive_queue_and_so_no_credits(lab):
    play(Pair(lab.windows, lab.guest, "client"), PARTS, FI_OFI_RXM_USE_SRX="1")


def test_tagged_example(lab, role):
    pair = Pair(lab.windows, for_rxm(lab.guest), role)
    server, client = pair.by_role(*pair.start("tagged"))
    assert "done: 4 messages checked" in client.finish()
    assert "provider verbs;ofi_rxm" in server.output
