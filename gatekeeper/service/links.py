"""Signed links and sessions for the pages. Both expire, and end when the access token changes."""

import hmac
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

import sqlalchemy as sa

from gatekeeper import clock
from gatekeeper.change.workspace import Workspace
from gatekeeper.releases.release import Release
from gatekeeper.store.store import DAY, Store
from gatekeeper.store.tables import runs, sessions
from gatekeeper.values import digest

SESSION_SECONDS = 30 * DAY
LINK_SECONDS = 30 * DAY
"""A link lasts this long from its run's start. It shows seeds that other changes may share."""


@dataclass(frozen=True)
class Signer:
    _store: Store
    _secret: str
    _public_url: str | None

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """There is no signer without an access token, so the pages are then closed."""
        settings = workspace.settings
        if not settings.access_token:
            return None
        # With the stored secret mixed in, a link is no help in guessing the token.
        secret = digest(workspace.store.secret("pages"), settings.access_token.get_secret_value())
        return cls(workspace.store, secret, settings.public_url)

    def key(self, run: int) -> str:
        """The key opens only this run, even if a restored backup gives its number to another."""
        return self._signed(run, self._started(run))[:32]

    def opens(self, run: int, key: str) -> bool:
        fresh = clock.now() - (self._started(run) or 0) < LINK_SECONDS
        return fresh and hmac.compare_digest(key.encode(), self.key(run).encode())

    def link(self, run: int) -> str | None:
        return self._public_url and f"{self._public_url}/runs/{run}?key={self.key(run)}"

    def trial_link(self, release: Release) -> str | None:
        """This link has no key, so its reader must sign in."""
        query = urlencode({"repository": release.repository})
        return self._public_url and f"{self._public_url}/releases/{release.number}?{query}"

    def progress_link(self, repository: str) -> str | None:
        query = urlencode({"repository": repository})
        return self._public_url and f"{self._public_url}/progress?{query}"

    @property
    def cookie(self) -> str:
        """The session cookie's name. It is unique, because all ports of a host share cookies."""
        return f"gatekeeper_{self._signed()[:8]}"

    def session(self) -> str:
        """Starts a session and returns its cookie. The database holds only the cookie's hash."""
        cookie, now = secrets.token_urlsafe(), clock.now()
        with self._store.db.begin() as connection:
            connection.execute(
                sessions.delete().where(sessions.c.created_at < now - SESSION_SECONDS)
            )
            connection.execute(sessions.insert(), {"key": self._signed(cookie), "created_at": now})
        return cookie

    def is_session(self, cookie: str) -> bool:
        query = sa.select(sessions.c.created_at).filter_by(key=self._signed(cookie))
        # The error page for a failed database calls this too, so it must not raise.
        with suppress(OSError), self._store.db.connect() as connection:
            return clock.now() - (connection.scalar(query) or 0) < SESSION_SECONDS
        return False

    def end_session(self, cookie: str) -> None:
        with self._store.db.begin() as connection:
            connection.execute(sessions.delete().filter_by(key=self._signed(cookie)))

    def _started(self, run: int) -> float | None:
        query = sa.select(runs.c.created_at).filter_by(id=sa.literal(run, sa.BigInteger))
        with self._store.db.connect() as connection:
            return connection.scalars(query).first()

    def _signed(self, *parts: object) -> str:
        return hmac.digest(self._secret.encode(), digest(*parts).encode(), "sha256").hex()


def link_to(signer: Signer | None, subject: object) -> str | None:
    """The link to a check's run, if it has a run and the pages are open."""
    return signer.link(subject) if signer and isinstance(subject, int) else None
