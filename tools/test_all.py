"""Build every preset, lint, and run every test."""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from lab.machine import BUILD, ROOT

PRESETS = ("native", "windows", "asan", "tsan")
Command = list[str | Path]
PYTHON: Command = [sys.executable, "-m"]
CTEST: Command = ["lab/isolate", "ctest", "--no-tests=error", f"-j{os.cpu_count()}"]


def _outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None:
        return "failed" if os.environ.get("CI") else "skipped"
    return "passed"


class Run:
    """The phases so far: how long each took, and what came of its tests."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._lines: list[str] = []
        self._totals: Counter[str] = Counter()
        self._skipped: defaultdict[str, list[str]] = defaultdict(list)

    def phase(self, name: str, *commands: Command, quiet: bool = False) -> bool:
        """Run commands until one fails. A quiet phase prints at its end, to run beside others."""
        start = time.monotonic()
        if not quiet:
            print(f"\n== {name}", flush=True)
        streams = (subprocess.PIPE, subprocess.STDOUT) if quiet else (None, None)
        for command in commands:
            done = subprocess.run(
                command, cwd=ROOT, stdout=streams[0], stderr=streams[1], text=True, check=False
            )
            if done.stdout:
                print(f"\n== {name}\n{done.stdout}", flush=True)
            if done.returncode != 0:
                break
        passed = done.returncode == 0
        self._lines.append(
            f"{time.monotonic() - start:6.0f} s  {name}{'' if passed else ': FAILED'}"
        )
        return passed

    def check(self, name: str, *commands: Command, quiet: bool = False) -> bool:
        """A phase that holds no tests, and so counts only if it fails."""
        passed = self.phase(name, *commands, quiet=quiet)
        if not passed:
            self._totals["failed"] += 1
        return passed

    def tests(self, name: str, command: Command, report_option: str, quiet: bool = False) -> None:
        """A phase whose tests are counted from the JUnit report that `report_option` asks for."""
        report = BUILD / f"{name.replace(' ', '-')}.xml"
        report.unlink(missing_ok=True)
        passed = self.phase(name, [*command, report_option, report], quiet=quiet)
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
        for case in cases:
            if (skip := case.find("skipped")) is not None:
                module = case.get("classname", "").rpartition(".")[2]
                self._skipped[skip.get("message", "")].append(module)
        outcomes = Counter(map(_outcome, cases))
        if not passed:
            outcomes["failed"] = max(outcomes["failed"], 1)
        self._totals.update(outcomes)

    def finish(self) -> int:
        """Print the summary, and return the exit status."""
        print("", *self._lines, f"{time.monotonic() - self._start:6.0f} s  in all", sep="\n")
        for reason, modules in self._skipped.items():
            print(f"skipped {len(modules)} in {', '.join(sorted(set(modules)))}: {reason}")
        skipped = f", {self._totals['skipped']} skipped" if self._totals["skipped"] else ""
        print(f"{self._totals['passed']} passed, {self._totals['failed']} failed{skipped}")
        return 1 if self._totals["failed"] else 0


def _build(run: Run, preset: str) -> bool:
    configure: Command = ["cmake", "--preset", preset, "--log-level=WARNING"]
    return run.check(f"build {preset}", configure, ["cmake", "--build", "--preset", preset])


def _test_in_lab(run: Run, transport: str, choice: str) -> None:
    pytest = [*PYTHON, "pytest", "-k", choice, f"--basetemp={BUILD}/pytest-{transport}"]
    run.tests(f"lab {transport}", pytest, "--junit-xml", quiet=True)


def _test(run: Run) -> None:
    for preset in PRESETS:
        run.tests(f"ctest {preset}", [*CTEST, "--preset", preset], "--output-junit")
    # One lab leaves a core idle for half of the time.
    with ThreadPoolExecutor() as labs:
        list(labs.map(partial(_test_in_lab, run), ("iWARP", "RoCE"), ("not roce", "roce")))


def _test_quickly(run: Run) -> None:
    """Run the native suites, without memcheck and with fewer random programs."""
    os.environ.setdefault("NDVERBS_TEST_PROGRAMS", "20")
    if _build(run, "native"):
        ctest = [*CTEST, "--preset", "native", "--exclude-regex", "^memcheck"]
        run.tests("ctest native", ctest, "--output-junit")


def main() -> int:
    """Run all phases. What needs no quiet machine runs beside the rest, on the idle core."""
    parser = argparse.ArgumentParser(prog="./dev test", description=__doc__, allow_abbrev=False)
    parser.add_argument("--no-lint", action="store_true", help="only build and test")
    parser.add_argument("--quick", action="store_true", help="only the native preset's suites")
    options = parser.parse_args()
    run = Run()
    if options.quick:
        _test_quickly(run)
        return run.finish()
    with ThreadPoolExecutor() as background:
        start = partial(background.submit, run.check, quiet=True)
        jobs = [start("prepare the lab", [*PYTHON, "lab.prepare"])]
        if all(_build(run, preset) for preset in PRESETS):
            if not options.no_lint:
                jobs.append(start("lint", ["nice", "-19", *PYTHON, "tools.lint"]))
            _test(run)
    for job in jobs:
        job.result()  # Raises what the job did.
    return run.finish()


if __name__ == "__main__":
    sys.exit(main())
