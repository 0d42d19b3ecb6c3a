"""What belongs to a repository as a whole: its policy, progress, releases and league."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import HTTPException, Query

from gatekeeper.check import history
from gatekeeper.policy.explanation import Explanation, explain, sentences
from gatekeeper.releases.release import Release, releases_of
from gatekeeper.releases.trial import History, Trial
from gatekeeper.report.html.progress import Progress
from gatekeeper.store import tables
from gatekeeper.studies.league import season
from gatekeeper.studies.league.scoring import League
from gatekeeper.studies.progress import points_of
from gatekeeper.values import Value, digest
from gatekeeper.web.site.access import team
from gatekeeper.web.site.publishing import Views
from gatekeeper.web.site.state import MAX_NUMBER, Here, Site

CURVE_ELOS = (-150, -100, -75, -50, -25, 0, 25, 50, 100)
RELEASES_A_PAGE = 10
"""A page is short, because each release loads its trial, which reads all the ladder's battles."""

views = Views(team)


class _OfRepository(Value):
    repository: str | None
    repositories: list[str]
    """The repositories that have something to show on this page."""


class PolicyView(_OfRepository):
    run: int | None = None
    origin: str = ""
    sentences: tuple[str, ...] = ()


class ProgressView(_OfRepository):
    progress: Progress


class ReleasesView(_OfRepository):
    releases: list[Release]
    """The newest release comes first."""
    older: int | None
    """The `before` of the next page."""


class LeagueView(_OfRepository):
    league: League | None = None
    bot: str | None = None
    matrix: tuple[list[float | None], ...] = ()
    """Each bot's score against each other, in the order of the ranking."""


def _choose(site: Site, table: sa.Table, asked: str | None) -> tuple[str | None, list[str]]:
    query = sa.select(table.c.repository).distinct().order_by(table.c.repository)
    with site.store.db.connect() as connection:
        known = list(connection.scalars(query))
    return asked or next(iter(known), None), known


@views.page("/policy", "policy.html")
def policy(
    site: Here,
    repository: str | None = None,
    run: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
) -> PolicyView:
    """A run's policy in plain sentences. By default, the run is the repository's latest."""
    _, known = _choose(site, tables.runs, repository)
    for stored in [site.run(run)] if run else history.latest(site.store, 1, repository):
        terms = stored.plan.terms
        return PolicyView(
            repository=stored.plan.request.repository,
            repositories=known,
            run=stored.id,
            origin=terms.origin,
            sentences=tuple(sentences(terms)),
        )
    return PolicyView(repository=repository, repositories=known)


@views.page("/policy/curve", "curve.html")
def curve(site: Here, run: Annotated[int, Query(ge=1, le=MAX_NUMBER)]) -> Explanation:
    """The chance that a run's policy passes a change of each strength."""
    plan = site.run(run).plan
    terms, scores = plan.terms, history.baseline_scores(site.store, plan.request.repository)
    if (key := digest(terms.digest, scores)) not in site.curves:
        site.curves[key] = explain(terms, CURVE_ELOS, None, scores)
    return site.curves[key].model_copy(update={"policy": terms.origin})


@views.page("/progress", "progress.html")
def progress(site: Here, repository: str | None = None) -> ProgressView:
    """The default branch's strength and headline KPIs, over its versions."""
    repository, known = _choose(site, tables.progress, repository)
    name = repository or ""
    found = Progress.of(points_of(site.store, name), releases_of(site.store, name))
    return ProgressView(repository=repository, repositories=known, progress=found)


@views.page("/releases", "releases.html")
def releases(site: Here, repository: str | None = None, before: int = MAX_NUMBER) -> ReleasesView:
    """The versions that were shipped."""
    repository, known = _choose(site, tables.releases, repository)
    found = [each for each in releases_of(site.store, repository or "") if each.number < before]
    shown = found[::-1][:RELEASES_A_PAGE]
    older = shown[-1].number if found[RELEASES_A_PAGE:] else None
    return ReleasesView(repository=repository, repositories=known, releases=shown, older=older)


@views.page("/releases/{number}", "release.html")
@views.page("/releases/{number}/trial", "trial.html")
def trial(site: Here, number: int, repository: str) -> Trial:
    """A release's ladder results against its predecessor's."""
    past = History.read(site.store, repository)
    for release in past.releases:
        if release.number == number:
            return past.trial(release)
    raise HTTPException(404, f"There is no release r{number}.")


@views.page("/league", "league.html")
def league(site: Here, repository: str | None = None, bot: str | None = None) -> LeagueView:
    """The ranking and the pairings, and one bot's in detail: by default the leader's."""
    repository, known = _choose(site, tables.leagues, repository)
    if not (repository and (played := season.season_of(site.store, repository))):
        return LeagueView(repository=repository, repositories=known)
    standings = season.standings(played, History.read(site.store, repository), bot)
    names = [standing.bot for standing in standings.ranking]
    scores = {(met.bot, met.opponent): met.score for met in standings.pairings}
    return LeagueView(
        repository=repository,
        repositories=known,
        league=standings,
        bot=standings.same_as.get(bot, bot) if bot else names[0],
        matrix=tuple([scores.get((row, column)) for column in names] for row in names),
    )
