"""The main job, from a program on Microsoft's own C runtime, with Wine's heap checker watching."""

import re
import shutil

import pytest
from pairing import Pair

from lab import conda, wine_prefix


@pytest.mark.transports("iwarp")
def test_main_job_on_microsofts_runtime_draws_no_heap_warning(lab, role, tmp_path):
    built = lab.windows.built("messages_ucrt")
    for library in [*built.parent.glob("*.dll"), conda.ucrt() / "ucrtbase.dll"]:
        shutil.copy(library, tmp_path)
    shutil.copy(built, tmp_path / "messages.exe")
    overrides = f"{wine_prefix.DLL_OVERRIDES};ucrtbase=n,b"
    windows = lab.windows.with_env(WINEDEBUG="warn+heap,+loaddll", WINEDLLOVERRIDES=overrides)
    windows.built = lambda program: tmp_path / f"{program}.exe"

    ours, _ = Pair(windows, lab.guest, role).exchange_messages()

    assert re.search(r'ucrtbase\.dll" at \w+: native', ours)
    assert not re.findall(r".*(?:warn|err):heap.*", ours)
