"""Stored studies."""

import time

import sqlalchemy as sa

from gatekeeper.errors import BadInput
from gatekeeper.jobs.loop import GameCount
from gatekeeper.store.store import Store
from gatekeeper.store.tables import studies
from gatekeeper.studies.results import Result
from gatekeeper.values import Value, digest


class Study(Value):
    id: int
    repository: str
    subject: str
    """The bot, or where a review's games come from."""
    command: str
    created_at: float
    games: GameCount
    result: Result


def save(
    store: Store, repository: str, subject: str, command: str, games: GameCount, result: Result
) -> Study:
    """A study that is repeated with the same result keeps its first row."""
    key = digest(repository, subject, result)
    study = Study(
        id=0,
        repository=repository,
        subject=subject,
        command=command,
        created_at=time.time(),
        games=games,
        result=result,
    )
    store.insert_once(studies, key=key, repository=repository, body=study.model_dump_json())
    with store.db.connect() as connection:
        number = connection.scalar(sa.select(studies.c.id).filter_by(key=key))
    return study.model_copy(update={"id": number})


def get(store: Store, number: int) -> Study:
    for study in _select(store, studies.select().filter_by(id=number)):
        return study
    raise BadInput(f"There is no study {number}.")


def latest(store: Store, limit: int) -> list[Study]:
    return _select(store, studies.select().order_by(studies.c.id.desc()).limit(limit))


def _select(store: Store, query: sa.Executable) -> list[Study]:
    with store.db.connect() as connection:
        return [
            Study.model_validate_json(row.body).model_copy(update={"id": row.id})
            for row in connection.execute(query)
        ]
