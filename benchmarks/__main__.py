"""Run the benchmarks and print Markdown tables. Exits 1 if a target is missed."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Report

SUITES = (
    "loop",
    "diff",
    "merge",
    "git",
    "conflicts",
    "changes",
    "review",
    "webhook",
    "doors",
    "load",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(SUITES)}")
    parser.add_argument("--repo", action="append", default=[], type=Path, help="a clone to use")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    missed = []
    for suite in options.suites or SUITES:
        print(f"\n## {suite}\n\n| Measure | premerge | Peer | Ratio | Target |\n{'| --- ' * 5}|")
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["PREMERGE_HOME"] = str(Path(scratch, "home"))
            report = Report(Path(scratch).resolve(), [repo.resolve() for repo in options.repo])
            importlib.import_module(f"benchmarks.{suite}").run(report)
        missed += report.missed
    if missed:
        print(f"\nMissed: {'; '.join(missed)}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
