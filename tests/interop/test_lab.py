"""The lab itself: were it to lose a failure, every other test here would mean nothing."""

import subprocess

import pytest
from pairing import Pair

from lab import wine_prefix
from lab.machine import ROOT
from lab.process import Failure, wait_until

pytestmark = pytest.mark.transports("iwarp")


@pytest.fixture(params=["guest", "native"])
def machine(request, lab):
    return getattr(lab, request.param)


def test_a_failure_shows_its_status_and_output(machine):
    with pytest.raises(Failure, match=r"status 7:\nit's \$HOME"):
        machine.run("sh", "-c", 'echo "$0" >&2; exit 7', "it's $HOME")


def test_a_program_that_hangs_is_timed_out_and_can_be_ended(machine):
    process = machine.start("sleep", "1000")
    with pytest.raises(Failure, match="waited"):
        process.finish(timeout=0.1)
    process.kill()
    assert process.status() == 137


def test_wine_prefixes_share_no_file_of_the_users(tmp_path):
    folders = []
    for prefix in (tmp_path / "one", tmp_path / "other"):
        prefix.mkdir()
        wine_prefix.create(prefix)
        folders += [folder.resolve() for folder in prefix.glob("drive_c/users/*/AppData/Local")]
    assert len(folders) == len(set(folders)) > 1


def test_a_roce_port_that_wine_still_holds_is_freed_for_the_next_test(lab):
    windows = lab.windows.with_env(NDVERBS_SOFT="roce")
    serve = f"Z:{windows.built('ndverbs')}".replace("/", "\\"), "serve", windows.address
    windows.run("cmd", "/c", "start", "/b", *serve)
    wait_until(lab.native.holds_roce_port, "a program that the lab does not know to take the port")
    lab.reset()
    assert not lab.native.holds_roce_port()
    windows.start(*serve).wait_until(lab.native.holds_roce_port, "taking the port")


def test_isolate_hides_the_network_and_ends_what_is_left():
    script = "sleep 1000 & ip -brief link; exit 3"
    command = [ROOT / "lab/isolate", "sh", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 3
    assert "lo " in done.stdout
    assert "UP " not in done.stdout


def test_wine_run_keeps_output_and_status():
    command = [ROOT / "lab/wine-run", "cmd", "/c", "echo hello & exit 3"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stdout.strip()) == (3, "hello")


def test_the_example_runs_on_stock_verbs_alone(lab):
    Pair(lab.guest, lab.guest, "client").exchange_messages()
