"""The two credentials of the pages. Both end when the access token is changed."""

import hmac
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

import jwt
import sqlalchemy as sa

from gatekeeper.change.workspace import Workspace
from gatekeeper.releases.release import Release
from gatekeeper.store.store import Store
from gatekeeper.store.tables import runs
from gatekeeper.values import digest

SESSION_SECONDS = 30 * 24 * 3600
_ALGORITHM = "HS256"


@dataclass(frozen=True)
class Signer:
    _store: Store
    _secret: str
    _public_url: str | None

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """Without an access token there is none, and so nothing can be read."""
        settings = workspace.settings
        if not settings.access_token:
            return None
        # With the stored secret mixed in, a link is no help in guessing the token.
        secret = digest(workspace.store.secret("pages"), settings.access_token.get_secret_value())
        return cls(workspace.store, secret, settings.public_url)

    def key(self, run: int) -> str:
        """It opens that run alone, even if a restored backup gives its number to another."""
        query = sa.select(runs.c.created_at).filter_by(id=sa.literal(run, sa.BigInteger))
        with self._store.db.connect() as connection:
            created_at = connection.scalar(query)
        message = digest(run, created_at).encode()
        return hmac.digest(self._secret.encode(), message, "sha256").hex()[:32]

    def link(self, run: int) -> str | None:
        return self._public_url and f"{self._public_url}/runs/{run}?key={self.key(run)}"

    def trial_link(self, release: Release) -> str | None:
        """It has no key, so its reader signs in."""
        query = urlencode({"repository": release.repository})
        return self._public_url and f"{self._public_url}/releases/{release.number}?{query}"

    def session(self) -> str:
        return jwt.encode({"exp": int(time.time()) + SESSION_SECONDS}, self._secret, _ALGORITHM)

    def is_session(self, cookie: str) -> bool:
        with suppress(jwt.InvalidTokenError):
            return bool(jwt.decode(cookie, self._secret, [_ALGORITHM]))
        return False
