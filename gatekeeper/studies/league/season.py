"""A repository's league: who enters it, its round robin, and its stored results."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from gatekeeper.arena import repetition
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.building import build_all
from gatekeeper.arena.pinned import Bot, PinnedMap
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.schedules import fixed_seeds
from gatekeeper.change.git import SHORT
from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Match
from gatekeeper.games.kpis import ROUNDS_SHARE, KpiRequest
from gatekeeper.games.play import SIDES
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import Steps
from gatekeeper.releases.naming import find_version
from gatekeeper.releases.release import Release, choose, releases_of
from gatekeeper.releases.trial import History
from gatekeeper.store.store import Store
from gatekeeper.store.tables import leagues
from gatekeeper.studies.league import scoring
from gatekeeper.studies.league.scoring import League, Results
from gatekeeper.studies.ranges import distinct_builds, is_range, revisions
from gatekeeper.values import Value
from gatekeeper.wording import listed, unknown

STAGE = "league"
DEFAULT_LAPS = 2
MAX_GAMES = 200_000


@dataclass(frozen=True)
class Fixture:
    first: int
    second: int
    match: Match
    """The first bot is side A in this match."""

    @property
    def matches(self) -> tuple[Match, Match]:
        return self.match, self.match.model_copy(update={"a": self.match.b, "b": self.match.a})


def round_robin(
    arena: Arena, fixtures: Sequence[Fixture], dimensions: Sequence[str]
) -> Steps[Results]:
    queue = GameQueue(arena, STAGE, [match for fixture in fixtures for match in fixture.matches])
    shares: dict[str, list[float]] = {name: [] for name in dimensions}
    rounds_won = []
    for _ in fixtures:
        for game in (yield from queue.take(2)):
            for name, values in shares.items():
                values.append(game.readings["A"][name].value)
            if ROUNDS_SHARE in game.readings["A"]:
                a, b = (game.readings[side][ROUNDS_SHARE].value for side in SIDES)
                rounds_won.append((a, b))
    return Results(
        a=tuple(bot for fixture in fixtures for bot in (fixture.first, fixture.second)),
        b=tuple(bot for fixture in fixtures for bot in (fixture.second, fixture.first)),
        shares={name: tuple(values) for name, values in shares.items()},
        notes=tuple(queue.watch.notes()),
        rounds_won=tuple(rounds_won),
    )


class Entrant(Value):
    name: str
    bot: Bot
    release: int | None = None


class Entry(Value):
    """Who plays where."""

    entrants: tuple[Entrant, ...]
    """The entrants, in the order in which they joined."""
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
    """The games of the entrants that are not the same bot as an earlier one."""
    same_as: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """The earlier entrant that each duplicate equals. Duplicates are kept, as that one may leave.
    """


def fixtures(entry: Entry, artifacts: Sequence[str]) -> list[Fixture]:
    """The round robin. A pair's seeds depend on no other bot, so a new bot adds only its games."""
    found = []
    for pair in combinations(range(len(artifacts)), 2):
        first, second = sorted(pair, key=artifacts.__getitem__)
        a, b = artifacts[first], artifacts[second]
        for lap in range(entry.laps):
            for pinned in entry.maps:
                seed = league_seed(pinned, a, b, lap)
                found.append(Fixture(first, second, Match(map=pinned.text, a=a, b=b, seed=seed)))
    return found


def league_seed(pinned: PinnedMap, first: str, second: str, lap: int) -> int:
    return fixed_seeds("league", pinned.text, *sorted([first, second]), lap)


def play(game: Game, entry: Entry) -> Steps[Season]:
    """Plays the round robin. Raises BadInput if all the entrants are the same bot."""
    artifacts = yield from build_all(game, [entrant.bot for entrant in entry.entrants])
    names: dict[str, str] = {}
    by_code: dict[str, str] = {}
    same_as: dict[str, str] = {}
    for entrant, artifact in zip(entry.entrants, artifacts, strict=True):
        # A Python bot's artifact changes with its comments.
        first = names.setdefault(by_code.setdefault(entrant.bot.code, artifact), entrant.name)
        same_as |= {entrant.name: first} if first != entrant.name else {}
    if len(names) < 2:
        raise BadInput(f"A league needs two bots, and {listed(entry.names)} are the same one.")
    arena = replace(Arena.of(game, KpiRequest()), names=names).naming(entry.maps)
    schedule = fixtures(entry, [*names])
    # If seeds change nothing, later laps copy the first, and would pass for evidence.
    if not game.repeats and entry.laps > 1:
        drawn = sorted(schedule, key=lambda it: it.match.seed)[: repetition.SAMPLE_BLOCKS]
        yield from repetition.sample(arena, [match for it in drawn for match in it.matches])
    results = yield from round_robin(arena, schedule, game.dimensions)
    return Season(entry=entry, results=results, same_as=same_as)


def standings(
    season: Season, history: History, about: str | None = None, anchor: str | None = None
) -> League:
    """The league's standings, with the drift from the anchor to the newest release.

    The anchor is the oldest release unless one is named. With fewer than two releases, the versions
    of one bot's folder take their place, in the order of joining. Unrelated bots have a drift only
    if an anchor is named.
    """
    names = [name for name in season.entry.names if name not in season.same_as]

    def place_of(name: str) -> int:
        return number_of(season.same_as.get(name, name), names)

    places = {entrant.release: place_of(entrant.name) for entrant in season.entry.entrants}
    released = {places[r.number]: history.rating(r) for r in history.releases if r.number in places}
    folders: dict[str, dict[int, None]] = {}
    for it in season.entry.entrants:
        folders.setdefault(re.split("[@,]", it.bot.spec)[0], {})[place_of(it.name)] = None
    by_age = list(released if len(released) > 1 else max(folders.values(), key=len))
    drift = (by_age[-1], by_age[0]) if by_age[1:] else None
    if anchor:
        drift = drift[0] if drift else len(names) - 1, place_of(anchor)
    ladder = {place: rating for place, rating in released.items() if rating}
    field = scoring.field_of_games(names, season.results)
    twice = (
        f"{it} is the same bot as {first}, and counts once." for it, first in season.same_as.items()
    )
    field = replace(field, ladder=ladder, notes=(*twice, *field.notes))
    league = scoring.league(field, place_of(about) if about else None, drift)
    return league.model_copy(update={"same_as": season.same_as})


def number_of(name: str, names: Sequence[str]) -> int:
    if name not in names:
        raise BadInput(textwrap.shorten(unknown("bot", name, names), 300))
    return names.index(name)


def season_of(store: Store, repository: str) -> Season | None:
    return next(iter(store.load(leagues, repository, Season)), None)


def save(store: Store, repository: str, season: Season) -> None:
    store.replace(leagues, [{"repository": repository, "body": season.model_dump_json()}])


@dataclass(frozen=True)
class LeagueOptions:
    joining: Sequence[str]
    all_releases: bool
    leaving: Sequence[str]
    laps: int | None
    policy: str | None


def enter(workspace: Workspace, repository: str, options: LeagueOptions) -> Steps[Entry]:
    """The league's new entry. Its bots, maps and laps change only as the options say."""
    if (players := workspace.game.players) > len(SIDES):
        raise BadInput(
            f"A league pairs bots off, and this game has {players} players. "
            "To rate one bot against another, use `gatekeeper compare`."
        )
    season = season_of(workspace.store, repository)
    before = season.entry if season else None
    entrants = {entrant.name: entrant for entrant in before.entrants} if before else {}
    for name in dict.fromkeys(map(_tidy, options.leaving)):
        number_of(name, list(entrants))
        del entrants[name]
    releases = releases_of(workspace.store, repository)
    if options.all_releases:
        choose(releases, None)
        entrants |= {release.name: _released(release) for release in releases}
    with Checkout(workspace) as here:
        for name in map(_tidy, options.joining):
            if is_range(name):
                found = revisions(here, name, releases, here.terms(options.policy).policy)
                builds, _ = yield from distinct_builds(workspace.game, found)
                joining = [Entrant(name=it.commit[:SHORT], bot=it.bot) for it in builds]
            else:
                joining = [_entrant(here, name, releases)]
            entrants |= {entrant.name: entrant for entrant in joining}
        if len(entrants) < 2:
            raise BadInput(
                "A league needs two bots. Name releases, refs or folders, "
                "as in `gatekeeper league run v1 main`."
            )
        maps = before.maps if before and not options.policy else here.terms(options.policy).maps
    laps = options.laps or (before.laps if before else DEFAULT_LAPS)
    entry = Entry(entrants=tuple(entrants.values()), maps=maps, laps=laps)
    if entry.games > MAX_GAMES:
        raise BadInput(
            f"That is {entry.games:,} games, over the limit of {MAX_GAMES:,}. "
            "Take fewer bots, maps or --laps."
        )
    return entry


def _tidy(name: str) -> str:
    """Drops the slash with which a shell completes a folder, so that it names the same bot."""
    return Path(name).as_posix() if Path(name).is_dir() else name


def _entrant(here: Checkout, name: str, releases: list[Release]) -> Entrant:
    found = find_version(here, name, releases)
    if found.release:
        return _released(found.release)
    # A name such as HEAD will mean another commit tomorrow, so the commit's own name is used.
    moving = found.commit and re.search(r"^(HEAD|@)$|[~^]|@\{", name)
    return Entrant(name=found.commit[:SHORT] if found.commit and moving else name, bot=found.bot)


def _released(release: Release) -> Entrant:
    return Entrant(name=release.name, bot=release.bot, release=release.number)
