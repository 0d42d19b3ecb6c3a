"""What the player shows: one game, or twins on one slider."""

from collections.abc import Sequence

from gatekeeper.games.play import Difference, Fault, Side
from gatekeeper.games.watching import Death, Picture, Tile, Unit
from gatekeeper.report.watching import Reel
from gatekeeper.values import Value


class Screen(Value):
    name: str
    address: str
    """The path below which its film, its moments and the contest's viewer are."""
    rounds: int
    stopped: bool
    winner: Side | None
    deaths: dict[Side, list[int]]
    """For each side, the rounds in which a unit dies."""
    faults: tuple[Fault, ...]
    sequel: Death | None
    """The death of the unit at which the twins part."""


class Parting(Difference):
    team: Side | None
    tile: Tile | None
    """Where the unit's head is."""


class Playback(Value):
    picture: Picture
    screens: tuple[Screen, ...]
    round: int
    unit: int | None
    """The player opens at this round, with this unit marked."""
    side: Side | None
    """Our side, if it is known."""
    parting: Parting | None
    words: dict[str, str]
    """What the game calls a `unit`, a `leader` and `food`."""


class Moment(Value):
    """What happens in one round. The round after the game's last shows its end."""

    round: int
    ended: bool
    word: str
    marked: Unit | None
    deaths: tuple[Death, ...]
    faults: tuple[Fault, ...]


def playback(
    reels: Sequence[tuple[str, str, Reel]],
    side: Side | None,
    round_: int | None,
    unit: int | None,
) -> Playback:
    """The playback of (name, address, reel) for each game. The last game is the one judged."""
    first, judged = reels[0][-1], reels[-1][-1]
    difference = first.recording.parting(judged.recording) if reels[1:] else None
    round_, unit = judged.opening(round_, unit, difference, side)
    parted = difference.unit if difference else None
    screens = [_screen(*each, parted) for each in reels]
    return Playback(
        picture=judged.recording.picture,
        screens=screens,
        round=min(round_, max(screen.rounds for screen in screens)),
        unit=unit,
        side=side,
        parting=_parting(judged, difference) if difference else None,
        words={
            "unit": judged.game.unit,
            "leader": judged.viewer.leader,
            "food": judged.viewer.food,
        },
    )


def _screen(name: str, address: str, reel: Reel, parted: int | None) -> Screen:
    recording = reel.recording
    deaths: dict[Side, set[int]] = {"A": set(), "B": set()}
    for death in recording.deaths:
        deaths[death.team].add(death.round)
    return Screen(
        name=name,
        address=address,
        rounds=recording.rounds,
        stopped=recording.stopped,
        winner=recording.winner,
        deaths={side: sorted(rounds) for side, rounds in deaths.items()},
        faults=reel.faults,
        sequel=next((death for death in recording.deaths if death.id == parted), None),
    )


def _parting(reel: Reel, difference: Difference) -> Parting:
    id, round_ = difference.unit, difference.round or 0
    unit = None if id is None else reel.recording.unit(id, round_)
    tile = unit.body[0] if unit and unit.body else None
    return Parting(**dict(difference), team=unit and unit.team, tile=tile)


def moment(reel: Reel, round_: int, unit: int | None) -> Moment:
    """What happens in a round. A game that is over stays at its end while its twin goes on."""
    round_ = min(round_, reel.recording.rounds)
    return Moment(
        round=round_,
        ended=round_ == reel.recording.rounds,
        word=reel.game.unit,
        marked=reel.unit(unit, round_),
        deaths=[it for it in reel.recording.deaths if it.round == round_],
        faults=[it for it in reel.faults if it.round == round_],
    )
