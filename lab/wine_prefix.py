"""Throwaway Wine prefixes.

A prefix has one wineserver, which makes the sockets of every program in it and so belongs to one
network namespace. Each namespace therefore gets a prefix of its own: a copy of the registry and
of the users' folders, and links to the other files of one cached template.
"""

import shutil
from contextlib import closing
from pathlib import Path

from lab.cache import cached, capture, require
from lab.namespace import Namespace

# Debian's wrapper scripts only add a complaint about the missing 32-bit half.
_LOADER = "/usr/lib/wine/wine64"
# Placed at random, one heap in 8,000 covers a page that Wine needs, and the program cannot start.
WINE = ("setarch", "--addr-no-randomize", _LOADER)
WINESERVER = "/usr/lib/wine/wineserver64"

# No .NET or browser to install, no desktop menus, and no debugger window to wait on after a crash.
DLL_OVERRIDES = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="

# The registry reaches the disk when the server ends.
_BOOT = "{0} wineboot --init && {0} winecfg -v win10 && {1} --wait".format(
    " ".join(WINE), WINESERVER
)


def _environment(prefix: Path) -> dict[str, str]:
    return {
        "WINEPREFIX": str(prefix),
        "WINEDLLOVERRIDES": DLL_OVERRIDES,
        "WINEDEBUG": "-all,err+module,err+seh",
        "TMPDIR": str(prefix),  # where the wineserver puts its socket
        "LC_ALL": "C.UTF-8",
        "DISPLAY": "",
    }


def _boot(folder: Path) -> None:
    env = ["env", *(f"{name}={value}" for name, value in _environment(folder).items())]
    with closing(Namespace()) as namespace:
        capture(*namespace.command([*env, "sh", "-c", _BOOT]))


def template() -> Path:
    """The cached prefix that the others are made from."""
    built = Path(require(_LOADER, "wine64")).stat().st_mtime
    return cached("wine", f"{built} {DLL_OVERRIDES} {_BOOT}", _boot)


def create(prefix: Path) -> dict[str, str]:
    """Make a prefix in an empty folder, and return the variables that select it."""
    source = template()
    for file in (*source.glob("*.reg"), source / ".update-timestamp"):
        shutil.copy(file, prefix)
    (prefix / "drive_c").mkdir()
    for entry in (source / "drive_c").iterdir():
        if entry.name == "users":
            # Processes that share a RoCE port meet in a file there, and each network has its ports.
            shutil.copytree(entry, prefix / "drive_c/users", symlinks=True)
        else:
            (prefix / "drive_c" / entry.name).symlink_to(entry)
    (prefix / "dosdevices").mkdir()
    (prefix / "dosdevices/c:").symlink_to("../drive_c")
    (prefix / "dosdevices/z:").symlink_to("/")
    return _environment(prefix)
