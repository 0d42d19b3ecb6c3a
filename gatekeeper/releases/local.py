"""Recording a release by hand, for teams without the service."""

from gatekeeper.arena.playing import build_all
from gatekeeper.change.names import Surroundings
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history
from gatekeeper.errors import BadInput
from gatekeeper.jobs.loop import Loop
from gatekeeper.releases import recording
from gatekeeper.releases.recording import RECENT_RUNS, Version
from gatekeeper.releases.release import Release, releases_of
from gatekeeper.releases.versions import is_released, pin_version


def record_here(
    workspace: Workspace, repository: str, loop: Loop, name: str, pull: int | None
) -> Release | None:
    """Its check is the latest one on this machine that tested it."""
    known = releases_of(workspace.store, repository)
    with Surroundings(workspace.pins) as here:
        bot, commit = pin_version(here, name)
        if pull and commit and is_released(here.repository, known, commit):
            raise BadInput(
                f"A release already holds {name}, so recording it would make an older bot the "
                "latest. To go back to it on purpose, leave out --pull."
            )
        rule = here.terms(None)[0].policy.trial
    [artifact] = loop.run(build_all(workspace.game, [bot]))
    version = Version(bot, artifact, commit, pull)
    runs = history.latest(workspace.store, RECENT_RUNS)
    checks = (run for run in runs if recording.vouches(workspace, run))
    run = next((run for run in checks if recording.tests(workspace, run, version)), None)
    return recording.record(workspace, repository, version, run, rule)
