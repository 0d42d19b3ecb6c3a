"""A team's own KPIs, from its bot's LOG lines."""

import re

import numpy as np

from gatekeeper.games.kpis import MISSING, Kpi, Marker, Reading
from gatekeeper.games.unswbc.kpis.definition import Definition, built_up
from gatekeeper.games.unswbc.kpis.tally import Tally

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
MAX_TERM = 1e30
"""A term is capped at this, so that sums and their squares stay finite whatever a bot prints."""
_WORDS = {
    "count": ("lines", "LOG lines that begin with {}", "The count so far"),
    "timeline": ("lines", "LOG lines that begin with {}, round by round", "The count so far"),
    "sum": ("sum", "The sum of the first number after {} in LOG lines", "The sum so far"),
    "first_round": ("round", "The first round with a LOG line that begins with {}", "Missing"),
}


def marked(name: str, marker: Marker) -> Definition:
    def read(tally: Tally, team: int) -> Reading:
        replay, logs = tally.replay, tally.replay.logs
        rows = logs.text.beginning_with(marker.marker)
        rows = rows[replay.teams[logs.dragon[rows]] == team]
        if marker.take == "count":
            return Reading(value=len(rows))
        if marker.take == "timeline":
            return built_up(np.bincount(replay.round_at[logs.at[rows]] + 1, minlength=1).cumsum())
        if marker.take == "sum":
            start = len(marker.marker)
            return Reading(value=sum(_first_number(logs.text[row][start:]) for row in rows))
        return Reading(value=replay.round_at[logs.at[rows[0]]]) if len(rows) else MISSING

    unit, description, early_end = _WORDS[marker.take]
    kpi = Kpi(
        name=name,
        unit=unit,
        better=None,
        description=description.format(repr(marker.marker)),
        early_end=early_end,
        can_be_missing=marker.take == "first_round",
        headline=True,
    )
    return Definition(kpi, read)


def _first_number(text: str) -> float:
    found = _NUMBER.search(text)
    return max(-MAX_TERM, min(MAX_TERM, float(found[0]))) if found else 0
