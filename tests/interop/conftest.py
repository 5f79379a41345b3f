"""Fixtures that put our stack and stock Linux at the two ends of a link."""

import os
import re
from dataclasses import dataclass

import pytest

from lab.bed import Lab
from lab.cache import MissingTool
from lab.machine import BUILD

pytest.register_assert_rewrite("pairing")

from pairing import Pair  # noqa: E402

TRANSPORTS = ["iwarp"]


@dataclass(frozen=True)
class Setup:
    """Who talks to whom."""

    ours: str  # an attribute of Lab
    libfabric: str  # the guest's

    def __str__(self):
        return f"{self.ours}-{self.libfabric}"


SETUPS = [Setup("windows", "1.17"), Setup("windows", "2.6"), Setup("native", "1.17")]


# Puts stock verbs at our end too, to tell a fault of ours from one in a test.
STOCK = os.environ.get("LAB_STOCK") == "1"


@pytest.fixture(scope="session", params=TRANSPORTS)
def transport(request):
    return request.param


@pytest.fixture(scope="session")
def labs():
    """One lab for each transport, kept for the whole run, since a guest takes seconds to boot."""
    started = {}
    yield started
    for lab in started.values():
        lab.close()


@pytest.fixture
def lab(labs, transport):
    """The lab, with its link up. Whatever a test starts in it ends with the test."""
    if transport not in labs:
        labs[transport] = Lab(transport)
    lab = labs[transport]
    assert lab.guest
    yield lab
    lab.journal.end_all()


@pytest.fixture(params=["client", "server"])
def role(request):
    """Our end's role."""
    return request.param


@pytest.fixture(params=SETUPS, ids=str)
def pair(request, lab, role):
    """Our stack and stock verbs, in each setup and each role."""
    linux = lab.guest.with_libfabric(request.param.libfabric).with_env(FI_PROVIDER="verbs")
    ours = linux if STOCK else getattr(lab, request.param.ours)
    return Pair(ours, linux, role)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Turn a missing tool into a skip outside CI, and keep the logs of a failure."""
    report = (yield).get_result()
    if not report.failed:
        return
    if call.excinfo and call.excinfo.errisinstance(MissingTool) and not os.environ.get("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, str(call.excinfo.value))
    elif lab := item.funcargs.get("labs", {}).get(item.funcargs.get("transport")):
        folder = BUILD / "failures" / re.sub(r"[^\w.-]+", "-", item.name).strip("-")
        lab.save_logs(folder)
        for log in sorted(folder.iterdir()):
            last_lines = log.read_text(errors="replace").splitlines()[-15:]
            report.sections.append((str(log), "\n".join(last_lines)))
