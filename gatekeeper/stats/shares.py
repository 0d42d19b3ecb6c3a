"""A share of some games, with an interval that allows for games that come in clusters."""

import math
from dataclasses import dataclass

from gatekeeper.stats.elo import Z_95
from gatekeeper.stats.paired import Floats
from gatekeeper.stats.trial import ratio_by_battle


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    low: float
    high: float

    @property
    def value(self) -> float:
        return self.count / self.of


def share(counts: Floats) -> Share | None:
    """From rows of (count, out of), one for each cluster. None if there is nothing to count.

    The interval is Wilson's 95%, on as many independent games as the clusters are worth (Kish's
    design effect). Where they show no spread to go by, each is taken to be worth one game.
    """
    if not (mean := ratio_by_battle(counts)):
        return None
    (count, of), p = counts.sum(axis=0), mean.value
    size: float = int((counts[:, 1] > 0).sum())
    if mean.se:
        size = max(size, min(of, p * (1 - p) / mean.se**2))
    pull = Z_95**2 / size
    centre = (p + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * (p * (1 - p) + pull / 4)) / (1 + pull)
    return Share(
        int(count), int(of), max(0.0, min(p, centre - reach)), min(1.0, max(p, centre + reach))
    )
