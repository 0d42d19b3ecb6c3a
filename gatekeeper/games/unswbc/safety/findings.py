"""What a replay shows about one side: its children, its forfeits, and the queen checks."""

from collections.abc import Iterator

from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.safety import Findings, Moment
from gatekeeper.games.unswbc import replay as replays
from gatekeeper.games.unswbc.maps.board import Ints
from gatekeeper.games.unswbc.replay.events import MAX_ROUNDS, Cause, Replay, Standing

VERSION = "2"


def examine(contents: bytes, side: Side, marker: str | None) -> Findings:
    replay = replays.decode(contents)
    team = SIDES.index(side)

    def moments(at: Ints, dragons: Ints) -> list[Moment]:
        ours = replay.teams[dragons] == team
        return list(zip(replay.round_at[at[ours]].tolist(), dragons[ours].tolist(), strict=True))

    deaths = replay.deaths
    idle = deaths.cause == Cause.NO_VALID_ACTION
    marked: set[Moment] = set()
    for lines in replay.logs, replay.indicators:
        rows = lines.text.beginning_with(marker) if marker else slice(0)
        marked.update(moments(lines.at[rows], lines.dragon[rows]))
    return Findings(
        children=frozenset(replay.splits.child[replay.splits.team == team].tolist()),
        forfeits=frozenset(moments(deaths.at[idle], deaths.dragon[idle])),
        marked=frozenset(marked),
        discrepancies=tuple(queen_checks(replay)),
    )


def queen_checks(replay: Replay) -> Iterator[str]:
    """Where the engine's standings and winner differ from those that the events and rules give."""
    result, rebuilt = replay.result, replays.standings(replay)
    for side in SIDES:
        if rebuilt[side] != result.standings[side]:
            yield f"the events leave {side} with {rebuilt[side]}, not {result.standings[side]}"
    a, b = (_tie_breaks(rebuilt[side]) for side in SIDES)
    winner = None if a == b else "A" if a > b else "B"
    if winner != result.winner:
        yield f"by the rules the winner is {winner or 'nobody'}, not {result.winner or 'nobody'}"
    if replay.rounds_played < MAX_ROUNDS and all(team.dragons for team in rebuilt.values()):
        yield f"the game ends after {replay.rounds_played} rounds with both teams alive"


def _tie_breaks(standing: Standing) -> tuple[int, int, int]:
    """A team without dragons loses by these too."""
    return standing.queen, standing.longest, standing.total
