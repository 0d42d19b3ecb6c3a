"""A trial's tables. They describe, and decide nothing. Errors take the battle as the unit."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from gatekeeper.arena.results import Row
from gatekeeper.releases.battles import Battle, LadderGame
from gatekeeper.stats.trial import ratio_by_battle
from gatekeeper.values import Value

Battles = Sequence[Battle]
NOTHING = 0.0, 0.0


class KpiComparison(Value):
    ladder: Row
    census: Row | None


def by_map(before: Battles, after: Battles) -> tuple[Row, ...]:
    def row(name: str) -> Row:
        def score(game: LadderGame) -> tuple[float, float]:
            return (game.score, 1) if game.map == name and game.score is not None else NOTHING

        return _row(name, before, after, score)

    return tuple(map(row, sorted({game.map for b in after for game in b.games if game.map})))


def kpis(before: Battles, after: Battles, predicted: Sequence[Row]) -> tuple[KpiComparison, ...]:
    """Those that the census showed, or else all that the replays gave."""
    measured = {name: None for battle in after for game in battle.games for name in game.kpis}
    census = {row.label: row for row in predicted}

    def compared(name: str) -> KpiComparison:
        row = _row(name, before, after, lambda game: game.kpis.get(name, NOTHING))
        return KpiComparison(ladder=row, census=census.get(name))

    return tuple(compared(name) for name in census or measured if name in measured)


def shared_aps(before: Battles, after: Battles) -> tuple[int, Row | None]:
    """Each opponent that both have met weighs the same. Also gives their number."""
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

    old, new = (ratio_by_battle(np.reshape([*map(sums, arm)], (-1, 2))) for arm in (before, after))
    errors = [mean.se for mean in (old, new) if mean and mean.se is not None]
    return Row(
        label=label,
        baseline=old.value if old else None,
        candidate=new.value if new else None,
        se=math.hypot(*errors) if errors[1:] else None,
    )
