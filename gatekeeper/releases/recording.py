"""Which bot a name stands for, and making a release of it."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from gatekeeper.arena.building import build_all
from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.change.bots import main_bot, read_bot
from gatekeeper.change.git import SHORT, Repository
from gatekeeper.change.names import usable_bot
from gatekeeper.change.plan import Plan, Switched
from gatekeeper.change.terms import declared_policy
from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.check import history
from gatekeeper.check.history import Run
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, SwitchValue
from gatekeeper.games.jobs import Broken, Build, Built
from gatekeeper.gates.census.gate import Census
from gatekeeper.jobs.loop import Loop
from gatekeeper.policy.model import TrialRule
from gatekeeper.releases.release import Release, add, known_as, releases_of, repositories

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
            predicted=next((it.kpis for it in report.gates if it.name == Census.name), ())
            if report
            else (),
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


def record_here(
    workspace: Workspace, repository: str, loop: Loop, name: str, pull: int | None
) -> Release | None:
    """Its check is the latest one on this machine that tested it."""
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
    checks = (run for run in runs if vouches(workspace, run))
    run = next((run for run in checks if tests(workspace, run, version)), None)
    return record(workspace, repository, version, run, rule)


def repository_here(workspace: Workspace) -> str:
    """On a service's machine the setting names it. Elsewhere it is the one that we are in."""
    if named := workspace.settings.ladder_repository:
        return known_as(named, repositories(workspace.store)) or named
    with Checkout(workspace) as here:
        return here.identity


def pin_version(here: Checkout, name: str) -> tuple[Bot, str | None]:
    """A bot as `play` names it, or the gated bot at a ref. For a ref, its commit too."""
    commit = None
    with suppress(BadInput):
        commit = (
            None
            if Path(name, here.workspace.game.manifest).exists()
            else here.repository.find(name)
        )
    if not commit:
        if not Path(name).exists() and not {"@", "=", ":"} & set(name):
            raise BadInput(f"There is no release, folder, branch, tag or commit '{name}'.")
        return usable_bot(here, name), None
    return bot_at(here.workspace.pinner, here.repository, commit), commit


def is_released(repository: Repository, known: list[Release], commit: str) -> bool:
    """Whether the latest release that has a commit holds this one."""
    last = next((release.commit for release in known[::-1] if release.commit), None)
    return bool(last and repository.find(last) and repository.holds(last, commit))


def bot_at(pinner: Pinner, repository: Repository, commit: str) -> Bot:
    tree = repository.at(commit)
    try:
        return read_bot(pinner, tree, main_bot(pinner.game, tree, declared_policy(tree)))
    except BadBot as error:
        raise BadInput(f"The bot at {commit[:SHORT]} cannot be used: {error}") from error
