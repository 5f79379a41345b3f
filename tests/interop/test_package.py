"""The archives, used as a newcomer would use them, from a folder with a space and an accent."""

import json
import re
import shutil
from pathlib import Path

import pytest
from archives import CLANG_CL_OPTIONS, MINGW, unpack
from pairing import Pair, on_our_verbs

from lab import intel
from lab.cache import capture, require
from lab.machine import BUILD, ROOT

SYSTEM_LIBRARY = (
    r"(?i)(advapi32|api-ms-win-.*|bcrypt|iphlpapi|kernel32|msvcrt|ntdll|ole32|oleaut32|shell32"
    r"|ws2_32)\.dll"
)

on_one_transport = pytest.mark.transports("iwarp")

USES_EACH_LIBRARY = """
#include <rdma/fabric.h>
#include <rdma/rdma_cma.h>
int main(void) {
  return !(fi_version() == FI_VERSION(2, 6) && ibv_rate_to_mbps(IBV_RATE_10_GBPS) == 10000 &&
           rdma_event_str(RDMA_CM_EVENT_ESTABLISHED)[0] == 'R');
}
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return unpack("windows", tmp_path_factory)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return unpack("linux", tmp_path_factory)


def cmake_build(source, build, *options):
    capture("cmake", "-GNinja", "-S", source, "-B", build, *options)
    capture("cmake", "--build", build, "--target", "messages", "tagged")


def exchange_with_guest(lab, machine, program):
    machine.built = lambda _: program
    Pair(machine, lab.guest, "client").exchange_messages()


def run_beside_libraries(package, program):
    capture(ROOT / "lab/wine-run", shutil.copy(program, package / "bin"))
    (package / "bin" / program.name).unlink()


def test_example_can_be_built_from_a_git_url(tmp_path):
    """Only the example is compiled, since the windows preset has built the same libraries."""
    project = shutil.copytree(ROOT / "examples/fabric", tmp_path / "project")
    fetch = f"""enable_language(CXX)
        include(FetchContent)
        FetchContent_Declare(ndverbs GIT_REPOSITORY "{ROOT.as_uri()}"
                             GIT_TAG {capture("git", "rev-parse", "HEAD", cwd=ROOT).strip()})
        FetchContent_MakeAvailable(ndverbs)"""
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("find_package(ndverbs 0.1 REQUIRED)", fetch))
    compiler = "-DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix"
    build = tmp_path / "build"
    capture("cmake", "-GNinja", "-S", project, "-B", build, *MINGW, compiler)
    capture("ninja", "-C", build, "CMakeFiles/messages.dir/messages.c.obj")
    commands = capture("ninja", "-C", build, "-t", "commands", "messages")
    for library in ("libfabric", "ndverbs-fi", "softnd", "libibverbs", "librdmacm"):
        assert re.search(rf" -o \S+/{library}\.dll ", commands), "it is built"
        assert re.search(rf"copy_if_different .*/{library}\.dll ", commands), "it is copied"


@on_one_transport
def test_linux_archive_works_from_any_folder(lab, tree):
    build = tree.parent / "build"
    project = shutil.copytree(tree / "share/ndverbs/examples/fabric", tree.parent / "project")
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("if(WIN32)", "if(TRUE)"))  # Through find_package.
    cmake_build(project, build, f"-DCMAKE_PREFIX_PATH={tree}")
    native = lab.native.with_env(FI_PROVIDER_PATH=str(tree / "lib/libfabric"))
    assert str(tree) in json.dumps(
        json.loads(capture(ROOT / "lab/isolate", tree / "bin/ndverbs", "info", "--json")),
        ensure_ascii=False,
    )
    exchange_with_guest(lab, native, build / "messages")


@on_one_transport
def test_debians_programs_run_on_the_linux_archive(lab, tree):
    ours = on_our_verbs(lab.native, tree / "lib/verbs")
    output = ours.with_env(NDVERBS_SOFT="roce", LD_DEBUG="libs").run("ibv_devinfo", "-v")
    assert f"::ffff:{ours.address}, RoCE v2" in output
    loaded = re.findall(r"calling init: (.*/lib(?:ibverbs|softnd)\.so.*)", output)
    assert [tree in Path(library).parents for library in loaded] == [True, True], loaded
    Pair(ours, lab.guest, "client").run_rping()


def test_library_beside_ours_is_found_by_its_name(package, tmp_path):
    folder = shutil.copytree(package / "bin", tmp_path / "bin")
    shutil.copy(
        BUILD / "windows/tests/loader/run/old library/stand_in.dll", folder / "libfabric-next.dll"
    )
    source = tmp_path / "version.c"
    source.write_text(
        "#include <arpa/inet.h>\n#include <rdma/fabric.h>\n"
        "int main(void) { return ntohl(fi_version()) != 0x11000100; }\n"
    )
    paths = (f"-I{package}/include", f"-L{package}/lib")
    capture("x86_64-w64-mingw32-gcc", source, *paths, "-lfabric", "-o", folder / "version.exe")
    capture(ROOT / "lab/wine-run", folder / "version.exe")


def test_pkg_config_links_every_library(package, tmp_path):
    (tmp_path / "app.c").write_text(USES_EACH_LIBRARY)
    # Its output is escaped for a shell, as a Makefile would use it.
    options = "$(pkgconf --cflags --libs libfabric librdmacm)"
    script = f'eval "x86_64-w64-mingw32-gcc app.c {options} -o app.exe"'
    capture("env", f"PKG_CONFIG_LIBDIR={package}/lib/pkgconfig", "sh", "-c", script, cwd=tmp_path)
    run_beside_libraries(package, tmp_path / "app.exe")


@pytest.fixture
def clang_cl(package, tmp_path):
    """Compiles in Microsoft's dialect. Wine's headers stand in for Microsoft's."""
    (tmp_path / "limits").touch()  # Wine has no C++ library.
    options = ["/MD", *CLANG_CL_OPTIONS, f"/imsvc{tmp_path}", f"/I{package}/include"]
    return lambda *more: capture(require("clang-cl-19", "clang-tools-19"), *options, *more)


@pytest.mark.parametrize("language", ["/TC", "/TP"])
def test_each_header_compiles_alone_in_microsofts_dialect(package, clang_cl, tmp_path, language):
    headers = [path.relative_to(package / "include") for path in package.glob("include/**/*.h")]
    assert Path("rdma/fi_ext_ndverbs.h") in headers
    for number, header in enumerate(headers):
        (tmp_path / f"{number}.c").write_text(f"#include <{header}>\n")
    clang_cl("/Zs", language, "--", *tmp_path.glob("*.c"))


def test_microsofts_linker_format_links_every_library(package, clang_cl, tmp_path):
    (tmp_path / "app.c").write_text(USES_EACH_LIBRARY)
    clang_cl("/c", "/GS-", f"/Fo{tmp_path}/app.obj", "--", tmp_path / "app.c")
    options = ("/nodefaultlib", "/entry:main", "/subsystem:console", f"/out:{tmp_path}/app.exe")
    capture(
        require("lld-link-19", "lld-19"), *options, tmp_path / "app.obj", *package.glob("lib/*.lib")
    )
    run_beside_libraries(package, tmp_path / "app.exe")


def names_in(kind, file):
    """The names in a binary's table of "exports" or "imports"."""
    return set(
        re.findall(r"^  Name: (\S+)", capture("llvm-readobj-19", f"--coff-{kind}", file), re.M)
    )


def test_exports_are_the_listed_ones(package):
    def listed(path, pattern):
        return set(re.findall(pattern, re.sub(r"#.*", "", (ROOT / path).read_text())))

    assert {dll.name: names_in("exports", dll) for dll in package.glob("bin/*.dll")} == {
        "libfabric.dll": listed("cmake/package/libfabric.def", r"fi_\w+"),
        "libibverbs.dll": listed("src/verbs/exports.map", r"\w*(?:ibv|rdma)_\w+"),
        "librdmacm.dll": listed("src/verbs/exports.map", r"\brdma_\w+"),
        "ndverbs-fi.dll": {"fi_prov_ini"},
        "softnd.dll": {"DllCanUnloadNow", "DllGetClassObject", "WSPStartup"},
    }


def test_provider_imports_only_what_upstreams_dll_exports(package):
    """Intel builds its libfabric.dll with upstream's list of exports."""
    tables = capture("llvm-readobj-19", "--coff-imports", package / "bin/ndverbs-fi.dll")
    (table,) = (part for part in tables.split("Import {") if "Name: libfabric.dll" in part)
    imported = set(re.findall(r"Symbol: (\S+)", table))
    assert "fi_dupinfo" in imported
    assert imported <= names_in("exports", intel.binaries() / "bin/libfabric.dll")
    ours = {dll.name for dll in package.glob("bin/*.dll")}
    assert names_in("imports", package / "bin/ndverbs-fi.dll") & ours == {"libfabric.dll"}


def test_binaries_carry_a_version_and_need_only_windows(package):
    version = package.name.split("-")[1]
    for binary in package.glob("bin/*"):
        assert f"ProductVersion\0{version}\0".encode("utf-16-le") in binary.read_bytes(), binary
        for name in names_in("imports", binary):
            assert re.fullmatch(SYSTEM_LIBRARY, name) or (package / "bin" / name).exists(), binary
