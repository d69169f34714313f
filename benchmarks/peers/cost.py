"""Prints the seconds and the peak megabytes of the command in its arguments.

A child's peak starts at its parent's size, so the parent has to be this small process.
"""

import resource
import subprocess
import sys
from time import perf_counter


def main() -> None:
    start = perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    seconds = perf_counter() - start
    print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)


if __name__ == "__main__":
    main()
