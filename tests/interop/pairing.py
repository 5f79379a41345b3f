"""Running one program at both ends of the link."""

from dataclasses import dataclass

from lab.machine import BUILD, Machine, fresh_port
from lab.process import finish_all

# Two profiles on each transport: for a card's, the one that the card speaks.
PROFILES = {"roce": ["connectx5", "connectx3"], "iwarp": ["iwarp-card", "strict"]}


def under_profile(windows, profile):
    """The same machine, with an imitation of a vendor's driver in front of the software adapter."""
    library = BUILD / "windows/bin/ndprofile.dll"
    return windows.with_env(NDVERBS_PROVIDERS=f"Z:{library}", NDVERBS_TEST_PROFILE=profile)


def on_our_verbs(native, folder=BUILD / "native/lib/verbs"):
    """The same machine, whose programs load our libibverbs and librdmacm in place of Debian's."""
    return native.with_env(LD_LIBRARY_PATH=str(folder))


def mended(machine, program):
    """The same Linux machine, with what mended_stock/ has for one of Debian's programs."""
    if program not in ("fi_pingpong", "qperf", "rping"):
        return machine
    return machine.with_env(LD_PRELOAD=str(BUILD / f"native/lib/libmended_{program}.so"))


def stock_rping(role, address, port):
    """rping's command line. It prints "ping data: " for each of ten rounds."""
    options = ("-s",) if role == "server" else ("-c", "-C", 10, "-S", 5000, "-V")
    return "rping", *options, "-v", "-a", address, "-p", port


@dataclass
class Pair:
    """Our end, the stock Linux end, and our end's role."""

    ours: Machine
    linux: Machine
    role: str
    ipv6: bool = False

    def by_role(self, ours, linux):
        """Turn (ours, linux) into (server, client), or back."""
        return (ours, linux) if self.role == "server" else (linux, ours)

    @property
    def server_address(self):
        server, _ = self.by_role(self.ours, self.linux)
        return server.address6 if self.ipv6 else server.address

    def start(self, program, ours=(), linux=()):
        """Start one of our programs at both ends, and return (our process, Linux's).

        The program takes a role, an address, a port and then each end's own arguments.
        """
        port = fresh_port()

        def launch(role, machine, arguments):
            return machine.start(
                machine.built(program), role, self.server_address, port, *arguments
            )

        serving, calling = self.by_role((self.ours, ours), (self.linux, linux))
        server = launch("server", *serving)
        server.expect("^listening")
        return self.by_role(server, launch("client", *calling))

    def run_with_stock(self, ours, linux):
        """Run a program of ours against a stock rdma_cm program, and return (our output, Linux's).

        Each argument makes a command line from a role, the server's address and a port.
        """
        where = (self.server_address, fresh_port())
        command = linux("client" if self.role == "server" else "server", *where)
        stock = mended(self.linux, command[0])
        if self.role == "server":
            server = self.ours.start(*ours("server", *where))
            server.expect("^listening")
            return finish_all(server, stock.start(*command))
        server = stock.serve_rdma(where[1], *command)
        return finish_all(self.ours.start(*ours("client", *where)), server)

    def run_stock(self, port, server, client):
        """Run a stock rdma_cm program at both ends, and return their outputs."""
        serving, calling = (mended(end, server[0]) for end in self.by_role(self.ours, self.linux))
        return finish_all(serving.serve_rdma(port, *server), calling.start(*client))

    def run_rping(self, *options):
        """Run the stock rping at both ends, with `options` at ours."""
        port = fresh_port()
        rping = ("rping", "-v", "-V", "-C", 10, "-S", 5000, "-a", self.server_address, "-p", port)
        serving, calling = self.by_role(options, ())
        for output in self.run_stock(port, (*rping, *serving, "-s"), (*rping, *calling, "-c")):
            # rping exits with 0 whenever its peer hangs up, so count the rounds.
            assert output.count("ping data: ") == 10

    def start_parts(self, our_part, linux_part):
        """Have each end start to play a part of peer/parts.h."""
        ours, linux = (self.ours.provider, our_part), (self.linux.provider, linux_part)
        return self.start("interop_peer", ours, linux)

    def play(self, our_part, linux_part=None):
        """Have each end play a part to its end; by default, the same part."""
        parts = (our_part, linux_part or our_part)
        outputs = finish_all(*self.start_parts(*parts))
        for part, output in zip(parts, outputs, strict=True):
            assert f"done: {part}" in output
        return outputs

    def exchange_messages(self):
        """Run the main job, examples/fabric/messages.c, and return (our output, Linux's)."""
        outputs = finish_all(*self.start("messages", [self.ours.provider], [self.linux.provider]))
        for output in outputs:
            assert "received and checked 4194304 bytes" in output
            assert "done: 10 messages each way" in output
        return outputs

    def transfer_with_verbs(self, waiting):
        """Run examples/verbs. The guest always sleeps, since polling there starves the rest."""
        ours, linux = finish_all(*self.start("transfers", [waiting], ["events"]))
        assert f"device {self.linux.device}" in linux
        for output in (ours, linux):
            assert "4194304 bytes" in output
            assert "done: 5 rounds" in output
