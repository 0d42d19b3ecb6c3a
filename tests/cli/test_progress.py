import time

import pytest

from gatekeeper.arena.building import BUILD
from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history
from gatekeeper.cli.progress import PREPARING, CheckProgress
from gatekeeper.jobs.loop import Progress
from gatekeeper.jobs.steps import Position
from tests.repositories import HARM


@pytest.mark.parametrize(("built", "explanations"), [(0, 1), (1, 0)])
def test_a_long_wait_for_the_first_build_is_explained_once(
    repo, tmp_path, monkeypatch, capsys, built, explanations
):
    repo.write(HARM)
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path / "home"))
    workspace = Workspace.open()
    run = history.start(workspace.store, pin_check(workspace, CheckOptions()))
    now = 1000
    monkeypatch.setattr(time, "monotonic", lambda: now)
    with CheckProgress(run, workspace.store) as progress:
        for _ in range(60):
            progress.show(Progress(Position(BUILD, built, 2), None))
            now += 1
    shown = capsys.readouterr()
    assert shown.out == ""
    assert shown.err.splitlines().count(f"build: {built} of 2") == 3
    assert shown.err.count(PREPARING) == explanations
    assert "\n\n" not in shown.err
