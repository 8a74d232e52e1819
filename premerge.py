"""The `premerge` command.

Our packages are named `app` and `skills`, as many projects' are. So before any of them is imported,
what PYTHONPATH put at the front of the import path goes to the back. Not even pathlib is
imported until then.
"""

import os
import sys
from os.path import dirname, realpath


def main() -> None:
    if named := os.environ.get("PYTHONPATH"):
        foreign = set(map(realpath, named.split(os.pathsep))) - {dirname(realpath(__file__))}  # noqa: PTH120
        sys.path.sort(key=lambda entry: realpath(entry) in foreign)
    from app.doors.cli.main import main as run

    run()
