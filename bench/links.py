"""Where the two ends of a measurement run."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from lab.bed import Lab
from lab.machine import Argument, Machine, fresh_port
from lab.process import finish_all


@dataclass(frozen=True)
class Link:
    """A machine, the server's address there, and the way into each end's network."""

    machine: Machine
    address: str
    server_prefix: Sequence[str] = ()
    client_prefix: Sequence[str] = ()
    cores: Sequence[int] = tuple(sorted(os.sched_getaffinity(0)))

    def with_env(self, **variables: str) -> Self:
        """The same link, with more variables at both ends."""
        return replace(self, machine=self.machine.with_env(**variables))

    def run(
        self, server: Sequence[Argument], client: Sequence[Argument], port: int | None = None
    ) -> str:
        """Run each end on a core of its own, and return the client's output.

        The server is ready when it listens on the TCP port, or without one, when it says so.
        """
        server = [*self.server_prefix, "taskset", "-c", self.cores[0], *server]
        if port:
            serving = self.machine.serve(port, *server)
        else:
            serving = self.machine.start(*server)
            serving.expect("^listening")
        calling = self.machine.start(*self.client_prefix, "taskset", "-c", self.cores[-1], *client)
        return finish_all(serving, calling)[1]

    def figure(self, name: str, program: str, *arguments: Argument) -> float:
        """Run one of the programs in this folder, and return a figure that its client reports."""
        path = self.machine.built(program)
        rest: list[Argument] = [self.address, fresh_port(), *arguments]
        output = self.run([path, "server", *rest], [path, "client", *rest])
        return float(re.findall(rf"^{name}: (.*)", output, re.MULTILINE)[0])


def _machine(lab: Lab) -> Machine:
    # Our provider runs under the same libfabric as its rival.
    return lab.native.with_libfabric("2.6").with_env(FI_PROVIDER="ndverbs,tcp")


def loopback(lab: Lab) -> Link:
    """Both ends on this host's loopback interface."""
    return Link(_machine(lab), "127.0.0.1")


@cache
def veth(lab: Lab) -> Link:
    """A link with Ethernet's MTU of 1500, whose client is in a second network namespace."""
    near, far = "198.51.100.1", "198.51.100.2"
    script = f"""mount -t tmpfs run /run
        ip netns add far
        ip link add veth0 type veth peer name veth1 netns far
        ip address add {near}/24 dev veth0
        ip -n far address add {far}/24 dev veth1
        ip link set veth0 up
        ip -n far link set veth1 up
        ip -n far link set lo up"""
    machine = _machine(lab)
    machine.run("sh", "-ec", script)
    return Link(machine, near, client_prefix=("nsenter", "--net=/run/netns/far"))


def inside_guest(lab: Lab) -> tuple[Link, Link]:
    """Both ends in the guest: on our provider, and on the kernel's software driver."""
    stock = Link(lab.guest, lab.guest.address, cores=(0, 1))
    # rxe holds RoCE's port, so we get a network of our own, with the MTU that the driver has.
    script = "touch /run/ours && unshare --net=/run/ours ip link set lo up mtu 1500"
    lab.guest.run("sh", "-c", script)
    enter = ("nsenter", "--net=/run/ours")
    ours = Link(lab.guest, "127.0.0.2", enter, enter, stock.cores)
    return ours.with_env(**lab.native.env, FI_PROVIDER="ndverbs"), stock
