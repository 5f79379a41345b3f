"""A private network, whose processes all end with it."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lab.cache import MissingTool, capture, require
from lab.usage import family_of

# The first process of the PID namespace. It ends when its input closes, however its owner died,
# and the kernel then ends the rest. Ignoring SIGCHLD reaps the orphans that it inherits.
_KEEPER = "ip link set lo up && echo ready && exec env --ignore-signal=CHLD cat"


class Namespace:
    """Network, PID and mount namespaces, with only loopback up. Needs no privilege."""

    def __init__(self) -> None:
        require("ip", "iproute2")
        self._user = ["--user"] if os.geteuid() != 0 else []
        become_root = ["--map-root-user"] if self._user else []
        self._keeper = subprocess.Popen(
            [
                "unshare",
                *become_root,
                "--net",
                "--pid",
                "--fork",
                "--mount-proc",
                "sh",
                "-c",
                _KEEPER,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        assert self._keeper.stdout is not None
        answer = self._keeper.stdout.readline().strip()
        if answer != "ready":
            self.close()
            raise MissingTool(
                f"cannot make a private network ({answer}): allow unprivileged user namespaces, "
                "or run as root with CAP_SYS_ADMIN and CAP_NET_ADMIN"
            )
        self.proc = Path(f"/proc/{self._keeper.pid}")

    def command(self, argv: Sequence[str | Path]) -> list[str]:
        """Return the command line that runs `argv` inside."""
        return [
            "nsenter",
            f"--target={self._keeper.pid}",
            *self._user,
            "--preserve-credentials",
            "--net",
            "--mount",
            f"--pid={self.proc}/ns/pid_for_children",
            f"--wdns={Path.cwd()}",
            "--",
            *map(str, argv),
        ]

    def pid_of(self, name: str) -> int:
        """The host's id for the process of this name that runs inside."""
        family = family_of(self._keeper.pid)
        return next(pid for pid in family if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n")

    def ip(self, *commands: str) -> None:
        """Configure the network; each command is the arguments of one `ip` call."""
        capture(*self.command(["ip", "-batch", "-"]), stdin="\n".join(commands) + "\n")

    def close(self) -> None:
        """End every process inside, and wait until they are gone."""
        self._keeper.communicate(timeout=60)


def run_attached(command: Sequence[str], env: dict[str, str] | None = None) -> int:
    """Run a command on our own input and output; return its status as a shell would."""
    status = subprocess.run(command, env=env, check=False).returncode
    return status if status >= 0 else 128 - status
