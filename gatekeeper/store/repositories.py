"""GitHub's repositories are known by their id, so that a rename or a transfer loses nothing.

Every other table files a repository under its key, which is the name that it had when it was first
seen and never changes.
"""

import threading

import sqlalchemy as sa

from gatekeeper.store.store import Store
from gatekeeper.store.tables import repositories

_learning = threading.Lock()


def learn(store: Store, github_id: int, name: str) -> str:
    """Notes a repository's present name, and returns its key."""
    with _learning, store.db.begin() as connection:
        known = connection.execute(repositories.select().filter_by(id=github_id)).first()
        if known and known.name == name:
            return str(known.key)
        # Any repository that had this name before has lost it.
        connection.execute(repositories.update().filter_by(name=name).values(name=None))
        if known:
            connection.execute(repositories.update().filter_by(id=github_id).values(name=name))
            return str(known.key)
        taken = connection.execute(repositories.select().filter_by(key=name)).first()
        key = f"{name}-{github_id}" if taken else name
        connection.execute(repositories.insert(), {"id": github_id, "key": key, "name": name})
        return key


def contradicts(store: Store, github_id: int, name: str) -> bool:
    """Whether the store knows this id by another name, or this name by another id."""
    same_id, same_name = repositories.c.id == github_id, repositories.c.name == name
    with store.db.connect() as connection:
        found = connection.execute(repositories.select().where(same_id | same_name))
        return any((row.id, row.name) != (github_id, name) for row in found)


def key_by_id(store: Store, github_id: int) -> str | None:
    with store.db.connect() as connection:
        return connection.scalars(sa.select(repositories.c.key).filter_by(id=github_id)).first()


def present_names(store: Store) -> dict[str, str | None]:
    """The present name of each repository, by its key.

    The name is None if another repository has taken it and GitHub has not yet given the new one.
    """
    with store.db.connect() as connection:
        return {row.key: row.name for row in connection.execute(repositories.select())}


def key_of(store: Store, typed: str) -> str | None:
    """The key of the repository called OWNER/NAME. Letter case is ignored, as on GitHub."""
    named = sa.func.lower(repositories.c.name) == typed.lower()
    with store.db.connect() as connection:
        return connection.scalars(sa.select(repositories.c.key).where(named)).first()
