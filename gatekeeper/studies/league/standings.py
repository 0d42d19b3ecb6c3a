"""What a league shows. Scores are percentages, and None where they are undefined."""

from gatekeeper.stats.bradley_terry import Contrast
from gatekeeper.values import Value


class Standing(Value):
    rank: int
    bot: str
    aps: float
    aps_ci: float | None
    pwin: float
    anpp: float
    vote: float
    survival: float | None
    pairings: int
    battles: int
    ratings: dict[str, Contrast]
    """By dimension, against the mean of its group."""
    group: int
    """No chain of battles links two groups, so their ratings cannot be compared."""
    predicted_ladder: float | None


class Pairing(Value):
    bot: str
    opponent: str
    battles: int
    score: float
    ci: float | None
    survival: float | None
    npp: float
    knnpbi: float | None


class Drift(Value):
    latest: str
    anchor: str
    elo: dict[str, Contrast]
    """By dimension, the latest minus the anchor."""


class Calibration(Value):
    """ladder rating = offset + Σ weight × Elo"""

    releases: int
    offset: float
    weights: dict[str, float]
    se: dict[str, float]
    held_out_error: float


class League(Value):
    battles: int
    ranking: tuple[Standing, ...]
    pairings: tuple[Pairing, ...]
    """All of a small league's. Of a large one, those of the bot that was asked about."""
    side: dict[str, Contrast]
    """By dimension, what side A is worth. A file does not say who had which side."""
    drift: Drift | None
    calibration: Calibration | None
    notes: tuple[str, ...]
