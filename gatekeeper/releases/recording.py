"""Making a release of a version that was merged."""

import time
from dataclasses import dataclass

from filelock import FileLock

from gatekeeper.arena.results import Row
from gatekeeper.change.plan import Bot, Plan, Switched
from gatekeeper.change.workspace import Workspace
from gatekeeper.check.history import Run
from gatekeeper.check.outcome import Report
from gatekeeper.games.bots import SwitchValue
from gatekeeper.games.jobs import Broken, Build, Built
from gatekeeper.gates.census import gate as census
from gatekeeper.policy.trial import TrialRule
from gatekeeper.releases.release import Release, add, releases_of

RECENT_RUNS = 500
"""How far back the check of a version is looked for."""


@dataclass(frozen=True)
class Version:
    bot: Bot
    artifact: str
    commit: str | None = None
    pull: int | None = None


def vouches(workspace: Workspace, run: Run) -> bool:
    """A check of a bot against itself passes without a game, and says nothing about it."""
    before, after = run.plan.baseline, run.plan.candidate
    if not run.report or run.report.partial or run.cancelled or run.plan.same_code:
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
    """None if it is the latest release's bot. A run's policy gives the rule, where there is one."""
    with FileLock(workspace.settings.home / "releases.lock"):
        known = releases_of(workspace.store, repository)
        if known and (
            known[-1].artifact == version.artifact or known[-1].bot.code == version.bot.code
        ):
            return None
        report = run and run.report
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
            run=run.id if run else None,
            verdict=report.verdict if report else None,
            tested=bool(run and tests(workspace, run, version)),
            switches=_switches(run) if run else {},
            predicted=_predicted(report) if report else (),
            plays_like=_doubtful_twin(run.plan, known) if run else None,
        )
        add(workspace.store, release)
    return release


def _doubtful_twin(plan: Plan, known: list[Release]) -> int | None:
    """A refactor of a bot that failed is still that bot."""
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
    """The registered ones, as committed."""
    plan, switched = run.plan, run.plan.switched
    if not isinstance(switched, Switched) or not isinstance(plan.candidate, Bot):
        return {}
    return plan.claim.switched("off" if plan.candidate.code == switched.off.code else "on")


def _predicted(report: Report) -> tuple[Row, ...]:
    tables = (gate.tables for gate in report.gates if gate.name == census.NAME and gate.tables)
    return next((found[0].rows for found in tables), ())
