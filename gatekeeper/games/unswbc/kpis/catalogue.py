"""The KPIs that a request asks for, declared and measured."""

import difflib
import re
from functools import cache

from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import MISSING, Kpi, KpiRequest, Reading, Readings
from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.unswbc.kpis import economy, endings, markers, outcome, survival
from gatekeeper.games.unswbc.kpis.definition import Definition
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.replay.events import MAX_ROUNDS, Replay

_FAMILIES = {
    "units_at": economy.units_at,
    "unit_lead_at": economy.unit_lead_at,
    "pearls_by": economy.pearls_by,
}
_AT_ROUND = re.compile(rf"({'|'.join(_FAMILIES)})_([0-9]+)")


def version() -> str:
    """Raise this whenever a replay could read differently. A test holds it to the readings."""
    return "4"


def declarations(request: KpiRequest) -> dict[str, Kpi]:
    built_in = {name: definition.kpi for name, definition in _definitions(request).items()}
    return built_in | {it.name: it.kpi for it in request.own}


def measure(replay: Replay, request: KpiRequest) -> dict[Side, Readings]:
    definitions, tally = _definitions(request), Tally(replay)

    def read(name: str, team: int) -> Reading:
        if name not in request.markers and not replay.settles(definitions[name].kpi.until):
            return MISSING
        reading = definitions[name].read(tally, team)
        short = definitions[name].long_history and name not in request.names
        return Reading(value=reading.value, per=reading.per) if short else reading

    return {
        side: {name: read(name, team) for name in definitions} for team, side in enumerate(SIDES)
    }


@cache
def _standard() -> dict[str, Definition]:
    groups = economy.definitions(), survival.definitions(), outcome.definitions()
    every = [outcome.score(), *(definition for group in groups for definition in group)]
    return {definition.kpi.name: definition for definition in every}


@cache
def _on_request() -> dict[str, Definition]:
    return {definition.kpi.name: definition for definition in endings.definitions()}


def _definitions(request: KpiRequest) -> dict[str, Definition]:
    chosen = dict(_standard())
    for name in request.names:
        if name not in chosen and name not in request.markers:
            known = [*chosen, *_on_request(), *request.markers, *(it.name for it in request.own)]
            chosen[name] = _on_request().get(name) or _at_round(name, known)
    for name, marker in request.markers.items():
        if name in chosen or name in _on_request() or _AT_ROUND.fullmatch(name):
            raise BadInput(
                f"The marker {name!r} has the name of one of the game's own KPIs. "
                f"Did you mean to call it something like 'my_{name}'?"
            )
        chosen[name] = markers.marked(name, marker)
    return chosen


def _at_round(name: str, known: list[str]) -> Definition:
    if found := _AT_ROUND.fullmatch(name):
        family, digits = found.groups()
        if digits not in map(str, range(1, MAX_ROUNDS + 1)):
            raise BadInput(
                f"There is no KPI {name!r}. In {family}_N, N is a round from 1 to {MAX_ROUNDS}."
            )
        return _FAMILIES[family](int(digits))
    numbers = re.findall(r"[0-9]+", name)[-1:]
    known += [f"{family}_{number}" for family in _FAMILIES for number in numbers]
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        raise BadInput(f"There is no KPI {name!r}. Did you mean {close[0]!r}?")
    raise BadInput(f"There is no KPI {name!r}. `gatekeeper kpis --list` shows them all.")
