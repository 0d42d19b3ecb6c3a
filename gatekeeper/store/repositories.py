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
        # Whichever had the name before has lost it.
        connection.execute(repositories.update().filter_by(name=name).values(name=None))
        if known:
            connection.execute(repositories.update().filter_by(id=github_id).values(name=name))
            return str(known.key)
        taken = connection.execute(repositories.select().filter_by(key=name)).first()
        key = f"{name}-{github_id}" if taken else name
        connection.execute(repositories.insert(), {"id": github_id, "key": key, "name": name})
        return key


def contradicts(store: Store, github_id: int, name: str) -> bool:
    """Whether that repository is known by another name, or that name as another's."""
    same_id, same_name = repositories.c.id == github_id, repositories.c.name == name
    with store.db.connect() as connection:
        found = connection.execute(repositories.select().where(same_id | same_name))
        return any((row.id, row.name) != (github_id, name) for row in found)


def key_by_id(store: Store, github_id: int) -> str | None:
    with store.db.connect() as connection:
        return connection.scalars(sa.select(repositories.c.key).filter_by(id=github_id)).first()


def present_names(store: Store) -> dict[str, str | None]:
    """By key. One has none if another has taken its name, until GitHub tells of its new one."""
    with store.db.connect() as connection:
        return {row.key: row.name for row in connection.execute(repositories.select())}


def key_of(store: Store, typed: str) -> str | None:
    """GitHub ignores the letter case of OWNER/NAME, so people do too."""
    named = sa.func.lower(repositories.c.name) == typed.lower()
    with store.db.connect() as connection:
        return connection.scalars(sa.select(repositories.c.key).where(named)).first()
