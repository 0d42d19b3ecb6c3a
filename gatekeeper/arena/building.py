"""Builds as steps, and what is said when one fails."""

import posixpath
from collections.abc import Sequence

from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.results import Detail, GateResult, Verdict
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken, Build, Built
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import Need, Position, Steps

BUILD = "build"


def build(
    game: Game, bots: Sequence[Bot | Broken], later: Sequence[Bot] = ()
) -> Steps[list[str | Broken]]:
    """Each bot's artifact, or why it has none."""

    def job(bot: Bot) -> Build:
        return Build(toolchain=game.toolchain_version(), source=bot.source)

    jobs = {bot.source: job(bot) for bot in bots if isinstance(bot, Bot)}
    records = yield Need([*jobs.values()], Position(BUILD, 0, len(jobs)), [*map(job, later)])
    built = {
        source: record.artifact if isinstance(record, Built) else record
        for source, record in zip(jobs, records, strict=True)
    }
    return [built[bot.source] if isinstance(bot, Bot) else bot for bot in bots]


def broken_result(
    gate: str, verdict: Verdict, lead: str, broken: Broken, folder: str | None
) -> GateResult:
    """With a folder, the diagnostics become annotations on the change's files in it."""
    annotations = tuple(
        found.model_copy(update={"file": posixpath.normpath(posixpath.join(folder, found.file))})
        for found in broken.diagnostics
        if folder
    )
    return GateResult(
        name=gate,
        verdict=verdict,
        summary=f"{lead}: {broken.problem}",
        details=(Detail(title="The errors", text=broken.log),) if broken.log else (),
        annotations=annotations,
    )


def build_all(game: Game, bots: Sequence[Bot]) -> Steps[list[str]]:
    artifacts = yield from build(game, bots)
    for bot, artifact in zip(bots, artifacts, strict=True):
        if isinstance(artifact, Broken):
            raise BadInput(f"{bot.spec} does not build: {artifact.problem}\n{artifact.log}".strip())
    return list(map(str, artifacts))
