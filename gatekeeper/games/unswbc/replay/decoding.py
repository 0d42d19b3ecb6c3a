"""Decoding a replay into its tables, with every id, cell and enum checked."""

from collections.abc import Collection

import numpy as np

from gatekeeper.errors import BadInput
from gatekeeper.games.play import SIDES
from gatekeeper.games.unswbc.maps.board import Board, Ints
from gatekeeper.games.unswbc.maps.parsing import parse
from gatekeeper.games.unswbc.replay import container, events
from gatekeeper.games.unswbc.replay.columns import Structs
from gatekeeper.games.unswbc.replay.container import require
from gatekeeper.games.unswbc.replay.events import NOBODY, Kind, Replay, Verb

FORMAT_VERSION = 2


def decode(contents: bytes, skipping: Collection[Kind] = ()) -> Replay:
    """Decodes the whole replay of a finished game, and raises BadInput for anything else.

    The tables of the kinds in `skipping` are left empty.
    """
    message = container.unpack(contents)
    try:
        root = Structs.root("Replay", message)
        text = root.texts("map")[0]
    except BadInput:
        text = ""
    if not text:
        raise BadInput(container.FOREIGN)
    version = root.number("formatVersion").item()
    if version > FORMAT_VERSION:
        raise BadInput(
            f"The replay has format {version}, which is newer than format {FORMAT_VERSION}, "
            "the last that this Gatekeeper reads. Upgrade Gatekeeper."
        )
    try:
        board = parse(text)
    except BadInput as error:
        raise BadInput(f"The replay's map cannot be used: {error}.") from None
    decoder = _Decoder(root.structs("events")[0], board, skipping)
    return decoder.replay(_result(root.struct("result")))


def _result(result: Structs) -> events.Result:
    if not result.number("terminated")[0]:
        raise BadInput("The replay stops before its game ends. Use that of a finished game.")
    winner = _below(result.number("winner"), len(SIDES), "team")[0]
    teams = result.struct("teamA"), result.struct("teamB")
    return events.Result(
        winner=SIDES[winner] if result.which()[0] else None,
        by_elimination=not _below(result.number("endReason"), 2, "ending")[0],
        standings={
            side: events.Standing(
                dragons=team.number("dragonCount").item(),
                queen=team.number("queenLength").item(),
                longest=team.number("longestDragon").item(),
                total=team.number("totalLength").item(),
            )
            for side, team in zip(SIDES, teams, strict=True)
        },
    )


def _below(values: Ints, limit: int, what: str) -> Ints:
    # Seen without their signs, negative numbers are too large as well.
    require(values.view(np.uint64) < limit, f"it names an unknown {what}")
    return values


class _Decoder:
    def __init__(self, everything: Structs, board: Board, skipping: Collection[Kind]):
        self.everything = everything
        self.board = board
        self.skipping = skipping
        self.kinds = _below(everything.which(), len(Kind), "kind of event")
        self.dragons = len(board.dragons) + int(np.count_nonzero(self.kinds == Kind.SPLIT))

    def replay(self, result: events.Result) -> Replay:
        rounds, turns = self.rounds(), self.turns()
        require(len(turns.at) > 0 and turns.at[0] > rounds.at[0], "no turn opens its first round")
        splits, parent_bodies, child_bodies = self.splits()
        actions, directions = self.actions()
        return Replay(
            board=self.board,
            result=result,
            kinds=self.kinds,
            teams=np.concatenate([[dragon.team for dragon in self.board.dragons], splits.team]),
            rounds=rounds,
            turns=turns,
            countdowns=self.countdowns(),
            pearls=self.pearls(),
            actions=actions,
            directions=directions,
            steps=self.steps(),
            splits=splits,
            parent_bodies=parent_bodies,
            child_bodies=child_bodies,
            deaths=self.deaths(),
            pings=self.pings(),
            logs=self.remarks(Kind.LOG),
            indicators=self.remarks(Kind.INDICATOR),
            complaints=self.remarks(Kind.COMPLAINT),
        )

    def select(self, kind: Kind) -> tuple[Ints, Structs]:
        at = np.flatnonzero([] if kind in self.skipping else self.kinds == kind)
        return at, self.everything[at].member(kind)

    def dragon(self, structs: Structs, field: str = "id") -> Ints:
        return _below(structs.number(field), self.dragons, "dragon")

    def cells(self, points: Structs) -> Ints:
        grid = self.board.grid
        x = _below(points.number("x"), grid.width, "tile")
        return _below(points.number("y"), grid.height, "tile") * grid.width + x

    def rounds(self) -> events.Rounds:
        at, starts = self.select(Kind.ROUND)
        require(0 < len(at) <= events.MAX_ROUNDS, f"it has {len(at)} rounds")
        require(starts.number("round") == np.arange(len(at)), "its rounds are out of order")
        return events.Rounds(at)

    def turns(self) -> events.Turns:
        at, turns = self.select(Kind.TURN)
        return events.Turns(at, self.dragon(turns))

    def countdowns(self) -> events.Countdowns:
        at, timers = self.select(Kind.COUNTDOWN)
        return events.Countdowns(at, self.cells(timers.struct("tile")), timers.number("countdown"))

    def pearls(self) -> events.Pearls:
        at, changes = self.select(Kind.PEARL)
        return events.Pearls(at, self.cells(changes.struct("tile")), changes.number("hasPearl"))

    def actions(self) -> tuple[events.Actions, events.Items]:
        at, requests = self.select(Kind.ACTION)
        action = requests.struct("action")
        verb = _below(action.which(), max(Verb) + 1, "action")
        verb[~requests.has("action")] = Verb.UNRECORDED
        moves = verb == Verb.MOVE
        size = action.number("split") * (verb == Verb.SPLIT)
        directions, size[moves] = action[moves].enums("move")
        return (
            events.Actions(at, self.dragon(requests), verb, size),
            events.Items(np.repeat(at[moves], size[moves]), _direction(directions)),
        )

    def steps(self) -> events.Steps:
        at, steps = self.select(Kind.STEP)
        head, tail = self.cells(steps.struct("head")), self.cells(steps.struct("tail"))
        return events.Steps(at, self.dragon(steps), _direction(steps.number("facing")), head, tail)

    def splits(self) -> tuple[events.Splits, events.Items, events.Items]:
        at, splits = self.select(Kind.SPLIT)
        parent, child = self.dragon(splits, "parentId"), splits.number("childId")
        require(child == np.arange(len(self.board.dragons), self.dragons), "its ids skip")
        team = _below(splits.number("team"), len(SIDES), "team")
        facing = _direction(splits.number("childFacing"))
        parent_body, parent_length = splits.structs("parentBody")
        child_body, child_length = splits.structs("childBody")
        require((parent_length > 0) & (child_length > 0), "a split leaves no body")
        return (
            events.Splits(at, parent, child, team, facing, parent_length, child_length),
            events.Items(np.repeat(at, parent_length), self.cells(parent_body)),
            events.Items(np.repeat(at, child_length), self.cells(child_body)),
        )

    def deaths(self) -> events.Deaths:
        at, deaths = self.select(Kind.DEATH)
        cause = _below(deaths.number("reason"), len(events.Cause), "cause of death")
        return events.Deaths(at, self.dragon(deaths), cause)

    def pings(self) -> events.Pings:
        at, pings = self.select(Kind.PING)
        wide = pings.number("value64")
        return events.Pings(
            at=at,
            dragon=self.dragon(pings, "senderId"),
            direction=_direction(pings.number("direction")),
            # Older formats have only the 32-bit value.
            value=np.where(wide, wide, pings.number("value")),
            origin=self.cells(pings.struct("origin")),
            end=self.cells(pings.struct("end")),
            hit=np.where(pings.which(), pings.number("hitId"), NOBODY),
            echo=pings.number("hitKind"),
        )

    def remarks(self, kind: Kind) -> events.Remarks:
        at, remarks = self.select(kind)
        return events.Remarks(at, self.dragon(remarks), remarks.texts("text"))


def _direction(values: Ints) -> Ints:
    return _below(values, 4, "direction")
