"""The distinct builds in a range of commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.arena.building import build
from gatekeeper.arena.pinned import Bot
from gatekeeper.change.git import SHORT
from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.model import Policy
from gatekeeper.releases.naming import bot_at
from gatekeeper.releases.release import Release, named
from gatekeeper.studies.results import Skipped

MAX_COMMITS = 2_000
MAX_VERSIONS = 200


@dataclass(frozen=True)
class Revision:
    """The first commit to hold a version of the bot."""

    commit: str
    title: str
    bot: Bot | Broken


@dataclass(frozen=True)
class DistinctBuild:
    commit: str
    title: str
    bot: Bot
    artifact: str
    after_skipped: int = 0
    """How many versions just before it do not build. They may have caused what it seems to change.
    """


def is_range(typed: str) -> bool:
    """Whether it is OLD..NEW, and not a folder such as `../bot` or a merge such as `bot@A..B`."""
    return ".." in typed and "@" not in typed.partition("..")[0][1:] and not Path(typed).exists()


def revisions(
    here: Checkout, typed: str, releases: list[Release], policy: Policy
) -> list[Revision]:
    """The versions from OLD to NEW, both included, along first parents. Raises BadInput."""
    repository, (first, dots, last) = here.repository, typed.partition("..")
    if not (first and dots) or last.startswith("."):
        raise BadInput(f"'{typed}' is not a range. Write OLD..NEW, such as v1..main or HEAD~20..")

    def commit(name: str) -> str:
        release = None if name.isdecimal() else named(releases, name)
        if release and not release.commit:
            raise BadInput(f"The release {release.name} was made from a folder, not a commit.")
        return repository.commit(release.commit if release and release.commit else name)

    old, new = commit(first), commit(last or "HEAD")
    if not repository.holds(new, old):
        raise BadInput(f"{last or 'HEAD'} does not descend from {first}. Name the older one first.")
    commits = repository.first_parents(f"{old}^!") | repository.first_parents(f"{old}..{new}")
    if len(commits) > MAX_COMMITS:
        raise BadInput(f"That is {len(commits):,} commits, over the limit of {MAX_COMMITS:,}.")
    found: list[Revision] = []
    for name, title in commits.items():
        bot: Bot | Broken
        try:
            bot = bot_at(here.workspace.pinner, repository, name, policy)
        except BadInput as error:
            bot = Broken(problem=str(error))
        before = found[-1].bot if found else None
        if not (isinstance(bot, Bot) and isinstance(before, Bot) and bot.code == before.code):
            found.append(Revision(name, title, bot))
        if len(found) > MAX_VERSIONS:
            raise BadInput(
                f"The range holds over {MAX_VERSIONS} versions of the bot. "
                f"Take a part of it, such as {first}..{found[-2].commit[:SHORT]}."
            )
    return found


def distinct_builds(
    game: Game, found: Sequence[Revision]
) -> Steps[tuple[list[DistinctBuild], list[Skipped]]]:
    """The builds of those versions, and the versions that do not build.

    A build that comes back after another is listed again, since that is a step too.
    """
    builds: list[DistinctBuild] = []
    skipped: list[Skipped] = []
    gap = 0
    for it, artifact in zip(found, (yield from build(game, [it.bot for it in found])), strict=True):
        if isinstance(artifact, Broken):
            skipped.append(Skipped(commit=it.commit, title=it.title, problem=artifact.problem))
            gap += 1
            continue
        assert isinstance(it.bot, Bot)
        if not builds or builds[-1].artifact != artifact:
            builds.append(DistinctBuild(it.commit, it.title, it.bot, artifact, gap))
        gap = 0
    return builds, skipped
