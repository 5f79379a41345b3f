"""Wireshark's dissectors read what we put on the wire."""

import signal
from collections import Counter

import pytest
from packets import LAST_PACKET, Recording
from pairing import Pair

from lab.cache import capture, require

# The field that holds a frame's operation, and the operations that we must be seen to send.
OPERATIONS = {
    # Write, Read Request, Read Response, Send, Terminate
    "iwarp": ("iwarp_rdma.opcode", {0, 1, 2, 3, 7}),
    # Send Only; Write First, Middle, Last and Only; Read Request; the four Read Responses;
    # Acknowledge; and the datagram that carries connection management
    "roce": ("infiniband.bth.opcode", {4, 6, 7, 8, 10, 12, 13, 14, 15, 16, 17, 100}),
}
# Dissectors that guess at what a program's payload is, and take ours for their own.
GUESSERS = ["rpcordma", "smb_direct", "iser", "nvme-rdma", "infiniband_sdp", "smc", "lnet", "fcoib"]
SEGMENT_BYTES = 1448  # Ethernet's, on IPv4 with TCP's time stamps


def record(lab, file):
    dumpcap = require("dumpcap", "tshark")
    recorder = lab.native.start(dumpcap, "-q", "-B", 64, "-i", "tap0", "-w", file)
    recorder.expect("^File: ")
    serving, calling = (Pair(lab.native, lab.guest, role) for role in ("server", "client"))
    serving.play("reject_with_data")
    serving.play("suffer_a_wrong_key", "write_with_a_wrong_key")
    calling.play("read_and_write_a_little")
    lab.native.run("bash", "-c", f"echo {LAST_PACKET} >/dev/udp/{lab.guest.address}/9")
    recorder.wait_until(lambda: LAST_PACKET.encode() in file.read_bytes(), "the last packet")
    recorder.send_signal(signal.SIGINT)
    recorder.wait()


def test_tshark_finds_no_malformed_frame(lab, transport, tmp_path):
    file = tmp_path / "link.pcapng"
    record(lab, file)
    field, expected = OPERATIONS[transport]
    table = capture(
        *(require("tshark", "tshark"), "-n", "-r", file, "-Y", f"ip.src == {lab.native.address}"),
        *(word for name in GUESSERS for word in ("--disable-protocol", name)),
        *("-o", "tcp.try_heuristic_first:TRUE"),
        *("-T", "fields", "-e", "frame.number", "-e", field, "-e", "_ws.malformed"),
    )
    frames = [line.split("\t") for line in table.splitlines()]
    assert [number for number, _, malformed in frames if malformed] == [], f"see {file}"
    seen = Counter(int(code, 0) for _, codes, _ in frames for code in codes.split(",") if code)
    assert expected <= set(seen)


def holds_whole_fpdus(segment):
    while len(segment) >= 20 and segment[2] & 0x3F == 1 and segment[3] & 0xF0 == 0x40:
        size = (int.from_bytes(segment[:2]) + 9) & ~3
        if size >= len(segment):
            return size == len(segment)
        segment = segment[size:]
    return False


@pytest.fixture
def small_send_buffer(lab):
    """Keeps our TCP short of the peer's window, where it would cut a segment at any byte."""
    setting = "/proc/sys/net/ipv4/tcp_wmem"
    before = lab.native.run("cat", setting).strip()
    lab.native.run("sh", "-c", f"echo 4096 16384 16384 >{setting}")
    yield
    lab.native.run("sh", "-c", f"echo {before} >{setting}")


@pytest.mark.transports("iwarp")
@pytest.mark.usefixtures("small_send_buffer")
def test_with_the_crc_segments_hold_whole_fpdus(lab, tmp_path):
    recording = Recording(lab, tmp_path / "link.pcap", f"tcp and src {lab.native.address}")
    ours = lab.native.with_env(NDVERBS_SOFT_CRC="on")
    # Its 300 Reads at once put many short FPDUs into one write.
    Pair(ours, lab.guest, "client").play("read_and_write")
    _request, *packets = recording.finish()
    # The capture is taken before segmentation offload has cut the packets up.
    segments = [
        packet.payload[at : at + SEGMENT_BYTES]
        for packet in packets
        for at in range(0, len(packet.payload), SEGMENT_BYTES)
    ]
    assert len(segments) > 2000
    assert sum(not holds_whole_fpdus(segment) for segment in segments) == 0
