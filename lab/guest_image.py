"""The guest's kernel and initial file system, from Debian's packages, which are only unpacked."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from lab.cache import MissingTool, cached, capture, require

_MODULES = "virtio_pci virtio_net 9p 9pnet_virtio crc32c_generic crc32_generic"
_MODULES += " rdma_ucm ib_uverbs rdma_rxe siw sch_netem sch_ingress cls_matchall act_gact"
_SIW = "drivers/infiniband/sw/siw"


def _current_kernel() -> tuple[str, str]:
    """Return its release and package version. Debian drops old kernels, so none is pinned."""
    record = capture("apt-cache", "show", "--no-all-versions", "linux-image-amd64", "apt")
    found = re.search(r"^Depends: linux-image-(\S+) \(= (\S+)\)", record, re.MULTILINE)
    if found is None:
        raise MissingTool("apt knows no linux-image-amd64: run apt-get update, on Debian for amd64")
    return found[1], found[2]


def _build_siw(work: Path, release: str, series: str) -> Path:
    """Debian's kernel has rxe but not siw, so build that from the same kernel's source."""
    sources = work / "usr/src"
    member = f"linux-source-{series}/{_SIW}"
    capture("tar", "xf", f"linux-source-{series}.tar.xz", member, cwd=sources)
    headers = sources / f"linux-headers-{release}"
    makefile = headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src", str(sources)))
    jobs = f"-j{os.cpu_count()}"
    capture("make", jobs, "-C", headers, f"M={sources / member}", "CONFIG_RDMA_SIW=m", "modules")
    return sources / member / "siw.ko"


def _build_kernel(folder: Path, release: str) -> None:
    series = ".".join(release.split(".")[:2])
    packages = [
        f"linux-image-{release}",
        f"linux-headers-{release}",
        f"linux-headers-{release.removesuffix('amd64')}common",
        f"linux-kbuild-{series}",
        f"linux-source-{series}",
    ]
    # Not under the cache folder, since the kernel's makefiles cannot take a space in a path.
    with tempfile.TemporaryDirectory(prefix="ndverbs-kernel-") as name:
        work = Path(name)
        capture("apt-get", "download", *packages, cwd=work)
        for package in work.glob("*.deb"):
            capture("dpkg", "--extract", package, work)
        shutil.copy(_build_siw(work, release, series), work / "lib/modules" / release / "kernel")
        capture(require("depmod", "kmod"), "--basedir", work, release)
        modprobe = require("modprobe", "kmod"), "--dirname", name, "--set-version", release
        plan = capture(
            *modprobe, "--config=/dev/null", "--all", "--show-depends", *_MODULES.split()
        )
        (folder / "modules").mkdir()
        in_load_order = dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.MULTILINE))
        for index, module in enumerate(in_load_order):
            shutil.copy(module, folder / "modules" / f"{index:02}-{Path(module).name}")
        shutil.copy(work / f"boot/vmlinuz-{release}", folder / "vmlinuz")


def _build_image(folder: Path, kernel: Path, init: Path) -> None:
    root = folder / "root"
    shutil.copytree(kernel / "modules", root / "modules")
    shutil.copy(require("busybox", "busybox-static"), root)
    shutil.copy(init, root / "init")
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    archive = folder / "initramfs"
    capture(require("cpio", "cpio"), "-o", "-H", "newc", "-F", archive, cwd=root, stdin=names)
    shutil.rmtree(root)
    shutil.copy(kernel / "vmlinuz", folder)


def guest_image() -> Path:
    """Return a folder that holds `vmlinuz` and `initramfs`."""
    release, version = _current_kernel()
    kernel = cached("kernel", version + _MODULES, lambda folder: _build_kernel(folder, release))
    init = Path(__file__).with_name("guest-init")
    key = kernel.name + init.read_text()
    return cached("guest", key, lambda folder: _build_image(folder, kernel, init))
