"""Working out a league's standings from its battles."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gatekeeper.stats import bradley_terry, rumble
from gatekeeper.stats.bradley_terry import Contrast, Fit
from gatekeeper.stats.trial import Performance
from gatekeeper.stats.weights import BOTS_PER_WEIGHT, Rated, fit_weights
from gatekeeper.values import Value
from gatekeeper.wording import counted

MAX_RATED_BOTS = 2_000
SMALL_LEAGUE = 100
"""A league of more bots than this has too many pairings to list them all."""
POINTS = "points"

Ratings = dict[str, list[Contrast]]


class Results(Value):
    """The games of a round robin. Games 2n and 2n + 1 make battle n."""

    a: tuple[int, ...]
    b: tuple[int, ...]
    shares: dict[str, tuple[float, ...]]
    """Side A's share of each game, by dimension. The first dimension is the engine's result."""
    notes: tuple[str, ...]
    rounds_won: tuple[tuple[float, float], ...] = ()
    """Each side's share of the rounds, in a game whose rounds have winners."""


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
    """Its rating in each dimension, against the mean of its group."""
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
    problem: bool
    """Whether `knnpbi` is negative beyond chance."""


class Drift(Value):
    latest: str
    anchor: str
    elo: dict[str, Contrast]
    """The latest bot's Elo minus the anchor's, by dimension."""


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
    """A small league lists all its pairings, and a large one only the bot's that was asked about.
    """
    side: dict[str, Contrast]
    """What side A is worth, by dimension. It is empty for a file, which does not record sides."""
    drift: Drift | None
    calibration: Calibration | None
    notes: tuple[str, ...]
    same_as: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """For a bot that has joined under several names, the one that it is ranked by."""


@dataclass(frozen=True)
class Field:
    """The bots of a league, by number, and all that is known of them."""

    names: Sequence[str]
    battles: rumble.Battles
    fits: dict[str, Fit]
    sided: bool
    notes: tuple[str, ...] = ()
    ladder: Mapping[int, Performance] = field(default_factory=dict)


def field_of_games(names: Sequence[str], results: Results) -> Field:
    """Makes each two games a battle. Where a game has no rounds of its own, it counts as one."""
    bots = np.array([results.a, results.b])
    shares = {name: np.array(values) for name, values in results.shares.items()}
    result = next(iter(shares.values())).reshape(-1, 2)
    first = np.column_stack([result[:, 0], 1 - result[:, 1]])
    scores = np.array([first, 1 - first])
    survival = (scores == 1).mean(axis=2)
    if results.rounds_won:
        won = np.array(results.rounds_won)
        # The bots change sides for a battle's second game.
        survival = (won[::2] + won[1::2, ::-1]).T / 2
    battles = rumble.Battles(bots[:, ::2], scores.sum(axis=2), survival)
    clusters = np.arange(bots.shape[1]) // 2
    fits = {name: bradley_terry.fit(bots, share, clusters) for name, share in shares.items()}
    return Field(names, battles, fits, sided=True, notes=results.notes)


def field_of_battles(names: Sequence[str], battles: rumble.Battles) -> Field:
    if len(names) > MAX_RATED_BOTS:
        note = f"Ratings are left out: they are fitted for up to {MAX_RATED_BOTS:,} bots."
        return Field(names, battles, {}, sided=False, notes=(note,))
    share = battles.shares[0]
    fit = bradley_terry.fit(battles.bots, share, np.arange(len(share)), sided=False)
    return Field(names, battles, {POINTS: fit}, sided=False)


def league(field: Field, about: int | None = None, drift: tuple[int, int] | None = None) -> League:
    """`about` is a bot whose pairings are wanted. `drift` is the latest bot and its anchor."""
    scores = rumble.score(field.battles)
    ratings = {name: fit.ratings() for name, fit in field.fits.items()}
    calibration = _calibration(field, ratings)
    return League(
        battles=field.battles.bots.shape[1],
        ranking=tuple(_ranking(field, scores, ratings, calibration)),
        pairings=tuple(_pairings(field.names, scores, about)),
        side={name: fit.side() for name, fit in field.fits.items() if field.sided},
        drift=_drift(field, *drift) if drift else None,
        calibration=calibration,
        notes=(*field.notes, *_notes(field, scores)),
    )


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _groups(field: Field) -> rumble.Ints:
    return next((fit.groups for fit in field.fits.values()), np.zeros(len(field.names), np.int64))


def _ranking(
    field: Field, scores: rumble.Scores, ratings: Ratings, calibration: Calibration | None
) -> Iterator[Standing]:
    met, played = np.bincount(scores.pairings.bot), np.bincount(field.battles.bots.ravel())
    groups = _groups(field)
    for bot in scores.order:
        own = {name: rated[bot] for name, rated in ratings.items()}
        predicted = None
        if calibration:
            weighted = (weight * own[name].elo for name, weight in calibration.weights.items())
            predicted = calibration.offset + sum(weighted)
        yield Standing(
            rank=scores.rank[bot],
            bot=field.names[bot],
            aps=scores.aps[bot],
            aps_ci=_known(scores.aps_ci[bot]),
            pwin=scores.pwin[bot],
            anpp=scores.anpp[bot],
            vote=scores.vote[bot],
            survival=_known(scores.survival[bot]),
            pairings=met[bot],
            battles=played[bot],
            ratings=own,
            group=groups[bot] + 1,
            predicted_ladder=predicted,
        )


def _pairings(names: Sequence[str], scores: rumble.Scores, about: int | None) -> Iterator[Pairing]:
    """The pairings to list, in the order of the ranking."""
    pairings, place = scores.pairings, np.argsort(scores.order)
    wanted = np.flatnonzero((pairings.bot == about) | (len(names) <= SMALL_LEAGUE))
    for at in sorted(
        wanted, key=lambda at: (place[pairings.bot[at]], place[pairings.opponent[at]])
    ):
        yield Pairing(
            bot=names[pairings.bot[at]],
            opponent=names[pairings.opponent[at]],
            battles=pairings.battles[at],
            score=pairings.score[at],
            ci=_known(rumble.Z * pairings.se[at]),
            survival=_known(pairings.survival[at]),
            npp=scores.npp[at],
            knnpbi=_known(scores.knnpbi[at]),
            problem=scores.problem[at],
        )


def _drift(field: Field, latest: int, anchor: int) -> Drift:
    found = {name: fit.difference(latest, anchor) for name, fit in field.fits.items()}
    elo = {name: contrast for name, contrast in found.items() if contrast}
    return Drift(latest=field.names[latest], anchor=field.names[anchor], elo=elo)


def _calibration(field: Field, ratings: Ratings) -> Calibration | None:
    rows = [[rated[bot] for rated in ratings.values()] for bot in field.ladder]
    fitted = fit_weights(
        Rated(
            elo=np.array([[contrast.elo for contrast in row] for row in rows]),
            elo_se=np.array([[contrast.se for contrast in row] for row in rows]),
            ladder=np.array([found.rating for found in field.ladder.values()]),
            ladder_se=np.array([found.se for found in field.ladder.values()]),
        )
    )
    if not fitted:
        return None
    return Calibration(
        releases=len(rows),
        offset=fitted.offset,
        weights=dict(zip(ratings, fitted.weights, strict=True)),
        se=dict(zip(ratings, fitted.se, strict=True)),
        held_out_error=fitted.held_out_error,
    )


def _notes(field: Field, scores: rumble.Scores) -> Iterator[str]:
    bots = len(field.names)
    if unplayed := (bots * (bots - 1) - len(scores.pairings.bot)) // 2:
        yield (
            f"{counted(unplayed, 'pair')} of bots never met. APS and ANPP leave those out, "
            "and PWIN counts them as not won."
        )
    if groups := int(_groups(field).max()):
        yield (
            f"The bots form {groups + 1} groups that no battle links. "
            "Scores and ratings compare only within a group."
        )
    if 0 < len(field.ladder) < BOTS_PER_WEIGHT:
        yield (
            f"Weights need {BOTS_PER_WEIGHT} releases with ladder ratings; "
            f"this league has {len(field.ladder)}."
        )
