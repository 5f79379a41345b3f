"""The ndverbs command on Windows, against stock verbs in the guest."""

import json
from pathlib import Path

import pytest

from lab.machine import fresh_port


@pytest.fixture
def serve(lab):
    """The address of `ndverbs serve`, which uses the guest's own verbs provider."""
    address = f"{lab.guest.address}:{fresh_port()}"
    server = lab.guest.start(lab.guest.built("ndverbs"), "serve", address)
    server.expect("^listening on .* with the provider verbs$")
    return address


@pytest.fixture
def rping(lab):
    """The address of a stock rping that takes any number of clients."""
    port = fresh_port()
    lab.guest.serve_rdma(port, "rping", "-s", "-P", "-a", lab.guest.address, "-p", port)
    return f"{lab.guest.address}:{port}"


def report(lab, *arguments, status=0):
    command = lab.windows.with_env(NDVERBS_LOG_LEVEL="off", FI_LOG_LEVEL="off")
    process = command.start(command.built("ndverbs"), *arguments, "--json")
    assert process.wait() == status
    return json.loads(process.output)


def link_checks(lab, peer, status=0):
    checks = report(lab, "doctor", peer, status=status)["checks"]
    return {check["check"]: check for check in checks if lab.guest.address in check["subject"]}


def verdicts(checks):
    return {name: check["verdict"] for name, check in checks.items()}


def test_bench_against_serve(lab, serve):
    rows = report(lab, "bench", serve, "--sizes", "64,64k", "--seconds", "0.1")["results"]
    assert [row["size"] for row in rows] == [64, 65536]


def test_ping_against_rping(lab, rping):
    assert report(lab, "ping", rping, "--count", 5)["round_trip_us"]["count"] == 5


def test_doctor_against_serve(lab, serve):
    names = "connect private_data messages key_order reads_writes first_send late_receive"
    assert verdicts(link_checks(lab, serve)) == dict.fromkeys(names.split(), "pass")


@pytest.mark.transports("roce")
def test_doctor_names_the_limit_on_socket_buffers(lab):
    limit = int(Path("/proc/sys/net/core/rmem_max").read_text())
    (check,) = (one for one in report(lab, "doctor")["checks"] if one["check"] == "socket_buffer")
    assert check["verdict"] == ("pass" if limit >= 4 << 20 else "warn")
    assert f"{min(limit, 4 << 20) // 1024} KiB" in check["detail"]


def test_doctor_names_the_peers_transport(lab, rping):
    ours = {"iwarp": "roce", "roce": "iwarp"}[lab.transport]
    windows = lab.windows.with_env(NDVERBS_SOFT=ours)
    doctor = windows.start(windows.built("ndverbs"), "doctor", rping, "--timeout", 4)
    assert doctor.wait() == 1
    assert f": set NDVERBS_SOFT={lab.transport}" in doctor.output
    assert "ndverbs: warn" not in doctor.output


def test_selftest_against_serve(lab, serve):
    checks = report(lab, "selftest", serve)["checks"]
    passed = {check["check"] for check in checks if check["verdict"] == "pass"}
    assert passed >= {"port_wait", "pipe_failure", "loader_lock", "notify", "flush", "tagged"}
    assert lab.guest.address in checks[-1]["subject"]
    assert (checks[-1]["check"], checks[-1]["verdict"]) == ("speed", "pass")


def test_doctor_against_rping(lab, rping):
    passed = {
        name for name, verdict in verdicts(link_checks(lab, rping)).items() if verdict == "pass"
    }
    assert passed == {"connect", "key_order", "reads_writes"}


@pytest.mark.transports("roce")
def test_doctor_names_jumbo_frames_at_one_end_as_an_mtu_mismatch(lab, serve, request):
    lab.namespace.ip("link set tap0 mtu 9000")
    request.addfinalizer(lambda: lab.namespace.ip("link set tap0 mtu 1500"))
    messages = link_checks(lab, serve, status=1)["messages"]
    assert messages["verdict"] == "fail"
    assert messages["detail"].startswith("MTU mismatch: 1025 bytes get through, and 2047 do not")
