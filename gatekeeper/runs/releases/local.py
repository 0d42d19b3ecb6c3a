"""Recording a release by hand, for teams without the service."""

from gatekeeper.runs import history
from gatekeeper.runs.loop import Loop
from gatekeeper.runs.pinning.specs import Surroundings
from gatekeeper.runs.playing import build_all
from gatekeeper.runs.releases import recording
from gatekeeper.runs.releases.recording import RECENT_RUNS, Version
from gatekeeper.runs.releases.release import Release
from gatekeeper.runs.releases.versions import pin_version
from gatekeeper.runs.workspace import Workspace


def record_here(
    workspace: Workspace, repository: str, loop: Loop, name: str, pull: int | None
) -> Release | None:
    """Its check is the latest one on this machine that tested it."""
    with Surroundings(workspace.pins) as here:
        bot, commit = pin_version(here, name)
        rule = here.terms(None)[0].policy.trial
    [artifact] = loop.run(build_all(workspace.game, [bot]))
    version = Version(bot, artifact, commit, pull)
    runs = history.latest(workspace.store, RECENT_RUNS)
    checks = (run for run in runs if recording.vouches(workspace, run))
    run = next((run for run in checks if recording.tests(workspace, run, version)), None)
    return recording.record(workspace, repository, version, run, rule)
