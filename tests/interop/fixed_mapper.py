"""fixed_mapper.py PORT: a port mapper that maps every port to PORT. siw itself maps none."""

import socket
import sys

with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as mapper:
    mapper.bind(("", 3935))
    print("ready", flush=True)
    while True:
        message, caller = mapper.recvfrom(64)
        if message[0] == 0x04:
            mapper.sendto(b"\x14\0\0\0" + int(sys.argv[1]).to_bytes(2) + message[6:48], caller)
        elif message[0] == 0x24:
            print("acknowledged", flush=True)
