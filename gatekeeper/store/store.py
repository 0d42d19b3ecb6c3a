"""The database and the blobs of one installation."""

import json
import secrets
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from gatekeeper import disk
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import JOB, RECORD, GameRecord, Job, Record
from gatekeeper.store import tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.database import connect, sqlite_url
from gatekeeper.store.sealed import as_stored, unseal
from gatekeeper.values import Value

Body = TypeVar("Body", bound=Value)

DAY = 24 * 3600
DATABASE_FILE = "gatekeeper.sqlite"

_RECORD_BY_KEY = sa.select(*map(as_stored, tables.records.c["job", "record"])).where(
    tables.records.c.key == sa.bindparam("key")
)


@dataclass(frozen=True)
class Store:
    db: sa.Engine
    blobs: Blobs

    @classmethod
    def open(cls, home: Path, database_url: str | None = None) -> "Store":
        try:
            home.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"{error}. Set GATEKEEPER_HOME to a folder you can write.") from error
        file, blobs = home / DATABASE_FILE, Blobs(home / "blobs")
        # Tables are made before any blob is, so an empty database beside blobs has lost its rows.
        if not database_url and any(blobs) and file.exists() and not file.stat().st_size:
            raise BadInput(
                f"The database {file} has been emptied, and with it the runs and attempts. "
                "Run `gatekeeper restore`, or delete the file to start afresh."
            )
        return cls(connect(database_url or sqlite_url(file), home), blobs)

    def find(self, job: Job) -> Record | None:
        """The job's record. It is None if the record is missing or damaged, or has lost a blob."""
        with self.db.connect() as connection:
            row = connection.execute(_RECORD_BY_KEY, {"key": job.key}).first()
        asked, found = map(unseal, row or (None, None))
        # A damaged index leads to the row of another job, whose checksums are right.
        if not asked or not found or JOB.validate_json(asked).key != job.key:
            return None
        record = RECORD.validate_json(found)
        # A replay is checked only when it is read, since replays are large and few ever are.
        kept = self.blobs.__contains__ if isinstance(record, GameRecord) else self.blobs.is_whole
        return record if all(map(kept, record.outputs)) else None

    def save(self, job: Job, record: Record, worker: str | None = None) -> None:
        """Stores a job's record. An earlier record that is still whole is left as it is."""
        row = {
            "key": job.key,
            "job": job.model_dump_json(),
            "record": record.model_dump_json(),
            "created_at": time.time(),
            "worker": worker,
            "replay": record.replay if isinstance(record, GameRecord) else None,
        }
        try:
            with self.db.begin() as connection:
                connection.execute(tables.records.insert(), row)
        except sa.exc.IntegrityError:
            if not self.find(job):
                self.replace(tables.records, [row])

    def renew(self, keys: Iterable[str]) -> None:
        """Dates records from now, if they are over a day old, so that `gc` keeps what is in use."""
        now, records = time.time(), tables.records
        aged = records.c.key == sa.bindparam("used"), records.c.created_at < now - DAY
        if rows := [{"used": key} for key in keys]:
            with self.db.begin() as connection:
                connection.execute(records.update().where(*aged).values(created_at=now), rows)

    def forget_games(self, artifacts: Collection[str]) -> None:
        """Removes every game that one of these bots played, and what attempts kept of them."""
        records = tables.records
        theirs = sa.or_(*(records.c.job.contains(it) for it in artifacts))
        with self.db.begin() as connection:
            connection.execute(records.delete().where(records.c.replay.is_not(None), theirs))
        self.forget_evidence(artifacts)

    def forget_evidence(self, artifacts: Collection[str]) -> None:
        """The attempts of these bots keep their seeds, and are judged from games again."""
        attempts = tables.attempts
        with self.db.begin() as connection:
            for row in connection.execute(attempts.select()).all():
                if row.body and (row.candidate in artifacts or row.baseline in artifacts):
                    body = json.dumps(json.loads(row.body) | {"evidence": {}})
                    connection.execute(attempts.update().filter_by(id=row.id).values(body=body))

    def secret(self, name: str) -> str:
        """A random value, made on first use and then kept."""
        self.insert_once(tables.secrets, name=name, value=secrets.token_hex(32))
        with self.db.connect() as connection:
            query = sa.select(tables.secrets.c.value).where(tables.secrets.c.name == name)
            return str(connection.execute(query).scalar_one())

    def load(self, table: sa.Table, repository: str, model: type[Body]) -> list[Body]:
        """The bodies of a repository's rows in a table, in the order of their keys."""
        query = sa.select(table.c.body).filter_by(repository=repository)
        with self.db.connect() as connection:
            bodies = connection.scalars(query.order_by(*table.primary_key))
            return [model.model_validate_json(body) for body in bodies]

    def replace(self, table: sa.Table, rows: Sequence[Mapping[str, object]]) -> None:
        """Writes all of the rows or none. Each replaces any row with the same key."""
        same = table.delete().where(*(key == sa.bindparam(key.name) for key in table.primary_key))
        if rows:
            with self.db.begin() as connection:
                connection.execute(same, rows)
                connection.execute(table.insert(), rows)

    def insert_once(self, table: sa.Table, /, **row: object) -> None:
        with suppress(sa.exc.IntegrityError), self.db.begin() as connection:
            connection.execute(table.insert(), row)


def inserted_id(result: sa.CursorResult[Any]) -> int:
    """The id of the new row. RETURNING is not used, since SQLite has it only from 3.35."""
    assert result.inserted_primary_key
    return int(result.inserted_primary_key[0])
