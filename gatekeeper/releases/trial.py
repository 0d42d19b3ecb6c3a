"""A release's trial: a pure function of its frozen rule and the stored battles.

Its tables describe, and decide nothing. Their errors take the battle as the unit.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from statistics import fmean
from typing import Literal, Self

import numpy as np

from gatekeeper.arena.results import Example, Row
from gatekeeper.policy.model import MIN_REFERENCE
from gatekeeper.releases.battles import (
    Battle,
    Ladder,
    LadderGame,
    Submission,
    battles_of,
    ladder_of,
)
from gatekeeper.releases.release import Release, releases_of
from gatekeeper.stats.shares import clustered_ratio
from gatekeeper.stats.trial import Performance, Record, evidence, performance, visible_drop
from gatekeeper.store.store import Store
from gatekeeper.values import Value
from gatekeeper.wording import counted

State = Literal["too few games", "running", "ended early", "no drop detected", "clearly below"]
SHOWN_LOGS = 3
SHOWN_LOSSES = 3
LOG_LENGTH = 200
Battles = Sequence[Battle]
NOTHING = 0.0, 0.0


class KpiComparison(Value):
    ladder: Row
    census: Row | None


class Arm(Value):
    release: Release
    submission: Submission | None
    battles: int
    wins: int
    draws: int
    losses: int
    performance: Performance | None


class Trial(Value):
    state: State
    reason: str
    candidate: Arm
    predecessor: Arm | None
    active: bool
    superseded: bool
    """A later release has taken its place, so it will get no more battles."""
    evidence: tuple[float, ...]
    """The evidence after each battle. The release is clearly below once it reaches 1 / alpha."""
    visible_drop: float | None
    """The drop in Elo that the battles so far would have caught four times in five."""
    visible_drop_at_end: float | None
    shared_opponents: int
    aps: Row | None
    maps: tuple[Row, ...]
    kpis: tuple[KpiComparison, ...]
    alerts: tuple[str, ...]
    """What someone should look at now, whatever the state."""
    notes: tuple[str, ...]
    examples: tuple[Example, ...]
    """Its games with a crash or timeout, and then its latest losses."""

    @property
    def concluded(self) -> bool:
        return self.state in ("no drop detected", "clearly below")

    @property
    def over(self) -> bool:
        """There is nothing to wait for: no more battles will come, or none could decide it."""
        undone = self.candidate.release.rolled_back_to is not None
        # The predecessor's battles count only up to the release's first.
        begun = self.candidate.battles or not self.predecessor
        undecidable = self.state == "too few games" and bool(begun)
        return self.concluded or undecidable or self.superseded or (undone and not self.active)

    @property
    def wants_rollback(self) -> bool:
        playing = self.active if self.candidate.submission else not self.superseded
        undone = self.candidate.release.rolled_back_to is not None
        return self.state == "clearly below" and playing and not undone


@dataclass(frozen=True)
class History:
    """All that is stored of one repository's releases."""

    releases: list[Release]
    battles: list[Battle]
    ladder: Ladder

    @classmethod
    def read(cls, store: Store, repository: str) -> Self:
        place = store, repository
        return cls(releases_of(*place), battles_of(*place), ladder_of(*place))

    @cached_property
    def credits(self) -> dict[int, int | None]:
        """The release of each battle."""
        return {battle.id: self.ladder.credit(battle, self.releases) for battle in self.battles}

    @cached_property
    def settled(self) -> list[Battle]:
        """The ranked battles that count, which are those before the first that is still open.

        Later ones wait, since a battle's length says something about its result.
        """
        ranked = (battle for battle in self.battles if battle.ranked and battle.state != "void")
        closed = takewhile(lambda battle: battle.state == "closed", ranked)
        return [battle for battle in closed if battle.scores and battle.opponent_rating is not None]

    @property
    def active(self) -> Release | None:
        return self.ladder.release_of(self.ladder.active, self.releases)

    def of(self, release: Release, battles: Sequence[Battle]) -> list[Battle]:
        return [battle for battle in battles if self.credits[battle.id] == release.number]

    def rating(self, release: Release) -> Performance | None:
        battles = self.of(release, self.settled)
        return performance(_record(battles)) if len(battles) >= MIN_REFERENCE else None

    def predecessor(self, release: Release) -> tuple[Release | None, list[Battle]]:
        """The earlier release that played last before this one began, and its battles till then."""
        earlier = {r.number: r for r in self.releases if r.number < release.number}
        earlier = {number: r for number, r in earlier.items() if r.rolled_back_to is None}
        before = list(takewhile(lambda b: self.credits[b.id] != release.number, self.settled))
        players = [number for b in before if (number := self.credits[b.id]) and number in earlier]
        if not earlier:
            return None, []
        found = earlier[players[-1] if players else max(earlier)]
        return found, self.of(found, before)[-release.rule.reference :]

    def trial(self, release: Release) -> Trial:
        rule, own = release.rule, self.of(release, self.settled)[: release.rule.battles]
        previous, reference = self.predecessor(release)
        before = self._arm(previous, reference) if previous else None
        rated = before.performance if before and len(reference) >= MIN_REFERENCE else None
        wealth = evidence(_record(own), rated.bar, rule.alpha).tolist() if rated else []
        seen, at_end = (
            visible_drop(_record(reference), rated, battles, rule.alpha) if rated else None
            for battles in (len(own), rule.battles)
        )
        candidate = self._arm(release, own)
        state, reason = (
            _state(release, previous, wealth, seen)
            if previous and rated
            else _unrated(release, before)
        )
        superseded, active = self._superseded(release), self.active == release
        if state == "running" and (superseded or (release.rolled_back_to and not active)):
            fate = "rolled back" if release.rolled_back_to else "replaced"
            state = "ended early"
            reason = f"{release.name} was {fate} after {len(own)} of {rule.battles} battles"
        shared, aps = _shared_aps(reference, own)
        return Trial(
            state=state,
            reason=reason,
            candidate=candidate,
            predecessor=before,
            active=active,
            superseded=superseded,
            evidence=tuple(wealth),
            visible_drop=seen,
            visible_drop_at_end=at_end,
            shared_opponents=shared,
            aps=aps,
            maps=_by_map(reference, own),
            kpis=_kpis(reference, own, release),
            alerts=tuple(self._alerts(release)),
            notes=(*self._notes(release), *_failures(release, reference, own).values()),
            examples=self._examples(release),
        )

    def _arm(self, release: Release, battles: list[Battle]) -> Arm:
        scores = [score for battle in battles for score in battle.scores]
        return Arm(
            release=release,
            submission=self.ladder.submission_of(release),
            battles=len(battles),
            wins=scores.count(1),
            draws=scores.count(0.5),
            losses=scores.count(0),
            performance=performance(_record(battles)),
        )

    def _superseded(self, release: Release) -> bool:
        if self.ladder.polled_at and self.active:
            return self.active.number > release.number
        return any(it.number > release.number and not it.rolled_back_to for it in self.releases)

    def _examples(self, release: Release) -> tuple[Example, ...]:
        crashed: list[Example] = []
        lost: list[Example] = []
        for battle in self.of(release, self.battles):
            for game in battle.games:
                if game.replay and game.side and (game.log or game.score == 0):
                    what = "a crash or timeout" if game.log else "lost"
                    name = f"game {game.id} on {game.map}, against {battle.opponent}: {what}"
                    example = Example(game=name, side=game.side, round=None, replay=game.replay)
                    (crashed if game.log else lost).append(example)
        return (*crashed[:SHOWN_LOGS], *lost[: -SHOWN_LOSSES - 1 : -1])

    def _alerts(self, release: Release) -> Iterator[str]:
        games = (game for battle in self.of(release, self.battles) for game in battle.games)
        logged = [game for game in games if game.log]
        for game in logged[:SHOWN_LOGS]:
            log = " ".join(game.log.split())[:LOG_LENGTH]
            yield f"A crash or timeout on the server, in game {game.id} on {game.map}: {log}"
        if more := len(logged[SHOWN_LOGS:]):
            yield f"The server logged a crash or timeout in {counted(more, 'more game')}."
        yield from self._notices(release, "switch")

    def _notes(self, release: Release) -> Iterator[str]:
        yield from self._notices(release, "gap")
        mine = self.of(release, self.battles)
        unknown = (b for b in self.battles if not b.submission and not b.release)
        maybe = [*mine, *(b for b in unknown if (b.tried_at or 0) >= release.created_at)]
        waiting = sum(battle.ranked and battle.state == "open" for battle in self.battles)
        left_out = {
            "unranked": sum(not battle.ranked for battle in mine),
            "never finished or not readable": sum(b.ranked and b.state == "void" for b in maybe),
            "against no rating": sum(b.ranked and b.opponent_rating is None for b in mine),
        }
        if counts := [f"{count:,} {why}" for why, count in left_out.items() if count]:
            yield f"Battles left out: {', '.join(counts)}."
        if waiting and not self._superseded(release):
            yield f"Still being played or fetched: {counted(waiting, 'battle')}."
        if self.ladder.polled_at and not self.ladder.submission_of(release):
            yield f"No submission has its files. Send them: gatekeeper trial upload {release.name}"

    def _notices(self, release: Release, kind: str) -> list[str]:
        return [
            n.text for n in self.ladder.notices if (n.release, n.kind) == (release.number, kind)
        ]


def _record(battles: Sequence[Battle]) -> Record:
    opponents = np.array([battle.opponent_rating for battle in battles], dtype=float)
    return Record(opponents, np.array([fmean(battle.scores) for battle in battles]))


def _unrated(release: Release, before: Arm | None) -> tuple[State, str]:
    if not before:
        return "too few games", f"{release.name} has no predecessor to be compared with"
    name = before.release.name
    if before.battles >= MIN_REFERENCE:
        return "too few games", f"{name} won or lost every game, so it has no rating"
    played = counted(before.battles, "ranked battle")
    return "too few games", f"{name} has {played} before {release.name}, and needs {MIN_REFERENCE}"


def _state(
    release: Release, predecessor: Release, wealth: list[float], visible: float | None
) -> tuple[State, str]:
    rule, name, previous = release.rule, release.name, predecessor.name
    if not wealth:
        return "too few games", f"{name} has no ranked battle yet"
    if wealth[-1] >= 1 / rule.alpha:
        return "clearly below", f"{name} fell below {previous} within {len(wealth)} battles"
    if len(wealth) < rule.battles:
        return "running", f"{name} has played {len(wealth)} of {rule.battles} battles"
    if visible is None:
        return "too few games", f"{rule.battles} battles could not show any drop from {previous}"
    return "no drop detected", f"{name} held up against {previous} for {rule.battles} battles"


def _by_map(before: Battles, after: Battles) -> tuple[Row, ...]:
    def row(name: str) -> Row:
        def score(game: LadderGame) -> tuple[float, float]:
            return (game.score, 1) if game.map == name and game.score is not None else NOTHING

        return _row(name, before, after, score)

    return tuple(map(row, sorted({game.map for b in after for game in b.games if game.map})))


def _kpis(before: Battles, after: Battles, release: Release) -> tuple[KpiComparison, ...]:
    """Compares the KPIs that the census showed, or else all that the replays gave."""
    measured = {key: None for battle in after for game in battle.games for key in game.kpis}
    census, failed = (
        {row.label: row for row in release.predicted},
        _failures(release, before, after),
    )
    keys = {name: name for name in census or measured if "@" not in name}
    keys |= {it.name: it.kpi.key for it in release.kpis.own}

    def compared(name: str) -> KpiComparison:
        row = _row(name, before, after, lambda game: game.kpis.get(keys[name], NOTHING))
        return KpiComparison(ladder=row, census=census.get(name))

    return tuple(compared(name) for name, key in keys.items() if key in measured.keys() - failed)


def _failures(release: Release, *arms: Battles) -> dict[str, str]:
    """An error for each of the team's KPIs that failed in some game, by the KPI's key.

    Such a KPI is not shown, since the remaining games would mislead.
    """
    keys = {it.kpi.key for it in release.kpis.own}
    games = (game for arm in arms for battle in arm for game in battle.games)
    return {key: why for game in games for key, why in game.unmeasured.items() if key in keys}


def _shared_aps(before: Battles, after: Battles) -> tuple[int, Row | None]:
    """The number of opponents that both releases met, and the APS against them."""
    old, new = _by_opponent(before), _by_opponent(after)
    if not (shared := sorted(old.keys() & new.keys())):
        return 0, None
    means = np.array([[fmean(arm[name]) for name in shared] for arm in (old, new)]) * 100
    differences = means[1] - means[0]
    se = differences.std(ddof=1) / math.sqrt(len(shared)) if shared[1:] else None
    baseline, candidate = means.mean(axis=1)
    return len(shared), Row(label="APS", baseline=baseline, candidate=candidate, se=se)


def _by_opponent(battles: Battles) -> dict[str, list[float]]:
    scores = defaultdict(list)
    for battle in battles:
        if battle.opponent:
            scores[battle.opponent.casefold()].append(fmean(battle.scores))
    return scores


def _row(
    label: str, before: Battles, after: Battles, read: Callable[[LadderGame], tuple[float, float]]
) -> Row:
    def sums(battle: Battle) -> list[float]:
        return [sum(column) for column in zip(*map(read, battle.games), strict=True)]

    old, new = (clustered_ratio(np.reshape([*map(sums, arm)], (-1, 2))) for arm in (before, after))
    errors = [mean.se for mean in (old, new) if mean and mean.se is not None]
    return Row(
        label=label,
        baseline=old.value if old else None,
        candidate=new.value if new else None,
        se=math.hypot(*errors) if errors[1:] else None,
    )
