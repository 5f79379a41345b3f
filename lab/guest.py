"""The stock Linux peer: Debian's kernel under QEMU, running the host's own programs."""

import shlex
import signal
from collections.abc import Callable
from pathlib import Path

from lab.cache import require
from lab.guest_image import guest_image
from lab.machine import ROOT, Argument, Journal, Machine, has_tcp_listener
from lab.namespace import Namespace
from lab.process import HostProcess, Process

# The kernel's software driver for each protocol, by the name that NDVERBS_SOFT gives it.
DRIVERS = {"iwarp": "siw", "roce": "rxe"}


class _Job(Process):
    """A shell script that guest-init runs. Its files lie in a folder that both sides see."""

    def __init__(
        self, log: Path, script: str, qemu: HostProcess, run: Callable[[str], str]
    ) -> None:
        super().__init__(log)
        self._qemu = qemu
        self._run = run
        log.with_suffix(".sh").write_text(f"echo $$ >/pids/{log.stem}\n{script}\n")
        qemu.write(f"{log.stem}\n")

    def status(self) -> int | None:
        file = self.log.with_suffix(".status")
        if file.exists() and (text := file.read_text()).endswith("\n"):
            return int(text)
        return None if self._qemu.status() is None else 128 + signal.SIGKILL

    def send_signal(self, number: signal.Signals) -> None:
        pid = f"/pids/{self.log.stem}"
        self._run(f"until [ -s {pid} ]; do :; done; kill -{number.value} -$(cat {pid}) || true")


def _qemu_command(jobs: Path) -> list[str]:
    image = guest_image()
    share = "local,security_model=none,multidevs=remap"
    return [
        require("qemu-system-x86_64", "qemu-system-x86"),
        *("-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio"),
        # Emulation works on every machine. This processor has CRC32c, and no AVX, which is slow.
        *("-accel", "tcg", "-cpu", "Westmere", "-smp", "2", "-m", "2G"),
        *("-kernel", f"{image}/vmlinuz", "-initrd", f"{image}/initramfs"),
        # QEMU 7.2 may go on running code that another processor has patched, which hangs the guest.
        # A kernel patches itself mostly as it boots, so guest-init starts the second processor.
        *("-append", "console=ttyS0 loglevel=5 panic=-1 mitigations=off no_timer_check maxcpus=1"),
        *("-virtfs", f"{share},mount_tag=root,path=/,readonly=on"),
        *("-virtfs", f"{share},mount_tag=jobs,path={str(jobs).replace(',', ',,')}"),
        *("-netdev", "tap,id=link,ifname=tap0,script=no,downscript=no"),
        *("-device", "virtio-net-pci,netdev=link,romfile="),
    ]


def _address_commands(device: str, address: str, address6: str) -> list[str]:
    return [
        f"address add {address}/24 dev {device}",
        f"address add {address6}/64 dev {device} nodad",
        f"link set {device} up",
    ]


class Guest(Machine):
    """Boots at once, and ends with the namespace. No library of the product is loaded here."""

    name = "guest"
    provider = "verbs"
    address = "192.0.2.2"
    address6 = "2001:db8::2"

    def __init__(self, journal: Journal, namespace: Namespace, transport: str) -> None:
        env = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/run", "TMPDIR": "/run"}
        env["FI_PROVIDER"] = "verbs"  # Starting the others costs a second.
        super().__init__(journal, env)
        driver = DRIVERS[transport]
        self.device = f"{driver}0"
        self.console = journal.folder / "console.log"
        host_end = _address_commands("tap0", Machine.address, Machine.address6)
        namespace.ip("tuntap add tap0 mode tap", *host_end)
        self._qemu = HostProcess(self.console, namespace.command(_qemu_command(journal.folder)), {})
        self._qemu.expect("lab: ready")
        commands = "\n".join(
            ["link set lo up", *_address_commands("eth0", self.address, self.address6)]
        )
        add_adapter = f"rdma link add {self.device} type {driver} netdev eth0"
        self.run("sh", "-c", f"echo '{commands}' | ip -batch - && {add_adapter}")
        if driver == "siw":
            # When siw's socket fills inside a post, its transmit thread can resume the request
            # before the posting thread has left it, and the two corrupt the stream. A socket with
            # this much room does not fill while the peer reads.
            self._busybox("echo 4096 33554432 33554432 >/proc/sys/net/ipv4/tcp_wmem")

    def _job(self, log: Path, script: str) -> Process:
        return _Job(log, script, self._qemu, self._busybox)

    def _busybox(self, script: str) -> str:
        """Run a script outside the host's root, which is much quicker."""
        return self._job(self._journal.new_log(self.name, "busybox"), script).finish()

    def _spawn(self, log: Path, argv: list[str]) -> Process:
        variables = [f"{name}={value}" for name, value in self.env.items()]
        enter = ["chroot", "/host", "/usr/bin/env", f"--chdir={ROOT}"]
        return self._job(log, shlex.join(["exec", *enter, *variables, *argv]))

    def listens_on(self, port: int) -> bool:
        return has_tcp_listener(self._busybox("cat /proc/net/tcp /proc/net/tcp6"), port)

    def serve_rdma(self, port: int, *argv: Argument) -> Process:
        """Like `serve`, for a server that listens through rdma_cm."""
        if self.device.startswith("siw"):
            return self.serve(port, *argv)  # siw listens on a TCP port of the same number.
        server = self.start(*argv)
        listing = ("rdma", "resource", "show", "cm_id", "state", "LISTEN")
        server.wait_until(lambda: f":{port} " in self.run(*listing), f"a listener on port {port}")
        return server
