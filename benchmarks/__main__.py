"""Runs the benchmarks, or those that are named, and prints a Markdown table for each."""

import argparse
import compileall
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

import gatelist

NAMES = (
    *("stdio", "http", "hook", "sandbox", "controls", "decision", "diff"),
    *("context", "on_demand", "console", "scale"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"unknown: {', '.join(unknown)}")
    # Start-up is timed as an installed package has it: with its bytecode compiled.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(gatelist.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as state:
        os.environ["GATELIST_STATE_DIR"] = state
        os.environ.pop("GATELIST_DATABASE_URL", None)
        for name in names:
            rows = import_module(f"benchmarks.{name}").measure()
            print(f"\n| {name} | result |\n|---|---|")
            for row in rows:
                print("| {} | {} |".format(*(cell.replace("|", "\\|") for cell in row)), flush=True)


main()
