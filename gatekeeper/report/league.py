"""A league for an 80-column terminal."""

from collections.abc import Iterator

from gatekeeper.arena.results import plus_minus
from gatekeeper.report.templating import printable
from gatekeeper.report.terminal import columns, wrapped
from gatekeeper.stats.bradley_terry import Contrast
from gatekeeper.studies.league.scoring import Calibration, Drift, League, Pairing
from gatekeeper.wording import counted, some_of

Cells = list[list[str]]
MEANINGS = {
    "APS": "the mean of its scores against each opponent",
    "PWIN": "the share of the other bots that it beats",
    "ANPP": "the mean of its scores, each set between the worst (0) and the best (100)",
    "Vote": "the share of the bots against which it does best",
    "Survival": "the share of rounds won",
    "Group": "bots that battles link, and so can be compared",
    "Ladder": "its predicted rating there",
    "NPP": "its score, between the worst (0) and the best (100) against that opponent",
    "KNNPBI": "its score less that of its neighbours in the ranking",
}


def render(league: League, bot: str | None = None) -> str:
    return printable("\n\n".join(_parts(league, bot)))


def _parts(league: League, bot: str | None) -> Iterator[str]:
    size = f"{counted(len(league.ranking), 'bot')}, {counted(league.battles, 'battle')}"
    yield _table(f"{size}. Scores are percentages, and ± is a 95% interval.", ranking(league))
    if league.side:
        yield _table("Elo against the league's mean, by dimension", _ratings(league))
    yield from map(wrapped, remarks(league))
    if bot:
        yield _table(f"{bot} by opponent. {problems(league, bot)}", opponents(league, bot))
    if league.notes:
        yield "\n".join(wrapped(note, "- ") for note in league.notes)


def remarks(league: League) -> Iterator[str]:
    if league.drift and league.drift.latest != league.drift.anchor:
        yield _drift(league.drift)
    if league.calibration:
        yield _calibration(league.calibration)


def filled(cells: Cells) -> Cells:
    """The table without its empty columns."""
    kept = [column for column in zip(*cells, strict=True) if set(column[1:]) != {"-"}]
    return [list(row) for row in zip(*kept, strict=True)]


def _table(title: str, cells: Cells) -> str:
    rows = filled(cells)
    return f"{wrapped(title)}\n{columns(rows, numbers=len(rows[0]))}"


def _number(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def _elo(contrast: Contrast | None) -> str:
    return plus_minus(contrast.elo, contrast.reach, 0) if contrast else "-"


def _label(dimension: str) -> str:
    return dimension.removesuffix("_share")


def ranking(league: League) -> Cells:
    rows = [["Bot", "Elo", "APS", "±", "PWIN", "ANPP", "Vote", "Survival", "Group", "Ladder"]]
    grouped, width = any(bot.group > 1 for bot in league.ranking), len(str(len(league.ranking)))
    for bot in league.ranking:
        scores = bot.aps, bot.aps_ci, bot.pwin, bot.anpp, bot.vote, bot.survival
        elo = _elo(next(iter(bot.ratings.values()), None))
        last = str(bot.group) if grouped else "-", _number(bot.predicted_ladder, ".0f")
        rows.append([f"{bot.rank:>{width}} {bot.bot}", elo, *map(_number, scores), *last])
    return rows


def _ratings(league: League) -> Cells:
    """The ratings in every dimension but the first, which the ranking shows."""
    dimensions = list(league.side)[1:]
    rated = [*((bot.bot, bot.ratings) for bot in league.ranking), ("(side A)", league.side)]
    rows = [[name, *(_elo(ratings[each]) for each in dimensions)] for name, ratings in rated]
    return [["Bot", *map(_label, dimensions)], *rows]


def _drift(drift: Drift) -> str:
    (first, win), *others = drift.elo.items()
    reading = (
        "no clear change" if abs(win.elo) <= win.reach else "a gain" if win.elo > 0 else "a loss"
    )
    rest = "".join(f", {_label(name)} {_elo(contrast)}" for name, contrast in others)
    lead = f"Drift from {drift.anchor} to {drift.latest}: {reading}."
    return f"{lead} In Elo: {_label(first)} {_elo(win)}{rest}."


def _calibration(fitted: Calibration) -> str:
    terms = "".join(
        f" + ({weight:.2f} ± {fitted.se[name]:.2f} SE) × {_label(name)}"
        for name, weight in fitted.weights.items()
        if weight
    )
    return (
        f"Ladder rating = {fitted.offset:.0f}{terms}, from {fitted.releases} releases. "
        f"It misses a release that is left out by about {fitted.held_out_error:.0f}."
    )


def _pairings(league: League, bot: str) -> list[Pairing]:
    return [it for it in league.pairings if it.bot == league.same_as.get(bot, bot)]


def problems(league: League, bot: str) -> str:
    if not (names := [it.opponent for it in _pairings(league, bot) if it.problem]):
        return "The games show no problem opponent."
    return f"It does clearly worse than its neighbours in the ranking against {some_of(names)}."


def opponents(league: League, bot: str) -> Cells:
    rows = [["Opponent", "Battles", "Score", "±", "Survival", "NPP", "KNNPBI"]]
    for met in _pairings(league, bot):
        scores = map(_number, (met.score, met.ci, met.survival, met.npp))
        rows.append([met.opponent, f"{met.battles:,}", *scores, _number(met.knnpbi, "+z.2f")])
    return rows
