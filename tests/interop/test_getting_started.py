"""The commands of the Windows archive's README, as they are written there."""

import re
import shlex
import shutil

from archives import MINGW, unpack

from lab.cache import capture
from lab.process import finish_all


def commands_in(readme):
    """Each line of the code blocks, with its language."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", readme.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, line) for language, block in blocks for line in block.splitlines()]


def build_for_windows(package, line):
    """Wine has no CMake, so the host's runs the line, with MinGW in place of Visual Studio."""
    words = shlex.split(line.replace("\\", "/").replace("%CD%", str(package)))
    capture(*words, *([] if "--build" in words else MINGW), cwd=package)


def test_each_step_works(lab, tmp_path_factory):
    package = unpack("windows", tmp_path_factory)
    examples = shutil.copytree(package / "share/ndverbs/examples", package.parent / "linux")
    windows = lab.windows.with_env(NDVERBS_SOFT="", LC_ALL="C.UTF-8")
    script = ["@echo off", "cd /d %~dp0"]
    servers, outputs = [], []
    for language, line in commands_in(package / "README.md"):
        program, *arguments = line.split()
        if program == "netsh":
            assert "protocol=UDP localport=4791" in line  # Wine has no firewall.
        elif program == "set":
            script += [line] if lab.transport == "roce" else []
        elif program == "cmake" and language == "bat":
            build_for_windows(package, line)
        elif program == "cmake":
            capture("sh", "-c", line, cwd=examples)
        elif program == "rping":
            lab.guest.serve_rdma(7174, program, *arguments)
        elif language == "sh":
            servers.append(lab.guest.start(examples / program, *arguments))
            servers[-1].expect("^listening")
        else:
            step = package / "step.bat"
            step.write_text("\r\n".join([*script, line, "exit /b %errorlevel%"]))
            outputs.append(windows.run("cmd", "/c", "Z:" + str(step).replace("/", "\\")))

    endings = ["No check failed.", "done: 5 rounds", "done: 10 messages each way"]
    assert [output.splitlines()[-1] for output in outputs] == endings
    assert [output.splitlines()[-1] for output in finish_all(*servers)] == endings[1:]
