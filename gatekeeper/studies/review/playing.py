"""A review of games that are played for it, so that it needs no earlier run."""

from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.schedules import BASELINE, fixed_seeds, lay_out, seeded
from gatekeeper.change.workspace import Checkout
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import SIDES
from gatekeeper.jobs.steps import Steps
from gatekeeper.studies.experiments import Experiment
from gatekeeper.studies.results import Result
from gatekeeper.studies.review.outings import Seat
from gatekeeper.studies.review.reviewing import reviewing
from gatekeeper.studies.review.sources import Source
from gatekeeper.studies.subject import Subject, pin_subject
from gatekeeper.wording import counted

STAGE = "play"
ALONE = "The policy names no opponents, so the bot played only itself."


def playing(here: Checkout, games: int, bot: str | None, policy: str | None) -> Experiment:
    subject = pin_subject(here, policy, bot, SCORE)

    def steps() -> Steps[Result]:
        source = yield from _play(subject, games)
        return (yield from reviewing(here, source, policy).steps)

    cost = f"Policy: {subject.terms.origin}.\nUp to {counted(games, 'game')}."
    return Experiment(subject.repository, subject.bot.spec, cost, steps(), bot=subject.bot.spec)


def _play(subject: Subject, games: int) -> Steps[Source]:
    """Plays each game on its own seed. Against itself, a bot plays both sides of a seed alike."""
    lab = yield from subject.lab()
    blocks = seeded(lay_out(subject.terms, (), games), lab.arena.opponents, fixed_seeds)
    sides = [SIDES[block.seed % 2] for block in blocks]
    matches = [block.match(lab.baseline, side) for block, side in zip(blocks, sides, strict=True)]
    queue, seats = GameQueue(lab.arena, STAGE, matches), []
    for block, side in zip(blocks, sides, strict=True):
        [game], slot = (yield from queue.take(1)), block.slot
        fault = min((it.round for it in game.faults if it.side == side), default=None)
        rival = "itself" if slot.opponent == BASELINE else slot.opponent
        seats.append(
            Seat(
                game=f"{slot.map.name}, seed {block.seed}, against {rival}",
                replay=game.replay,
                side=side,
                seat=block.seat(side) if block.seating else None,
                # Copies of one game add no certainty.
                cluster=f"{slot.map.text} {game.course}",
                faulted=fault is not None,
                fault_round=fault,
            )
        )
    return Source(subject.bot.spec, seats, notes=[] if subject.terms.opponents else [ALONE])
