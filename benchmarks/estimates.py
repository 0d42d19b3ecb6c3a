"""A check's estimates against the time that it then took: python -m benchmarks.estimates [PRESET]

Two changes to the example forager are checked in one store. The first starts with no timed game.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, runner
from gatekeeper.demo.examples import GAIN, example
from tests.repositories import Repo, fix_seeds

TARGET = 0.3
# The estimate is for a run that no look stops early.
POLICY = """\
extends: {preset}
bot: bot
registration: optional
census:
  confirm: {{twins: 160, look_every: 160}}
"""


def in_bot(files):
    return {f"bot/{path}": contents for path, contents in files.items()}


def timed_check(workspace):
    """For each estimate with every map timed: the seconds that were left, and those foreseen."""
    seen = []

    def watch(progress):
        if (it := progress.outlook) and it.seconds and not it.untimed_maps:
            seen.append((time.monotonic(), it.seconds))

    run, started = (
        history.start(workspace.store, pin_check(workspace, CheckOptions())),
        time.monotonic(),
    )
    with workspace.local_executor(None) as executor:
        report = runner.execute(run, workspace, executor, watch)
    ended = time.monotonic()
    print(f"{report.verdict} after {ended - started:.0f} s and {report.games.played} games")
    return [(ended - at, seconds) for at, seconds in seen]


def main(scratch, preset):
    policy = {".gatekeeper/policy.yaml": POLICY.format(preset=preset)}
    repo = Repo(scratch / "repo", in_bot(example("forager")) | policy)
    os.chdir(repo.path)
    os.environ["GATEKEEPER_HOME"] = str(scratch / "home")
    workspace, worst = Workspace.open(), 0
    fix_seeds(workspace.store)
    main_cpp = GAIN.files["main.cpp"]
    for salt in b"", b"\nvolatile int salt = 1;\nint const salted = salt;\n":
        repo.write(in_bot(GAIN.files | {"main.cpp": main_cpp + salt}))
        estimates = timed_check(workspace)
        for share in 1, 0.75, 0.5:
            left, foreseen = next(it for it in estimates if it[0] <= share * estimates[0][0])
            print(f"  {left:.0f} s left, {foreseen:.0f} s foreseen: {foreseen / left - 1:+.0%}")
            worst = max(worst, abs(foreseen / left - 1))
    return worst <= TARGET


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder), (sys.argv[1:] or ["quick"])[0]))
