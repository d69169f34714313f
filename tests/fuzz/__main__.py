"""Coverage-guided fuzzing: `uv run --with atheris python -m tests.fuzz TARGET SECONDS`."""

import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gatelist"]):
    import gatelist.config.json_reader
    import gatelist.config.yaml_reader  # noqa: F401
    from tests.fuzz.targets import SEEDS, Targets

name, seconds = sys.argv[1:]
# libFuzzer ends the process itself, so the folder stays, with any input that failed.
folder = Path(tempfile.mkdtemp(prefix="gatelist-fuzz-"))
os.environ["GATELIST_STATE_DIR"] = str(folder / "state")
(folder / "inputs").mkdir()
for number, seed in enumerate(SEEDS[name]):
    (folder / "inputs" / str(number)).write_text(seed)
options = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={folder}/"]
atheris.Setup(
    [sys.argv[0], *options, str(folder / "inputs")], getattr(Targets(folder / "project"), name)
)
atheris.Fuzz()
