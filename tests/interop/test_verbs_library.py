"""libibverbs and librdmacm as libraries: their headers, exports, C runtimes and descriptors."""

import re
import shutil

import pytest
from pairing import on_our_verbs

from lab import conda, wine_prefix
from lab.cache import capture
from lab.machine import BUILD, ROOT, fresh_port

OUR_LINUX_BUILD = BUILD / "native/lib/verbs"
DRIVER_HEADER = f"-I{ROOT}/include/verbs"
WINDOWS_HEADERS = [f"-I{BUILD}/windows/windows-include", f"-I{ROOT}/include/windows", DRIVER_HEADER]
# Wine's headers stand in for Microsoft's, which no package has.
MSVC_MODE = [
    "--target=x86_64-pc-windows-msvc",
    "-Wgnu-statement-expression",
    "-D_InterlockedCompareExchange128=wine_exchange",
    "-Dtimespec=tm",  # Wine lacks it, and no structure below has one.
    *(f"-isystem/usr/include/wine/wine/{folder}" for folder in ("msvcrt", "windows")),
]
EVERY_HEADER = "#include <infiniband/driver.h>\n#include <rdma/rdma_verbs.h>\n"
STRICT = ["-Wall", "-Wextra", "-Werror"]


def debians(library):
    return capture("gcc", f"-print-file-name={library}").strip()


def exports(library):
    """Each function's name and its symbol version."""
    return dict(re.findall(r" T (\w+)@@(\S+)", capture("nm", "-D", "--defined-only", library)))


@pytest.fixture
def declared(tmp_path):
    """The functions that rdma-core's headers declare, as the compiler lists them."""
    source, listing = tmp_path / "headers.c", tmp_path / "declarations"
    source.write_text(EVERY_HEADER)
    capture("gcc", DRIVER_HEADER, "-fsyntax-only", "-aux-info", listing, source)
    names = re.findall(r"/(?:infiniband|rdma)/.* extern .*?(\w+) \(", listing.read_text())
    assert len(names) > 100
    return set(names)


def test_a_program_that_mentions_every_function_builds_and_starts(lab, declared, tmp_path):
    source, program = tmp_path / "app.c", tmp_path / "app.exe"
    table = ", ".join(f"(void*){name}" for name in declared)
    source.write_text(f"{EVERY_HEADER}void* all[] = {{{table}}};\nint main(void) {{ return 0; }}\n")
    libraries = [f"-L{BUILD}/windows/lib", "-lrdmacm", "-libverbs", "-lws2_32"]
    capture("x86_64-w64-mingw32-gcc", *STRICT, source, *WINDOWS_HEADERS, *libraries, "-o", program)
    windows = lab.windows.with_env(WINEPATH=f"Z:{BUILD}/windows/bin", WINEDEBUG="warn+module")
    # Wine starts a program whose import is missing, and only warns.
    assert "No implementation for lib" not in windows.run(program)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_msvc_and_mingw_agree_on_the_layouts(language):
    structures = ["ibv_context", "ibv_cq", "ibv_qp", "ibv_srq", "ibv_send_wr", "rdma_cm_id"]
    sizes = ", ".join(f"sizeof(struct {name})" for name in structures)
    # ERROR stands for a Linux program's own names.
    source = f"#include <rdma/rdma_verbs.h>\nint ERROR[] = {{{sizes}}};\n"

    def compiled(*compiler):
        arguments = (*STRICT, *WINDOWS_HEADERS, "-S", "-o-", "-x", language, "-")
        assembly = capture(*compiler, *arguments, stdin=source)
        return re.findall(r"\.long\s+(\d+)\s", assembly)[: len(structures)]

    mingw = compiled("x86_64-w64-mingw32-gcc")
    assert len(mingw) == len(structures)
    assert compiled("clang-19", *MSVC_MODE) == mingw


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(
    "compiler", [["x86_64-w64-mingw32-gcc"], ["clang-19", *MSVC_MODE]], ids=["mingw", "msvc"]
)
def test_an_ipv6_address_has_linuxs_members_and_winsocks_layout(compiler, language):
    layouts = """
        struct padded { char before; struct in6_addr address; };
        int layout[] = {sizeof(IN6_ADDR), sizeof(struct padded), sizeof(struct sockaddr_in6)};
    """
    members = """
        #include <infiniband/driver.h>
        int is_mapped(const struct in6_addr* gid) {
          return gid->s6_addr32[1] == 0 && gid->s6_addr16[5] == 0xFFFF && gid->s6_addr[0] == 0;
        }
    """

    def compiled(source):
        arguments = (*STRICT, *WINDOWS_HEADERS, "-S", "-o-", "-x", language, "-")
        return re.findall(r"\.long\s+(\d+)\s", capture(*compiler, *arguments, stdin=source))[:3]

    # Winsock's own definition wins if it comes first.
    winsocks = compiled(
        f"#include <winsock2.h>\n#include <ws2tcpip.h>\n#include <netdb.h>{layouts}"
    )
    assert compiled(f"#include <netinet/in.h>{layouts}{members}") == winsocks == ["16", "18", "28"]


def test_the_linux_build_exports_those_functions_under_debians_versions(declared):
    stock = exports(debians("libibverbs.so.1")) | exports(debians("librdmacm.so.1"))
    expected = {name: stock[name] for name in declared | {"rpoll"}}
    assert exports(OUR_LINUX_BUILD / "libibverbs.so.1") == expected


def test_words_and_rates_are_those_of_debians_library(lab):
    def table(machine):
        return machine.run(machine.built("verbs_words")).splitlines()

    expected = table(lab.native)
    assert table(lab.windows) == expected
    assert table(on_our_verbs(lab.native)) == expected


def expect_refusals(machine, program):
    """The program checks each result and errno. Each call must also have logged one line."""
    output = machine.run(program, machine.address)
    log = "".join(re.findall(r"^(?:refusing|ndverbs:) .*\n", output, re.MULTILINE))
    calls = log.split("refusing ")[1:]
    assert len(calls) > 35
    for call in calls:
        assert re.fullmatch(r".*\nndverbs: warn: NetworkDirect has no .+; .+\n", call)
    return output


@pytest.mark.parametrize("where", ["native", "windows"])
def test_what_networkdirect_lacks_is_refused_with_advice(lab, where):
    machine = getattr(lab, where)
    expect_refusals(machine, machine.built("verbs_refusals"))


def test_errno_reaches_a_program_on_microsofts_runtime(lab, tmp_path):
    built = lab.windows.built("verbs_refusals_ucrt")
    for file in [built, *built.parent.glob("*.dll"), conda.ucrt() / "ucrtbase.dll"]:
        shutil.copy(file, tmp_path)
    overrides = f"{wine_prefix.DLL_OVERRIDES};ucrtbase=n,b"
    windows = lab.windows.with_env(WINEDEBUG="+loaddll", WINEDLLOVERRIDES=overrides)
    output = expect_refusals(windows, tmp_path / built.name)
    assert re.search(r'ucrtbase\.dll" at \w+: native', output)


def test_errno_reaches_a_program_with_a_static_runtime(lab):
    expect_refusals(lab.windows, lab.windows.built("verbs_refusals_static"))


def run_on_windows(lab, part):
    program = lab.windows.built("verbs_on_windows")
    assert f"done: {part}" in lab.windows.run(program, part, lab.windows.address, fresh_port())


def test_channels_are_sockets_that_may_be_polled_and_made_non_blocking(lab):
    run_on_windows(lab, "channels")


def test_verbs_works_beside_libfabric_in_one_process(lab):
    run_on_windows(lab, "libfabric")
