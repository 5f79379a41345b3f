"""The source archive, configured and parsed as clang-cl does it on Windows.

No package has a C++ library for Microsoft's ABI, so libc++'s and Wine's headers stand in for
Microsoft's, and nothing is linked.
"""

import json
import shlex
from pathlib import Path

from archives import CLANG_CL_OPTIONS, unpack

from lab.cache import capture, require

LIBCXX = ["/external:I/usr/lib/llvm-19/include/c++/v1", "/external:W0"]
LIBCXX += ["/D_LIBCPP_NO_VCRUNTIME", "/D_LIBCPP_ENABLE_EXPERIMENTAL"]


def test_clang_cl_parses_every_source_file(tmp_path_factory):
    tree = unpack("source", tmp_path_factory)
    build = tmp_path_factory.mktemp("clang-cl")
    compiler = require("clang-cl-19", "clang-tools-19")
    settings = {
        "SYSTEM_NAME": "Windows",
        "SYSTEM_PROCESSOR": "AMD64",
        "C_COMPILER": compiler,
        "CXX_COMPILER": compiler,
        "RC_COMPILER": require("llvm-rc-19", "llvm-19"),
        "MT": require("llvm-mt-19", "llvm-19"),
        "C_FLAGS": " ".join(CLANG_CL_OPTIONS),
        "CXX_FLAGS": " ".join(["/EHsc", *LIBCXX, *CLANG_CL_OPTIONS]),
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "BUILD_TYPE": "Release",
        "EXPORT_COMPILE_COMMANDS": "ON",
        "UNITY_BUILD": "ON",
        "UNITY_BUILD_BATCH_SIZE": "0",
    }
    options = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    capture("cmake", "-GNinja", "-S", tree, "-B", build, *options)
    assert f"={tree}/third-party/include\n" in (build / "CMakeCache.txt").read_text()
    assert len(list(tree.glob("third-party/licenses/*/copyright"))) == 3

    parsed = ""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        program, *words = shlex.split(entry["command"])
        capture(program, "/Zs", *words, cwd=build)
        parsed += entry["file"] + Path(entry["file"]).read_text()
    sources = [path for path in tree.glob("src/**/*.cpp") if path.parent.name != "linux"]
    assert len(sources) > 100
    assert [path for path in sources if str(path) not in parsed] == []
