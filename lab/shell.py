"""A prompt at which to run programs on the lab's machines."""

import argparse
import readline  # noqa: F401  (gives input() a history)
import shlex
from contextlib import closing, suppress

from lab.bed import Lab
from lab.guest import DRIVERS
from lab.machine import Machine
from lab.process import Failure

_HELP = """Each line is a machine and a command; with & at the end it runs in the background.
  guest rping -s -v &
  windows build/windows/bin/messages.exe client 192.0.2.2 7471
  native env FI_LOG_LEVEL=debug fi_info -p ndverbs
The guest is 192.0.2.2 and the others are 192.0.2.1. Ctrl-C ends a command, Ctrl-D the lab."""


def _run(machine: Machine, words: list[str]) -> None:
    if words[-1] == "&":
        print(f"its output goes to {machine.start(*words[:-1]).log}")
        return
    process = machine.start(*words)
    with process.log.open(errors="replace") as log:

        def ended() -> bool:
            status = process.status()
            print(log.read(), end="", flush=True)
            return status is not None

        with suppress(KeyboardInterrupt, Failure):
            process.wait_until(ended, "its end", timeout=float("inf"))
    process.kill()
    print(f"[exit status {process.status()}]")


def main() -> None:
    """Read and run commands until the input ends."""
    parser = argparse.ArgumentParser(prog="./dev shell", description=__doc__)
    parser.add_argument("transport", nargs="?", default="iwarp", choices=DRIVERS)
    with closing(Lab(parser.parse_args().transport)) as lab, suppress(EOFError):
        machines = {machine.name: machine for machine in (lab.guest, lab.windows, lab.native)}
        print(_HELP)
        while True:
            try:
                name, *words = shlex.split(input("lab> "))
                _run(machines[name], words)
            except (ValueError, LookupError):
                print(_HELP)


if __name__ == "__main__":
    main()
