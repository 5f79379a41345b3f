"""Fixtures that put our stack and stock Linux at the two ends of a link."""

import itertools
import os
import re

import pytest

from lab.bed import Lab
from lab.cache import MissingTool
from lab.guest import DRIVERS
from lab.machine import BUILD
from lab.process import Failure

pytest.register_assert_rewrite("pairing", "ranks")

from pairing import PROFILES, Pair  # noqa: E402


def pytest_generate_tests(metafunc):
    """Run tests on each transport, with Windows against libfabric 1.17, unless marks say more."""
    only = metafunc.definition.get_closest_marker("transports")
    transports = only.args if only else tuple(DRIVERS)
    if "profile" in metafunc.fixturenames:
        cases = [
            (transport, profile) for transport in transports for profile in PROFILES[transport]
        ]
        metafunc.parametrize(("transport", "profile"), cases)
    elif "pair" in metafunc.fixturenames:
        cases = [(transport, "windows-1.17") for transport in transports]
        for mark in metafunc.definition.iter_markers("also"):
            cases += itertools.product(mark.kwargs.get("on", transports), mark.args)
        metafunc.parametrize(("transport", "setup"), cases)
    elif "transport" in metafunc.fixturenames:
        metafunc.parametrize("transport", transports)


# Puts stock verbs at our end too, to tell a fault of ours from one in a test.
STOCK = os.environ.get("LAB_STOCK") == "1"

# A test's lab, known even if the fixture then fails.
LAB = pytest.StashKey[Lab]()


@pytest.fixture(scope="session")
def labs():
    """One lab for each transport, kept for the whole run, since a guest takes seconds to boot."""
    started = {}
    yield started
    for lab in started.values():
        lab.close()


@pytest.fixture
def lab(request, labs, transport):
    """The lab, with its link up. Whatever a test starts in it ends with the test."""
    if transport not in labs:
        labs[transport] = Lab(transport)
    lab = request.node.stash[LAB] = labs[transport]
    try:
        assert lab.guest
    except Failure:
        request.session.shouldfail = "the guest did not start"
        raise
    yield lab
    lab.reset()


@pytest.fixture(params=["client", "server"])
def role(request):
    """Our end's role."""
    return request.param


@pytest.fixture
def pair(lab, role, setup):
    """Our stack and stock verbs. A setup names our machine and the guest's libfabric."""
    our_machine, libfabric = setup.split("-")
    linux = lab.guest.with_libfabric(libfabric)
    ours = linux if STOCK else getattr(lab, our_machine)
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
    elif lab := item.stash.get(LAB, None):
        folder = BUILD / "failures" / re.sub(r"[^\w.-]+", "-", item.name).strip("-")
        lab.save_logs(folder)
        for log in sorted(folder.iterdir()):
            last_lines = log.read_text(errors="replace").splitlines()[-15:]
            report.sections.append((str(log), "\n".join(last_lines)))
