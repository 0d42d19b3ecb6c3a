"""Making a release of a bot, with the run that tested it."""

import time
from dataclasses import dataclass

from filelock import BaseFileLock, FileLock

from gatekeeper.arena.building import build_all
from gatekeeper.arena.pinned import Bot
from gatekeeper.change.git import Repository
from gatekeeper.change.plan import Plan, Switched
from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.check import history
from gatekeeper.check.history import Run
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import SwitchValue
from gatekeeper.games.jobs import Broken, Build, Built
from gatekeeper.gates.census.gate import Census
from gatekeeper.jobs.loop import Loop
from gatekeeper.policy.model import TrialRule
from gatekeeper.releases.examination import shortfalls
from gatekeeper.releases.naming import pin_version
from gatekeeper.releases.release import (
    Release,
    add,
    releases_of,
    update,
)

RECENT_RUNS = 500
"""A version's check is looked for among this many of the latest runs."""


@dataclass(frozen=True)
class Version:
    bot: Bot
    artifact: str
    commit: str | None = None
    pull: int | None = None

    def is_that_of(self, release: Release) -> bool:
        return release.artifact == self.artifact or release.bot.code == self.bot.code


def vouches(workspace: Workspace, run: Run) -> bool:
    """Whether a run says anything about its candidate.

    A check of a bot against itself does not, since it passes without a game.
    """
    before, after = run.plan.baseline, run.plan.candidate
    if not run.report or run.report.partial or run.cancelled or run.plan.same_code:
        return False
    if run.report.verdict == "pass" and not run.report.games.played + run.report.games.reused:
        return False
    built = _artifact(workspace, after)
    return built is None or built != _artifact(workspace, before)


def tests(workspace: Workspace, run: Run, version: Version) -> bool:
    """Whether the run's candidate is that version, comments aside."""
    candidate = run.plan.candidate
    same_code = isinstance(candidate, Bot) and candidate.code == version.bot.code
    return same_code or _artifact(workspace, candidate) == version.artifact


def _artifact(workspace: Workspace, bot: Bot | Broken) -> str | None:
    if isinstance(bot, Broken):
        return None
    job = Build(toolchain=workspace.game.toolchain_version(), source=bot.source)
    built = workspace.store.find(job)
    return built.artifact if isinstance(built, Built) else None


def record(
    workspace: Workspace, repository: str, version: Version, run: Run | None, rule: TrialRule
) -> Release | None:
    """Makes a release of a version, or gives None if it is already the latest release's bot.

    The trial follows the policy of `run`, or `rule` if there is no run.
    """
    with _lock(workspace):
        known = releases_of(workspace.store, repository)
        if known and version.is_that_of(known[-1]):
            return None
        release = Release(
            repository=repository,
            number=len(known) + 1,
            created_at=time.time(),
            commit=version.commit,
            pull=version.pull,
            bot=version.bot,
            artifact=version.artifact,
            toolkit=workspace.game.toolchain_version(),
            rule=run.plan.terms.policy.trial if run else rule,
            switches=_switches(run) if run else {},
        )
        release = _as_tested(workspace, release, run, known) if run else release
        add(workspace.store, release)
    return release


def record_examined(
    workspace: Workspace, repository: str, version: Version, run: Run, named_as: Release | None
) -> Release | None:
    """A pass makes a release. Where the bot is one already, a pass or a fail becomes its check."""
    if not _is_examination(run):
        return None
    rule = run.plan.terms.policy.trial
    fresh = run.state == "pass" and not named_as
    if fresh and (release := record(workspace, repository, version, run, rule)):
        return release
    with _lock(workspace):
        known = releases_of(workspace.store, repository)
        wanted = named_as.number if named_as else len(known)
        for same in (it for it in known if it.number == wanted and version.is_that_of(it)):
            update(workspace.store, release := _as_tested(workspace, same, run, known))
            return release
    return None


def _is_examination(run: Run) -> bool:
    return run.plan.releasing and run.state in ("pass", "fail")


def _lock(workspace: Workspace) -> BaseFileLock:
    return FileLock(workspace.settings.home / "releases.lock")


def _as_tested(workspace: Workspace, release: Release, run: Run, known: list[Release]) -> Release:
    report, plan = run.report, run.plan
    assert report
    tested = tests(workspace, run, Version(release.bot, release.artifact))
    found: dict[str, object] = {
        "run": run.id,
        "verdict": report.verdict,
        "tested": tested,
        "predicted": next((it.kpis for it in report.gates if it.name == Census.name), ()),
        "kpis": plan.kpi_request,
        "plays_like": _doubtful_twin(plan, known),
    }
    if tested:
        found["examined"] = plan.releasing and report.verdict == "pass"
        found["gates"] = {it.name: it.summary for it in report.gates if it.verdict == "pass"}
        found["lacks"] = tuple(shortfalls(plan, report, workspace.game))
    return release.model_copy(update=found)


def _doubtful_twin(plan: Plan, known: list[Release]) -> int | None:
    """The failed release that this change only refactors, if any. It is still the same bot."""
    switched, baseline, candidate = plan.switched, plan.baseline, plan.candidate
    if not (isinstance(baseline, Bot) and isinstance(candidate, Bot)):
        return None
    stays_off = isinstance(switched, Switched) and candidate.code == switched.off.code
    if plan.claim.kind != "refactor" and not stays_off:
        return None
    for before in (release for release in known[::-1] if release.bot.code == baseline.code):
        failed = before.rolled_back_to or (before.run and before.doubt)
        return before.plays_like or before.number if failed else None
    return None


def _switches(run: Run) -> dict[str, SwitchValue]:
    """The registered switches, with the values that were committed."""
    plan, switched = run.plan, run.plan.switched
    if not isinstance(switched, Switched) or not isinstance(plan.candidate, Bot):
        return {}
    return plan.claim.switched("off" if plan.candidate.code == switched.off.code else "on")


def record_here(
    workspace: Workspace, repository: str, loop: Loop, name: str, pull: int | None
) -> Release | None:
    """Makes a release of the named bot, with the latest run on this machine that tested it.

    A run of `gatekeeper release` is preferred to the check of a change.
    """
    known = releases_of(workspace.store, repository)
    with Checkout(workspace) as here:
        bot, commit = pin_version(here, name)
        if pull and commit and is_released(here.repository, known, commit):
            raise BadInput(
                f"A release already holds {name}, so recording it would make an older bot the "
                "latest. To go back to it on purpose, leave out --pull."
            )
        rule = here.terms(None).policy.trial
    [artifact] = loop.run(build_all(workspace.game, [bot]))
    version = Version(bot, artifact, commit, pull)
    runs = history.latest(workspace.store, RECENT_RUNS)
    runs.sort(key=lambda run: not _is_examination(run))
    # Older runs do not count: they compared a returning bot with an earlier baseline.
    since = max((it.run or 0 for it in known), default=0)
    checks = (run for run in runs if run.id > since and vouches(workspace, run))
    run = next((run for run in checks if tests(workspace, run, version)), None)
    return record(workspace, repository, version, run, rule)


def is_released(repository: Repository, known: list[Release], commit: str) -> bool:
    """Whether this commit is in the history of the latest release that has a commit."""
    last = next((release.commit for release in known[::-1] if release.commit), None)
    return bool(last and repository.find(last) and repository.holds(last, commit))
