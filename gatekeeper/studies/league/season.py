"""A repository's league: its bots, its schedule and its stored results."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from gatekeeper.arena import repetition
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.building import build_all
from gatekeeper.arena.pinned import Bot, PinnedMap
from gatekeeper.arena.schedules import fixed_seeds
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Match
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import Steps
from gatekeeper.releases.trial import History
from gatekeeper.store.store import Store
from gatekeeper.store.tables import leagues
from gatekeeper.studies.league import scoring
from gatekeeper.studies.league.games import Fixture, Results, round_robin
from gatekeeper.studies.league.scoring import League
from gatekeeper.values import Value
from gatekeeper.wording import unknown


class Entrant(Value):
    name: str
    bot: Bot
    release: int | None = None


class Entry(Value):
    """Who plays where."""

    entrants: tuple[Entrant, ...]
    """In the order of joining."""
    maps: tuple[PinnedMap, ...]
    laps: int

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    @property
    def games(self) -> int:
        return len(self.entrants) * (len(self.entrants) - 1) * len(self.maps) * self.laps


class Season(Value):
    entry: Entry
    results: Results


def fixtures(entry: Entry, artifacts: Sequence[str]) -> list[Fixture]:
    """A pair's games depend on nobody else, so a bot that joins adds only its own."""
    found = []
    for pair in combinations(range(len(artifacts)), 2):
        first, second = sorted(pair, key=artifacts.__getitem__)
        a, b = artifacts[first], artifacts[second]
        for lap in range(entry.laps):
            for pinned in entry.maps:
                seed = fixed_seeds("league", pinned.text, a, b, lap)
                found.append(Fixture(first, second, Match(map=pinned.text, a=a, b=b, seed=seed)))
    return found


def play(game: Game, entry: Entry) -> Steps[Season]:
    artifacts = yield from build_all(game, [entrant.bot for entrant in entry.entrants])
    names = dict(zip(artifacts, entry.names, strict=True))
    arena = replace(Arena.of(game, KpiRequest()), names=names).naming(entry.maps)
    schedule = fixtures(entry, artifacts)
    # If seeds change nothing, later laps copy the first, and would pass for evidence.
    if not game.repeats and entry.laps > 1:
        drawn = sorted(schedule, key=lambda it: it.match.seed)[: repetition.SAMPLE_BLOCKS]
        yield from repetition.sample(arena, [match for it in drawn for match in it.matches])
    results = yield from round_robin(arena, schedule, game.dimensions)
    return Season(entry=entry, results=results)


def standings(
    season: Season, history: History, about: str | None = None, anchor: str | None = None
) -> League:
    """Drift goes from the anchor, by default the oldest release, to the newest.

    In a league with under two releases, it goes from the first bot that joined to the last.
    """
    entrants, names = season.entry.entrants, season.entry.names
    places = {entrant.release: place for place, entrant in enumerate(entrants)}
    released = {places[r.number]: history.rating(r) for r in history.releases if r.number in places}
    by_age = list(released) if len(released) > 1 else range(len(names))
    drift = by_age[-1], number_of(anchor, names) if anchor else by_age[0]
    ladder = {place: rating for place, rating in released.items() if rating}
    field = replace(scoring.field_of_games(names, season.results), ladder=ladder)
    return scoring.league(field, number_of(about, names) if about else None, drift)


def number_of(name: str, names: Sequence[str]) -> int:
    if name not in names:
        raise BadInput(textwrap.shorten(unknown("bot", name, names), 300))
    return names.index(name)


def season_of(store: Store, repository: str) -> Season | None:
    with store.db.connect() as connection:
        row = connection.execute(leagues.select().filter_by(repository=repository)).first()
    return Season.model_validate_json(row.body) if row else None


def save(store: Store, repository: str, season: Season) -> None:
    store.replace(leagues, [{"repository": repository, "body": season.model_dump_json()}])
