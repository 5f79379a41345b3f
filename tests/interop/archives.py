"""Making and unpacking the archives, and compiling in Microsoft's dialect."""

import fcntl
import shutil
from pathlib import Path

from lab.cache import capture
from lab.machine import BUILD

MINGW = ["-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc-posix"]
WINE_HEADERS = Path("/usr/include/wine/wine")
# What Microsoft's headers have and Wine's lack.
WINE_GAPS = Path(__file__).with_name("wine_gaps")
CLANG_CL_OPTIONS = [
    "/WX",
    *(
        f"/imsvc{folder}"
        for folder in (WINE_GAPS, WINE_HEADERS / "msvcrt", WINE_HEADERS / "windows")
    ),
    "/DWINE_UNICODE_NATIVE",
    "/DUSE_COMPILER_EXCEPTIONS",
    # Wine defines a function of this name, which clang has built in.
    "/D_InterlockedCompareExchange128=wine_exchange",
]


def unpack(kind, folders):
    """Unpack the "windows", "linux" or "source" archive, in a folder with a space and an accent."""
    build = BUILD / ("native" if kind == "linux" else "windows")
    # The labs run at once, and both make archives.
    folder = folders.mktemp(kind) / "my café"
    with (BUILD / "archives.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        target = "source_archive" if kind == "source" else "archive"
        capture("cmake", "--build", build, "--target", target)
        files = (build / "package").glob(f"ndverbs-*-{kind}.*")
        shutil.unpack_archive(max(files, key=lambda path: path.stat().st_mtime), folder)
    (tree,) = folder.iterdir()
    return tree
