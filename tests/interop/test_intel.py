"""Intel MPI and Intel's libfabric: Windows programs built with MSVC, which nobody here wrote.

They run unaltered, as their licence demands. mended_wine/ gives Wine what they miss in it.
"""

import re
import shutil

import pytest
from pairing import Pair, mended, under_profile
from ranks import RANKS, SOURCE, assert_passed, provider_in

from lab import intel, wine_prefix
from lab.cache import capture, require
from lab.machine import BUILD, fresh_port
from lab.process import finish_all

OURS = BUILD / "windows/bin"


def dos_path(path):
    return "Z:" + str(path).replace("/", "\\")


def times_loaded(library, output):
    """How many processes loaded that very file. A fallback to another would pass unnoticed."""
    return output.lower().count(f'loaded l"{dos_path(library)}"'.replace("\\", "\\\\").lower())


@pytest.fixture
def windows(lab):
    """Wine, which here names each DLL that it loads."""
    return lab.windows.with_env(WINEDEBUG=lab.windows.env["WINEDEBUG"] + ",trace+loaddll")


@pytest.fixture
def registered(windows, tmp_path):
    """The same, with softnd put in a Winsock catalog by the real command."""
    machine = windows.with_env(NDVERBS_TEST_CATALOG=dos_path(tmp_path / "catalog"))
    command = (machine.built("mended_wine"), machine.built("ndverbs"), "register")
    output = machine.run(*command, "--force")  # Wine's folders belong to its ordinary user.
    assert "softnd is now registered" in output
    return machine


@pytest.fixture(scope="module")
def all_to_all(tmp_path_factory):
    root = intel.binaries()
    program = tmp_path_factory.mktemp("intel") / "all_to_all.exe"
    compiler = ("x86_64-w64-mingw32-gcc-posix", "-O2", "-I", root / "include")
    capture(*compiler, SOURCE, root / "lib/impi.lib", "-o", program)
    return program


def run_ranks(lab, windows, provider, *program, ranks=RANKS):
    """Run Intel MPI on `provider`. The launcher fails if a rank does, even at exit."""
    root = intel.binaries()
    settings = {
        "WINEPATH": dos_path(root / "bin"),
        "I_MPI_ROOT": dos_path(root),
        "I_MPI_FABRICS": "ofi",  # Or the ranks would use shared memory.
        "I_MPI_DEBUG": "1",
    }
    # Under Wine the ranks cannot reach Intel's own launcher. MPICH's speaks the same protocol.
    launcher = (require("mpiexec.hydra", "mpich"), "-launcher", "fork", "-pmi-port", "-n", ranks)
    machine = lab.native.with_env(**(settings | windows.env))
    output = machine.run(*launcher, *wine_prefix.WINE, *program)
    assert provider_in(output) == provider
    return output


def on_our_libfabric(windows):
    return windows.with_env(I_MPI_OFI_LIBRARY=dos_path(OURS / "libfabric.dll"))


def beside_theirs(windows):
    theirs = intel.binaries() / "bin/libfabric.dll"
    return on_our_libfabric(windows).with_env(NDVERBS_LIBFABRIC_NEXT=dos_path(theirs))


def exchange_over_their_tcp(lab, windows, all_to_all):
    machine = windows.with_env(FI_TCP_MAX_SAVED="1000")
    output = run_ranks(lab, machine, "tcp", windows.built("mended_wine"), all_to_all, "exchange")
    assert_passed(output, ["exchange"])
    return output


@pytest.mark.transports("iwarp")
def test_mpi_runs_on_our_provider(lab, windows, all_to_all):
    machine = windows.with_env(WINEPATH=f"{dos_path(OURS)};{dos_path(intel.binaries() / 'bin')}")
    output = run_ranks(lab, machine, "ndverbs", all_to_all)
    assert_passed(output)
    assert times_loaded(OURS / "libfabric.dll", output) == RANKS


@pytest.mark.transports("iwarp")
def test_mpi_runs_under_a_connectx_profile(lab, windows, all_to_all):
    machine = under_profile(on_our_libfabric(windows), "connectx5").with_env(I_MPI_DEBUG="10")
    output = run_ranks(lab, machine, "ndverbs", all_to_all)
    assert_passed(output)
    assert set(re.findall(r"\b(nd|soft)-tap0", output)) == {"nd"}, "the domain is the card's"


@pytest.mark.transports("iwarp")
def test_mpi_runs_on_our_provider_beside_their_library(lab, windows, all_to_all):
    machine = beside_theirs(windows).with_env(FI_PROVIDER="ndverbs")
    assert_passed(run_ranks(lab, machine, "ndverbs", all_to_all))


@pytest.mark.transports("iwarp")
@pytest.mark.parametrize(("suite", "benchmarks"), [("IMB-MPI1", 19), ("IMB-RMA", 17)])
def test_mpi_benchmarks_run_on_our_provider(lab, windows, tmp_path, suite, benchmarks):
    # In its own folder it would find Intel's libfabric.dll first.
    program = shutil.copy(intel.binaries() / f"bin/{suite}.exe", tmp_path)
    sizes = tmp_path / "sizes"
    sizes.write_text("8\n40000\n400000\n")
    options = ("-iter", 2, "-iter_policy", "off", "-msglen", dos_path(sizes))
    output = run_ranks(lab, on_our_libfabric(windows), "ndverbs", program, *options, ranks=2)
    assert len(set(re.findall(r"# Benchmarking (\w+)", output))) == benchmarks
    assert "All processes entering MPI_Finalize" in output


@pytest.mark.transports("iwarp")
def test_mpi_reaches_their_tcp_through_our_libfabric(lab, windows, all_to_all):
    output = exchange_over_their_tcp(lab, beside_theirs(windows), all_to_all)
    assert times_loaded(OURS / "libfabric.dll", output) == RANKS


@pytest.mark.transports("iwarp")
def test_mpi_is_unharmed_by_a_registered_softnd(lab, registered, all_to_all):
    output = exchange_over_their_tcp(lab, registered, all_to_all)
    assert times_loaded(OURS / "softnd.dll", output) >= RANKS


def ping_pong(pair, *program):
    """Run Intel's fi_pingpong at our end and Debian's in the guest, and return Intel's output."""
    port = fresh_port()
    options = ("-p", "verbs", "-e", "msg", "-c", "-S", 65536, "-I", 5)
    server, client = pair.by_role(pair.ours, mended(pair.linux, "fi_pingpong"))
    serving, calling = pair.by_role(program, ("fi_pingpong",))
    outputs = finish_all(
        server.serve(port, *serving, *options, "-B", port),
        client.start(*calling, *options, "-P", port, pair.server_address),
    )
    for output in outputs:
        assert re.search(r"^64k +5 +=5 ", output, re.MULTILINE), "every message is answered"
    return pair.by_role(*outputs)[0]


def test_pingpong_on_our_libfabric_talks_to_linux(lab, windows, role, tmp_path):
    # In its own folder it would find Intel's libfabric.dll first.
    program = shutil.copy(intel.binaries() / "bin/fi_pingpong.exe", tmp_path)
    machine = windows.with_env(WINEPATH=dos_path(OURS))
    output = ping_pong(Pair(machine, lab.guest, role), program)
    assert times_loaded(OURS / "libfabric.dll", output) == 1


def test_pingpong_on_its_own_verbs_over_softnd_serves_linux_and_exits(lab, registered):
    folder = intel.binaries() / "bin"
    pair = Pair(registered, lab.guest, "server")
    output = ping_pong(pair, registered.built("mended_wine"), folder / "fi_pingpong.exe")
    assert times_loaded(folder / "libfabric.dll", output) == 1
    assert times_loaded(OURS / "softnd.dll", output) >= 1
