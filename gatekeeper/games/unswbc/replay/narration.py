"""Events in words."""

from typing import assert_never

from gatekeeper.games.unswbc.maps.board import Ints
from gatekeeper.games.unswbc.replay.events import NOBODY, Kind, Replay, Result, Verb

_DIRECTIONS = ("north", "east", "south", "west")
_CAUSES = (
    "by hitting kelp",
    "by hitting itself",
    "by hitting another dragon's body",
    "head to head",
    "for want of a valid action",
)


def narrate(replay: Replay, at: int | None) -> str:
    """Describes the event at that place, which is not debug output. None stands for the result."""
    if at is None:
        return _result(replay.result)
    match Kind(replay.kinds[at]):
        case Kind.ROUND:
            return f"round {replay.round_at[at]} begins"
        case Kind.TURN:
            return f"dragon {_row(replay.turns, at)[0]} begins its turn"
        case Kind.COUNTDOWN:
            cell, rounds = _row(replay.countdowns, at)
            return f"the bed at {_tiles(replay, cell)} counts down from {rounds}"
        case Kind.PEARL:
            cell, appeared = _row(replay.pearls, at)
            return f"a pearl {'appears' if appeared else 'is eaten'} at {_tiles(replay, cell)}"
        case Kind.ACTION:
            return _action(replay, at)
        case Kind.STEP:
            dragon, facing, head, tail = _row(replay.steps, at)
            return (
                f"dragon {dragon} reaches {_tiles(replay, head)} facing {_DIRECTIONS[facing]}, "
                f"with its tail at {_tiles(replay, tail)}"
            )
        case Kind.SPLIT:
            parent, child, *_ = _row(replay.splits, at)
            kept, given = replay.parent_bodies.of(at), replay.child_bodies.of(at)
            return (
                f"dragon {parent} keeps {_body(replay, kept)} "
                f"and gives dragon {child} {_body(replay, given)}"
            )
        case Kind.DEATH:
            dragon, cause = _row(replay.deaths, at)
            return f"dragon {dragon} dies {_CAUSES[cause]}"
        case _:
            return _ping(replay, at)


def _row(table: tuple[Ints, ...], at: int) -> list[int]:
    row = table[0].searchsorted(at)
    return [int(column[row]) for column in table[1:]]


def _tiles(replay: Replay, *cells: int) -> str:
    return " to ".join(str(replay.board.grid.point(cell)) for cell in cells)


def _body(replay: Replay, cells: list[int]) -> str:
    return f"{len(cells)} segments from {_tiles(replay, cells[0], cells[-1])}"


def _action(replay: Replay, at: int) -> str:
    dragon, number, size = _row(replay.actions, at)
    match verb := Verb(number):
        case Verb.MOVE:
            directions = (_DIRECTIONS[direction] for direction in replay.directions.of(at))
            return f"dragon {dragon} moves {', '.join(directions)}"
        case Verb.SPLIT:
            return f"dragon {dragon} splits off {size} segments"
        case Verb.NOTHING:
            return f"dragon {dragon} gives no valid action"
        case Verb.UNRECORDED:
            return f"dragon {dragon} runs out of time"
        case _:
            assert_never(verb)


def _ping(replay: Replay, at: int) -> str:
    dragon, direction, value, origin, end, hit, _ = _row(replay.pings, at)
    return (
        f"dragon {dragon} sends sonar {value % 2**64} {_DIRECTIONS[direction]} from "
        f"{_tiles(replay, origin, end)}, reaching {'nobody' if hit == NOBODY else f'dragon {hit}'}"
    )


def _result(result: Result) -> str:
    outcome = f"team {result.winner} wins" if result.winner else "a draw"
    standings = "; ".join(
        f"{side} has {team.dragons} dragons, queen {team.queen}, "
        f"longest {team.longest}, total {team.total}"
        for side, team in result.standings.items()
    )
    ending = "by elimination" if result.by_elimination else "at the round limit"
    return f"the game ends {ending}: {outcome} ({standings})"
