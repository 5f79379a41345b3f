"""The main job: one source, built for Windows and for Linux, exchanging checked messages."""

import argparse
import sys
import textwrap
from contextlib import closing

from lab.bed import Lab
from lab.cache import MissingTool
from lab.guest import DRIVERS
from lab.machine import BUILD, Machine
from lab.process import Failure, finish_all


def _exchange(server: Machine, client: Machine, port: int) -> None:
    listening = server.start(server.built("messages"), "server", server.address, port)
    listening.expect("^listening")
    calling = client.start(client.built("messages"), "client", server.address, port)
    served, called = finish_all(listening, calling)
    for machine, role, output in ((server, "server", served), (client, "client", called)):
        print(f"\n{machine.name}> messages {role} {server.address} {port}")
        print(textwrap.indent(output, "    "), end="", flush=True)


def main() -> int | str:
    """Run the example with Windows in each role, and return the exit status."""
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("transport", nargs="?", default="iwarp", choices=DRIVERS)
    transport = parser.parse_args().transport
    print(
        "windows: examples/fabric/messages.c under Wine, on our libfabric.dll and software adapter"
    )
    print(f"guest:   the same source under QEMU, on Debian's libfabric and {DRIVERS[transport]}")
    try:
        with closing(Lab(transport)) as lab:
            try:
                _exchange(lab.guest, lab.windows, 7471)
                _exchange(lab.windows, lab.guest, 7472)
            except Failure as failure:
                lab.save_logs(BUILD / "failures/demo")
                return f"{failure}\nThe logs are in {BUILD / 'failures/demo'}"
    except MissingTool as error:
        return str(error)
    print("\nWindows and stock Linux verbs exchanged checked data in both roles.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
