"""Recording the link's IPv4 packets."""

import struct
from dataclasses import dataclass

from lab.cache import require

LAST_PACKET = "the capture ends here"


@dataclass
class Packet:
    seconds: float
    is_tcp: bool
    payload: bytes


class Recording:
    """The packets that pass a capture filter, from now until `finish`."""

    def __init__(self, lab, file, wanted):
        self._lab, self._file = lab, file
        options = ("-q", "-P", "-B", 64, "-i", "tap0", "-f", f"ip and (({wanted}) or udp port 9)")
        self._recorder = lab.native.start(require("dumpcap", "tshark"), *options, "-w", file)
        self._recorder.expect("^File: ")

    def finish(self):
        lab, marker = self._lab, LAST_PACKET.encode()
        lab.native.run("bash", "-c", f"echo {LAST_PACKET} >/dev/udp/{lab.guest.address}/9")
        self._recorder.wait_until(lambda: marker in self._file.read_bytes(), "the last packet")
        data, at, packets = self._file.read_bytes(), 24, []
        while True:
            seconds, microseconds, size, _ = struct.unpack_from("=4I", data, at)
            ip = data[at + 16 + 14 : at + 16 + size]
            at += 16 + size
            if marker in ip:
                return packets
            body, is_tcp = ip[(ip[0] & 15) * 4 : int.from_bytes(ip[2:4])], ip[9] == 6
            if payload := body[(body[12] >> 4) * 4 if is_tcp else 8 :]:
                packets.append(Packet(seconds + microseconds / 1e6, is_tcp, payload))
