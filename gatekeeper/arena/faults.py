"""Watching a stage's games for faults, and playing the twins that tell a new one from an old."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.ratchet import Seen, Tally, cause_of
from gatekeeper.arena.results import GateResult
from gatekeeper.games.jobs import Audit, GameRecord, Match, Seat, Seating
from gatekeeper.games.play import SIDES, Fault, FaultKind, Side, other
from gatekeeper.jobs.steps import Need, Position, Steps
from gatekeeper.wording import counted

NEW_AFTER = 5
"""A fault is new once the candidate has made it in this many games, and the baseline in none."""
LEAST_SEARCH, MOST_TWINS = 30, 200
"""At least LEAST_SEARCH twins are searched for a fault of the baseline's, unless the fault proves
new first. At most MOST_TWINS are added to a search, or to settle a doubt.
"""
AHEAD = 4


class CandidateFaulted(Exception):
    """The candidate made a fault, which fails whichever gate was playing."""

    def __init__(self, arena: Arena, seen: Seen, fault: Fault, remark: str = ""):
        self.fault = fault
        where = f"on {arena.names[seen.match.map]} in round {fault.round}"
        self.what = f"{fault.kind.replace('_', ' ')} {where}{remark}"
        self.summary = f"candidate fault: {self.what}"
        told = f"{fault.kind}: {fault.detail}"
        self.detail = arena.turn_detail("The fault", told, seen.match, seen.game, fault)

    def result(self, gate: str) -> GateResult:
        return GateResult(name=gate, verdict="fail", summary=self.summary, details=(self.detail,))


class Watch:
    """Watches one stage's games. Its steps raise CandidateFaulted.

    A candidate that makes no fault costs no extra game.
    """

    def __init__(self, arena: Arena, schedule: Sequence[Match]):
        self._arena = arena
        self._schedule = schedule
        self._played: dict[str, list[Match]] = {}
        self._compared = Counter[str]()
        """How many of each candidate's games have been compared with the baseline's."""
        self._faulty_games: Counter[tuple[str, FaultKind]] = Counter()
        self._second_tries = Counter[bool]()
        """The games that were played again after a timeout, by whether a candidate was in them."""

    def notes(self) -> list[str]:
        notes = [
            f"{whose}: {kind} in {counted(games, 'game')}."
            for (whose, kind), games in self._faulty_games.items()
        ]
        if again := self._second_tries:
            ours = f", {again[True]} of them with the candidate" * bool(self._arena.candidates)
            games = counted(again.total(), "game")
            notes.append(f"A timeout led to a second try in {games}{ours}.")
        return notes

    def see(self, games: Iterable[tuple[Match, GameRecord]], at: Position) -> Steps[None]:
        arena, faulted = self._arena, set()
        for match, game in games:
            self._note(match, game)
            self._see_other_seats(match, game)
            for side in SIDES:
                artifact = match.artifact(side)
                if artifact == arena.baseline:
                    yield from self._seen(match, game, side, at)
                elif artifact in arena.candidates:
                    self._played.setdefault(artifact, []).append(match)
                    if (yield from self._own(match, game, side, at)).faults:
                        faulted.add(artifact)
        for artifact in self._played:
            if artifact in faulted or arena.ratchet.records[artifact].made:
                yield from self._hold(artifact, at)

    def settle(self, at: Position) -> Steps[None]:
        """Before a pass, play on while a candidate may be making more of an old fault."""
        for artifact, played in self._played.items():
            yield from self._settle(artifact, played, at)

    def _see_other_seats(self, match: Match, game: GameRecord) -> None:
        """The baseline also fills seats of neither side, and so does a new bot, which has none."""
        arena, players = self._arena, match.players
        for seat, place in enumerate(game.places):
            held = (it for it in place.faults if not place.side and it.kind not in arena.tolerated)
            faults = [Fault(side="A", unit=0, **dict(it)) for it in held]
            if players[seat] == arena.baseline:
                arena.ratchet.old_causes.update(map(cause_of, faults))
            elif faults and arena.baseline is None and players[seat] in arena.candidates:
                seats = seat, match.seat("B")
                others = [bot for at, bot in enumerate(players) if at not in seats]
                moved = {"a": players[seat], "seating": Seating(seats=seats, others=others)}
                seen = Seen(match.model_copy(update=moved), "A", game, faults)
                raise CandidateFaulted(arena, seen, faults[0])

    def _settle(self, artifact: str, played: Sequence[Match], at: Position) -> Steps[None]:
        if not (record := self._arena.ratchet.records[artifact]).made:
            return
        yield from self._compare_while(
            lambda: not record.worse and any(it.in_doubt for it in record.made),
            artifact,
            _reseeded([*dict.fromkeys(played)], MOST_TWINS),
            at,
        )
        yield from self._hold(artifact, at)

    def _hold(self, artifact: str, at: Position) -> Steps[None]:
        """Compare the candidate's faults with the baseline's, and raise if one is new or worse."""
        arena, ratchet = self._arena, self._arena.ratchet
        record, played = ratchet.records[artifact], self._played[artifact]
        yield from self._compare_while(
            lambda: True, artifact, played[self._compared[artifact] :], at
        )
        self._compared[artifact] = len(played)
        if ratchet.new(artifact):
            own = [it for it in self._schedule if artifact in (it.a, it.b)][:MOST_TWINS]
            yield from self._compare_while(
                lambda: 0 < max([0, *(len(it.ours) for it in ratchet.new(artifact))]) < NEW_AFTER,
                artifact,
                [*own, *_reseeded(own, LEAST_SEARCH - len(own))],
                at,
            )
        for tally in ratchet.new(artifact):
            raise _faulted(arena, tally)
        if worse := record.worse:
            remark = f". It is an old fault, but the candidate makes it in {record.counts(worse)}"
            raise _faulted(arena, worse, remark)

    def _compare_while(
        self, wanted: Callable[[], bool], artifact: str, matches: Sequence[Match], at: Position
    ) -> Steps[None]:
        arena, record = self._arena, self._arena.ratchet.records[artifact]
        fresh = [it for it in dict.fromkeys(matches) if it not in record.compared]
        pairs = [(arena.job(it), arena.job(self._twin(it, artifact))) for it in fresh]
        for index, (match, pair) in enumerate(zip(fresh, pairs, strict=True)):
            if not wanted():
                return
            later = [job for it in pairs[index + 1 : index + AHEAD] for job in it]
            game, twin = yield from arena.playing(Need(pair, at, later))
            for side in (it for it in SIDES if match.artifact(it) == artifact):
                ours = yield from self._own(match, game, side, at)
                theirs = yield from self._seen(pair[1].match, twin, side, at)
                record.add((match.map, match.seed, match.artifact(other(side))), ours, theirs)

    def _own(self, match: Match, game: GameRecord, side: Side, at: Position) -> Steps[Seen]:
        """Read a candidate's faults, and raise at once for one that no baseline can excuse."""
        arena, seen = self._arena, (yield from self._seen(match, game, side, at))
        for fault in seen.faults:
            if arena.baseline is None:
                raise CandidateFaulted(arena, seen, fault)
            if fault.kind in arena.absolute:
                job = arena.job(self._twin(match, match.artifact(side)))
                [twin] = yield from arena.playing(Need([job], at))
                old = any((it.side, it.kind) == (side, fault.kind) for it in twin.faults)
                raise CandidateFaulted(arena, seen, fault, ", which the baseline has too" * old)
        return seen

    def _seen(self, match: Match, game: GameRecord, side: Side, at: Position) -> Steps[Seen]:
        arena = self._arena
        faults = [it for it in game.faults if it.side == side and it.kind not in arena.tolerated]
        excuse = arena.excuse
        if excuse and (excusable := [it for it in faults if it.kind == excuse.kind]):
            # A record keeps only a game's first faults, and an unmarked one may come later.
            seats = (Seat.of(game, side),)
            job = Audit(version=excuse.version, seats=seats, marker=excuse.marker, over=None)
            [audited] = yield Need([job], at)
            kept = {(it.round, it.unit): it for it in excusable}
            faults = [it for it in faults if it.kind != excuse.kind] + [
                kept.get((when, unit), excusable[-1]).model_copy(
                    update={"round": when, "unit": unit}
                )
                for when, unit in audited.unexcused
            ]
        if match.artifact(side) == arena.baseline:
            arena.ratchet.old_causes.update(map(cause_of, faults))
        return Seen(match, side, game, sorted(faults, key=lambda fault: fault.round))

    def _twin(self, match: Match, artifact: str) -> Match:
        sides = (side.lower() for side in SIDES if match.artifact(side) == artifact)
        return match.model_copy(update=dict.fromkeys(sides, self._arena.baseline))

    def _note(self, match: Match, game: GameRecord) -> None:
        arena = self._arena
        if game.second_try:
            self._second_tries[not arena.candidates.isdisjoint(match.players)] += 1
        made = [(match.artifact(it.side), it.kind) for it in game.faults]
        for bot, place in zip(match.players, game.places, strict=False):
            made += [(bot, it.kind) for it in place.faults]
        for bot, kind in dict.fromkeys(made):
            if bot not in arena.candidates:
                whose = "the baseline" if bot == arena.baseline else arena.names[bot]
                self._faulty_games[f"Faults of {whose}", kind] += 1
            elif kind in arena.tolerated:
                self._faulty_games["Faults of the candidate, which the policy tolerates", kind] += 1


def _faulted(arena: Arena, tally: Tally, remark: str = "") -> CandidateFaulted:
    assert tally.example
    return CandidateFaulted(arena, *tally.example, remark)


def _reseeded(matches: Sequence[Match], size: int) -> list[Match]:
    again = (it.model_copy(update={"seed": it.seed + lap}) for lap in count(1) for it in matches)
    return [*islice(again, max(size, 0))]
