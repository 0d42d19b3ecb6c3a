"""Scoring a file of battles."""

from pathlib import Path

import numpy as np

from gatekeeper.reading.sheets import Sheet, read_sheet
from gatekeeper.stats.paired import Floats
from gatekeeper.stats.rumble import Battles, Ints, ratio
from gatekeeper.studies.league import scoring
from gatekeeper.studies.league.scoring import League
from gatekeeper.studies.league.season import number_of

POINTS = "a_points", "b_points"
ROUNDS_WON = "a_rounds_won", "b_rounds_won"


def score_file(path: Path, about: str | None = None) -> League:
    names, battles = read_battles(path)
    field = scoring.field_of_battles(names, battles)
    return scoring.league(field, number_of(about, names) if about else None)


def read_battles(path: Path) -> tuple[list[str], Battles]:
    sheet = read_sheet(path, ["a", "b", *POINTS], [*ROUNDS_WON, "rounds"])
    names, bots = _bots(sheet)
    sheet.reject(bots[0] == bots[1], "b", "a bot cannot meet itself")
    points = np.array([sheet.numbers(column) for column in POINTS])
    for column, values in zip(POINTS, points, strict=True):
        sheet.reject(values < 0, column, "points cannot be negative")
    return names, Battles(bots, points, _survival(sheet))


def _bots(sheet: Sheet) -> tuple[list[str], Ints]:
    spellings = sheet.names("a", "b")
    numbers = {name: number for number, name in enumerate(sorted(set(spellings)))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, spellings), np.int64).reshape(2, -1)


def _survival(sheet: Sheet) -> Floats:
    won = np.array([sheet.counts(column, required=False) for column in ROUNDS_WON])
    rounds = sheet.counts("rounds", required=False)
    sheet.reject(np.fmax(*won) > rounds, "rounds", "a bot cannot win more rounds than that")
    return ratio(won, rounds)
