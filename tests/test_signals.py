import subprocess
import sys

import pytest

SIGNALLED_TWICE = """
import asyncio, signal
from gatelist.signals import on_signal

class Loop(asyncio.SelectorEventLoop):
    def _close_self_pipe(self):
        super()._close_self_pipe()
        signal.raise_signal(signal.{name})

async def main():
    stop = asyncio.Event()
    on_signal(stop.set)
    signal.raise_signal(signal.{name})
    await stop.wait()
    print("stopped in order", flush=True)

with asyncio.Runner(loop_factory=Loop) as runner:
    runner.run(main())
"""


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_second_signal_as_the_loop_closes_prints_nothing(name):
    command = [sys.executable, "-c", SIGNALLED_TWICE.format(name=name)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stopped in order\n", "")
