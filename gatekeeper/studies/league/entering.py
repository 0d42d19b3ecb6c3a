"""From what `league run` was given to the league's entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.errors import BadInput
from gatekeeper.releases.recording import pin_version
from gatekeeper.releases.release import Release, choose, named, releases_of
from gatekeeper.studies.league.season import Entrant, Entry, number_of, season_of

DEFAULT_LAPS = 2
MAX_GAMES = 200_000


@dataclass(frozen=True)
class LeagueOptions:
    joining: Sequence[str]
    all_releases: bool
    leaving: Sequence[str]
    laps: int | None
    policy: str | None


def enter(workspace: Workspace, repository: str, options: LeagueOptions) -> Entry:
    """The bots, maps and laps stay as they were, except for what is named."""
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
        for entrant in (_entrant(here, _tidy(name), releases) for name in options.joining):
            entrants[entrant.name] = entrant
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
    """A shell completes a folder with a slash, and that is the same bot."""
    return Path(name).as_posix() if Path(name).is_dir() else name


def _entrant(here: Checkout, name: str, releases: list[Release]) -> Entrant:
    if not Path(name).exists() and not name.isdecimal() and (release := named(releases, name)):
        return _released(release)
    return Entrant(name=name, bot=pin_version(here, name)[0])


def _released(release: Release) -> Entrant:
    return Entrant(name=release.name, bot=release.bot, release=release.number)
