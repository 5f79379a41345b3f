"""The ndverbs command as a user runs it, in a network that has only loopback."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

COMMAND = os.environ["NDVERBS_TEST_COMMAND"]
SUBCOMMANDS = ["info", "doctor", "selftest", "serve", "ping", "bench", "register", "unregister"]
SUBCOMMANDS += ["explain"]
LINK_CHECKS = {"connect", "private_data", "messages", "key_order", "reads_writes"}
LINK_CHECKS |= {"first_send", "late_receive"}
ROCE = {"NDVERBS_SOFT": "roce"}


def card(profile):
    return {
        "NDVERBS_PROVIDERS": os.environ["NDVERBS_TEST_PROFILES"],
        "NDVERBS_TEST_PROFILE": profile,
    }


def environment(settings):
    return {**os.environ, "NDVERBS_SOFT": "iwarp", **settings}


def run(*arguments, **settings):
    return subprocess.run(
        [COMMAND, *arguments],
        env=environment(settings),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


def report(*arguments, status=0, **settings):
    result = run(*arguments, "--json", **settings)
    assert result.returncode == status, result.stdout + result.stderr
    document = json.loads(result.stdout)
    assert document["ok"] == (status == 0)
    return document


def findings(document, subject):
    """The last finding of each check whose subject begins so."""
    return {
        each["check"]: each for each in document["checks"] if each["subject"].startswith(subject)
    }


@contextmanager
def serving(host="127.0.0.2", options=(), **settings):
    """Yields the server's address and its process."""
    command = [COMMAND, "serve", f"{host}:0", "--json", *options]
    with subprocess.Popen(
        command, env=environment(settings), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield f"{host}:{json.loads(server.stdout.readline())['port']}", server
        finally:
            server.kill()


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_help_mentions_json(subcommand):
    result = run(subcommand, "--help")
    assert result.returncode == 0
    assert "--json" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "doctor"),
        (["ping"], "peer"),
        (["ping", "127.0.0.1", "-s", "65M"], "65M"),
        (["ping", "127.0.0.1", "-c", "0"], "--count"),
        (["ping", "127.0.0.1:70000"], "70000"),
        (["bench", "127.0.0.1", "--sizes", "64,1.5k"], "1.5k"),
        (["info", "--verbose"], "--verbose"),
    ],
)
def test_bad_usage_is_named(arguments, named):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert named in result.stderr


def test_bad_usage_is_json_when_asked():
    assert "peer" in report("ping", status=2)["error"]


def test_json_may_be_asked_for_before_the_command():
    assert json.loads(run("--json", "info").stdout)["adapters"]


def test_progress_shows_on_a_terminal_and_nowhere_else():
    ours, terminal = os.openpty()
    command = [COMMAND, "doctor"]
    subprocess.run(command, env=environment({}), stderr=terminal, timeout=60, check=True)
    assert b"a late receive" in os.read(ours, 65536)
    assert "a late receive" not in run("doctor").stderr


def test_other_providers_settings_do_not_hide_ours_in_silence():
    assert run("doctor", FI_PROVIDER_PATH="/absent").returncode == 0
    assert "left out by FI_PROVIDER=tcp" in run("doctor", FI_PROVIDER="tcp").stdout


def test_ping_on_another_provider():
    with serving("127.0.0.1", ("--provider", "tcp")) as (address, _):
        assert (
            report("ping", address, "--provider", "tcp", "-c", "3")["round_trip_us"]["count"] == 3
        )


def test_ping_from_a_chosen_address():
    with serving() as (address, server):
        report("ping", address, "--from", "127.0.0.3", "-c", "1")
        assert "127.0.0.3" in server.stdout.readline()


def test_doctor_reports_nothing_that_it_could_not_test():
    with serving(options=("--clients", "1")) as (address, _):
        found = findings(report("doctor", address), "link")
    assert [found[check]["verdict"] for check in ("first_send", "late_receive")] == ["skip"] * 2


def test_bad_setting_is_named_with_its_values():
    errors = run("info", NDVERBS_SOFT="rocky").stderr
    assert all(word in errors for word in ("NDVERBS_SOFT", "rocky", "iwarp", "roce"))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("nd_data_overrun", "ND_DATA_OVERRUN"),
        ("0xc000003C", "ND_DATA_OVERRUN"),
        ("C000003C", "ND_DATA_OVERRUN"),
        ("-1073741764", "ND_DATA_OVERRUN"),
        ("3221225532", "ND_DATA_OVERRUN"),
        ("-FI_EAvail", "FI_EAVAIL"),
        ("-259", "FI_EAVAIL"),
        ("eagain", "FI_EAGAIN"),
        ("-ECONNREFUSED", "FI_ECONNREFUSED"),
        ("-Fi_eagain", "FI_EAGAIN"),
    ],
)
def test_explain(typed, name):
    match = next(each for each in report("explain", typed)["matches"] if each["name"] == name)
    assert match["meaning"]
    assert match["causes"]


def test_unknown_code_stays_text():
    result = run("explain", "\x1b[2J{}")
    assert result.returncode == 1
    assert "\\x1b[2J{}" in result.stderr


def test_a_callers_bytes_reach_neither_the_log_nor_json(capfd):
    hostile = b'\x1b[2J\x07\0\xff"}\r\n{"event": "forged"}'
    data = b"\0\1\0\1" + hostile
    request = b"MPA ID Req Frame\x50\x02" + len(data).to_bytes(2, "big") + data
    with serving(NDVERBS_LOG_LEVEL="debug", FI_LOG_LEVEL="debug") as (address, server):
        for opening in (hostile, request):
            with socket.create_connection(address.split(":"), timeout=60) as caller:
                caller.sendall(opening)
                with suppress(ConnectionResetError):
                    caller.recv(1)  # The server has dealt with it.
        event = json.loads(server.stdout.readline())
    assert event["outcome"] == "refused: it is not the ndverbs command"
    log = capfd.readouterr().err
    assert "does not speak iWARP" in log
    assert log.replace("\n", "").replace("\t", "").isprintable()
    assert "forged" not in log


def test_info_has_sizes_that_open_and_skipped_providers():
    settings = card("connectx5")
    settings["NDVERBS_PROVIDERS"] += ":absent.so"
    document = report("info", **settings)
    adapter = document["adapters"][0]
    assert (adapter["software"], adapter["transport"]) == (False, "RoCE")
    assert "127.0.0.1" in [each["address"] for each in adapter["addresses"]]
    assert adapter["largest_queues_that_open"] != adapter["queue_maxima"]
    assert [each["driver"] for each in document["skipped"]] == ["absent.so"]


@pytest.mark.parametrize("settings", [{}, ROCE], ids=["iwarp", "roce"])
def test_doctor_passes_a_good_link(settings):
    with serving(**settings) as (address, _):
        document = report("doctor", address, **settings)
    for subject in ("loopback", "link"):
        verdicts = {check: each["verdict"] for check, each in findings(document, subject).items()}
        assert verdicts == dict.fromkeys(LINK_CHECKS, "pass")


def test_doctor_names_no_adapter():
    finding = findings(report("doctor", status=1, NDVERBS_SOFT="off"), "machine")["adapters"]
    assert finding["verdict"] == "fail"
    assert "NDVERBS_SOFT must not be off" in finding["advice"]


def test_doctor_names_a_refused_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        result = run("doctor", f"localhost:{port}")
    assert result.returncode == 1
    assert f"nothing there accepts RDMA on port {port}" in result.stdout


@pytest.mark.parametrize(
    ("ours", "theirs", "name"), [("iwarp", "roce", "RoCE"), ("roce", "iwarp", "iWARP")]
)
def test_doctor_names_the_peers_transport(ours, theirs, name):
    with serving(NDVERBS_SOFT=theirs) as (address, _):
        document = report("doctor", address, status=1, NDVERBS_SOFT=ours)
    advice = findings(document, "link")["connect"]["advice"]
    assert advice == f"the peer speaks {name}: set NDVERBS_SOFT={theirs}"


def test_doctor_does_not_rule_out_a_transport_that_it_could_not_try():
    with socket.socket(type=socket.SOCK_DGRAM) as other_program:
        other_program.bind(("127.0.0.1", 4791))
        document = report("doctor", "127.0.0.1", status=1)
    assert findings(document, "link")["connect"]["advice"].startswith("if the peer speaks RoCE")


def test_doctor_puts_the_log_inside_its_table():
    result = run("doctor", NDVERBS_PROVIDERS="absent.so")
    assert result.stderr == ""
    assert "  Log: skipping ND provider absent.so" in result.stdout


DRIVER_CHECKS = {"registration", "order", "notify", "flush", "post_after_flush", "disconnect"}
DRIVER_CHECKS |= {"inline", "shared_receives", "tagged", "speed"}


@pytest.mark.parametrize(
    ("settings", "more"),
    [({}, set()), (ROCE, {"immediates", "by_hand", "atomics", "uc", "ud"})],
    ids=["iwarp", "roce"],
)
def test_selftest_passes_on_the_software_adapter(settings, more):
    with serving(**settings) as (address, _):
        document = report("selftest", address, **settings)

    def passed(subject):
        found = findings(document, subject)
        return {check for check in found if found[check]["verdict"] == "pass"}

    # A busy machine may make CompleteConnect slow.
    assert passed("loopback") - {"complete_connect"} == LINK_CHECKS | DRIVER_CHECKS | more
    assert passed("link") == LINK_CHECKS | {"speed"}
    assert all(each["assumption"] and each["detail"] for each in document["checks"])


def test_selftest_finds_a_drivers_faults():
    found = findings(report("selftest", "--timeout", "1", status=1, **card("broken")), "loopback")
    verdicts = {check: found[check]["verdict"] for check in ("order", "flush", "inline")}
    assert verdicts == {"order": "pass", "flush": "fail", "inline": "fail"}
    assert found["inline"]["setting"] == "FI_NDVERBS_INLINE_SIZE"


@pytest.mark.parametrize(("profile", "late"), [("connectx3", "warn"), ("strict", "pass")])
def test_selftest_on_a_card_reports_no_path(profile, late):
    settings = card(profile)
    settings["NDVERBS_PROVIDERS"] += ":/home/a private name/absent.so"
    document = report("selftest", **settings)
    assert findings(document, "loopback")["late_receive"]["verdict"] == late
    assert not any(text in json.dumps(document) for text in ("/", "private name", "nd-lo"))


def test_doctor_names_a_swapped_key():
    with serving() as (address, _):
        document = report("doctor", address, status=1, NDVERBS_TOKEN_ORDER="host", **card("plain"))
    # Two ends that are wrong in the same way agree, so only the peer shows it.
    assert findings(document, "loopback")["key_order"]["verdict"] == "pass"
    finding = findings(document, "link")["key_order"]
    assert finding["detail"].startswith("swapped key")
    assert "NDVERBS_TOKEN_ORDER" in finding["advice"]


@pytest.fixture
def _small_mtu():
    """The path to the server carries less than the interfaces at its ends."""
    route = ["local", "127.0.0.2", "dev", "lo", "table", "local", "src", "127.0.0.1"]
    subprocess.run(["ip", "route", "add", *route, "mtu", "lock", "1500"], check=True)
    yield
    subprocess.run(["ip", "route", "delete", *route], check=True)


@pytest.mark.usefixtures("_small_mtu")
def test_doctor_names_a_small_mtu():
    with serving(**ROCE) as (address, _):
        document = report("doctor", address, status=1, **ROCE)
    detail = findings(document, "link")["messages"]["detail"]
    assert detail.startswith("MTU mismatch: 1025 bytes get through, and 2047 do not")


def test_doctor_names_refused_queue_sizes_and_a_card_that_needs_early_receives():
    document = report("doctor", **card("connectx5-small"))
    finding = findings(document, "machine")["queue_sizes"]
    assert finding["verdict"] == "warn"
    assert "refuses the default queue sizes, tx_size=384" in finding["detail"]
    assert "no more than tx_size=" in finding["advice"]
    assert findings(document, "loopback")["late_receive"]["verdict"] == "warn"


def test_ping_over_ipv6_and_the_servers_count_of_it():
    with serving("[::1]", ("--clients", "1")) as (address, server):
        document = report("ping", address, "--size", "64k", "--count", "7")
        assert json.loads(server.stdout.readline())["outcome"] == "left after 7 messages"
        assert server.wait(timeout=20) == 0
    times = document["round_trip_us"]
    assert (document["size"], times["count"]) == (65536, 7)
    assert 0 < times["min"] <= times["p50"] <= times["p99"] <= times["max"]


def test_bench_has_a_row_for_each_size():
    with serving() as (address, _):
        rows = report("bench", address, "--sizes", "1,4K,1MiB", "--seconds", "0.01")["results"]
    assert [row["size"] for row in rows] == [1, 4096, 1 << 20]
    assert all(row["write_bytes_per_second"] > 0 < row["read_bytes_per_second"] for row in rows)


def test_serve_listens_only_where_it_is_told():
    with serving() as (address, _):
        elsewhere = address.replace("127.0.0.2", "127.0.0.1")
        assert "cannot connect" in report("ping", elsewhere, status=1)["error"]
        assert address in run("serve", address).stderr


def test_ping_gives_up_on_a_silent_peer():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "no answer" in report("ping", address, "--timeout", "0.2", status=1)["error"]
