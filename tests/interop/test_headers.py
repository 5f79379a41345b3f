"""The libfabric constants that we write as numbers, against headers newer than our own."""

import re

import pytest

from lab import conda, intel
from lab.cache import capture, require
from lab.machine import ROOT

# conda-forge's packages of libfabric 2 have no headers, but Intel's has.
HEADERS = {"1.22": conda.libfabric_1_22_headers, "2.6": lambda: intel.binaries() / "include"}


def compile_against(version, source, *options):
    folders = ("-isystem", HEADERS[version](), "-I", ROOT / "src")
    compiler = require("g++", "g++")
    return capture(compiler, "-std=c++20", *folders, *options, "-x", "c++", "-", stdin=source)


@pytest.mark.parametrize("version", HEADERS)
def test_constants_have_the_values_of_newer_headers(version):
    major, minor = version.split(".")
    source = f"""
        #include "base/libfabric_names.hpp"
        static_assert(FI_MAJOR_VERSION == {major} && FI_MINOR_VERSION == {minor});
    """
    compile_against(version, source, "-fsyntax-only")


@pytest.mark.parametrize("version", HEADERS)
def test_fi_tostr_lists_each_enumerator_at_its_value(version):
    source = "#include <rdma/fi_collective.h>\n#include <rdma/fi_trigger.h>\n"
    declared = set(re.findall(r"\bFI_\w+", compile_against(version, source, "-E")))
    lists = re.findall(
        r"std::array k\w+\{(.*?)\}", (ROOT / "src/loader/enum_names.cpp").read_text(), re.DOTALL
    )
    checks = [
        f"static_assert({name} == {value});\n"
        for names in lists
        for value, name in enumerate(re.findall(r'"(\w+)"', names))
        if name in declared
    ]
    assert len(checks) > 100
    compile_against(version, source + "".join(checks), "-fsyntax-only")
