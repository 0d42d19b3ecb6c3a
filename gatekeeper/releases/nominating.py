"""Planning the run that a bot must pass to be released."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gatekeeper.arena.building import build
from gatekeeper.arena.pinned import Bot
from gatekeeper.change.bots import bot_or_broken, main_bot
from gatekeeper.change.git import SHORT
from gatekeeper.change.pinning import pin_release
from gatekeeper.change.plan import Plan, Request
from gatekeeper.change.terms import declared_policy, named_policy, policy_document
from gatekeeper.change.workspace import Checkout
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.loading import DEFAULT_PRESET, preset
from gatekeeper.releases.examination import for_release
from gatekeeper.releases.naming import find_version
from gatekeeper.releases.recording import Version
from gatekeeper.releases.release import Release
from gatekeeper.releases.trial import History

UNCOMMITTED = "The bot on disk is not the one at HEAD. Only what is committed is judged."


@dataclass(frozen=True)
class Nomination:
    plan: Plan
    version: Version | None
    """It is None for a bot that does not build, and the run then says why."""
    release: Release | None
    """The release whose name was given, if one was."""


def nominate(
    here: Checkout, repository: str, name: str, policy: str | None, served: Sequence[Release] = ()
) -> Steps[Nomination]:
    """Plans a release's run under the named policy, or else the working tree's. Raises BadInput.

    `served` are a service's releases. The bot is judged against one of them if that is the latest.
    """
    workspace, known = here.workspace, History.read(here.workspace.store, repository)
    origin = here.terms(policy).origin
    document = named_policy(policy) if policy else policy_document(here.top)
    strict = for_release(document or preset(DEFAULT_PRESET), workspace.game)
    terms = here.reader.pin(strict, f"{origin}, with every safety gate", here.top)
    found = find_version(here, name, known.releases)
    [artifact] = yield from build(workspace.game, [found.bot])
    before = found.release.number if found.release else math.inf
    last = last_shipped(known, found.bot, artifact, before)
    since = last.created_at if last else -math.inf
    until = found.release.created_at if found.release else math.inf
    later = (it for it in served[::-1] if since < it.created_at < until)
    last = next((it for it in later if _is_other(it, found.bot, artifact)), last)
    base = "none, as this is the first release"
    if last:
        base = f"{last.name}{' of the service' if last in served else ''}, {last.bot.spec}"
    request = Request(
        repository=repository,
        change="release",
        base=base,
        head=f"{name} at {found.commit[:SHORT]}" if found.commit else name,
        command="",
    )
    predecessor = last.bot if last else None
    plan = pin_release(workspace.pinner, terms, here.top, found.bot, predecessor, request)
    if name == "HEAD" and _is_edited(here, found.bot):
        plan = plan.model_copy(update={"warnings": (UNCOMMITTED,)})
    built = Version(found.bot, artifact, found.commit) if isinstance(artifact, str) else None
    return Nomination(plan, built, found.release)


def shipped(known: History) -> list[Release]:
    """The releases that a person chose, and that have not failed since. The oldest first.

    The service makes a release of every merge, and against the latest of those no drift would show.
    """
    sound = (it for it in known.releases if not it.rolled_back_to and it.verdict != "fail")
    return [it for it in sound if it.examined or not it.pull or known.ladder.submission_of(it)]


def last_shipped(
    known: History, bot: Bot, artifact: object = None, before: float = math.inf
) -> Release | None:
    """The latest shipped release of a different bot, among those numbered below `before`.

    If none of them was shipped, it is the latest of them.
    """
    preferred = (it for it in [*known.releases, *shipped(known)][::-1] if it.number < before)
    return next((it for it in preferred if _is_other(it, bot, artifact)), None)


def _is_other(release: Release, bot: Bot, artifact: object) -> bool:
    return release.bot.code != bot.code and release.artifact != artifact


def _is_edited(here: Checkout, bot: Bot) -> bool:
    tree, pinner = here.tree, here.workspace.pinner
    on_disk = bot_or_broken(pinner, tree, main_bot(pinner.game, tree, declared_policy(tree)))
    return not isinstance(on_disk, Bot) or on_disk.source != bot.source
