"""A version of the bot that was shipped, and the stored list of them."""

from collections.abc import Iterable

import sqlalchemy as sa

from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.results import Row, Verdict
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import SwitchValue
from gatekeeper.games.jobs import Hash
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.policy.model import TrialRule
from gatekeeper.store.store import Store
from gatekeeper.store.tables import releases
from gatekeeper.values import Value
from gatekeeper.wording import listed


class Release(Value):
    repository: str
    number: int
    created_at: float
    commit: str | None
    pull: int | None
    bot: Bot
    """Its `source` is the blob of the files to upload, zipped."""
    artifact: Hash
    toolkit: str
    rule: TrialRule
    """The trial's rule, which is frozen before the first battle."""
    run: int | None = None
    verdict: Verdict | None = None
    tested: bool = False
    """Whether that run's candidate is this bot."""
    switches: dict[str, SwitchValue] = {}  # noqa: RUF012 (pydantic copies defaults)
    predicted: tuple[Row, ...] = ()
    """The KPIs of that run's census."""
    kpis: KpiRequest = KpiRequest()
    """The KPIs that the run measured beyond the standard ones. The trial measures them too."""
    rolled_back_to: int | None = None
    plays_like: int | None = None
    """A failed or rolled-back release, to which its check proved it equivalent."""
    examined: bool = False
    """Whether that run was one of `gatekeeper release`, and passed."""
    gates: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """The summary of each gate that this bot passed."""
    lacks: tuple[str, ...] | None = None
    """The tests of a full release that this one lacked. It is None if that is not known."""

    @property
    def name(self) -> str:
        return release_name(self.number)

    @property
    def doubt(self) -> str | None:
        """Why it cannot be said to have passed its check."""
        if self.run is None:
            return "No finished check has tested these files."
        if not self.tested:
            return f"What merged is not what was tested: run {self.run} played another build."
        if self.verdict != "pass":
            return f"Its check, run {self.run}, ended as {self.verdict}."
        if self.plays_like:
            like = release_name(self.plays_like)
            return f"Its check only shows that it plays like {like}, which was in doubt."
        return None

    @property
    def caveat(self) -> str | None:
        """A sentence on the tests of a full release that this one lacked, if it lacked any."""
        again = "" if self.examined else f" To test it: gatekeeper release {self.name}"
        if self.lacks is None:
            return f"No safety gate is on record as having played {self.name}.{again}"
        if self.lacks:
            return (
                f"{self.name} had less than a full release: it lacks {listed(self.lacks)}.{again}"
            )
        return None


def release_name(number: int) -> str:
    return f"r{number}"


def named(known: list[Release], name: str) -> Release | None:
    """The release that `r3`, `R3` or `3` names."""
    spelt = "r" + name.strip().lower().removeprefix("r")
    return next((release for release in known if release.name == spelt), None)


def choose(known: list[Release], name: str | None) -> Release:
    """The named release, or else the latest."""
    if not known:
        raise BadInput(
            "There are no releases yet. Make one with `gatekeeper release`, or see the "
            "service's by setting GATEKEEPER_LADDER_REPOSITORY to its OWNER/NAME."
        )
    if found := named(known, name) if name else known[-1]:
        return found
    raise BadInput(f"There is no release '{name}'. The latest is {known[-1].name}.")


def releases_of(store: Store, repository: str) -> list[Release]:
    """A repository's releases, the oldest first."""
    return store.load(releases, repository, Release)


def repositories(store: Store) -> list[str]:
    with store.db.connect() as connection:
        return list(connection.scalars(sa.select(releases.c.repository).distinct()))


def known_as(typed: str, names: Iterable[str]) -> str | None:
    """The name that matches OWNER/NAME as typed. Letter case is ignored, as on GitHub."""
    return next((name for name in names if name.lower() == typed.lower()), None)


def add(store: Store, release: Release) -> None:
    key = {"repository": release.repository, "number": release.number}
    with store.db.begin() as connection:
        connection.execute(releases.insert(), key | {"body": release.model_dump_json()})


def update(store: Store, release: Release) -> None:
    row = releases.update().filter_by(repository=release.repository, number=release.number)
    with store.db.begin() as connection:
        connection.execute(row.values(body=release.model_dump_json()))
