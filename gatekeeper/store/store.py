"""The database and the blobs of one installation."""

import secrets
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import RECORD, Job, Record
from gatekeeper.store import tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.tables import REVISION

DAY = 24 * 3600

_RECORD_BY_KEY = sa.select(tables.records.c.record).where(
    tables.records.c.key == sa.bindparam("key")
)
MIGRATIONS = Path(__file__).with_name("migrations")


@dataclass(frozen=True)
class Store:
    db: sa.Engine
    blobs: Blobs

    @classmethod
    def open(cls, home: Path, database_url: str | None = None) -> "Store":
        try:
            # A team's bots and replays are secrets from its rivals.
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"{error}. Set GATEKEEPER_HOME to a folder you can write.") from error
        url = database_url or sa.URL.create("sqlite", database=str(home / "gatekeeper.sqlite"))
        return cls(connect(url, home / "migration.lock"), Blobs(home / "blobs"))

    def find(self, job: Job) -> Record | None:
        with self.db.connect() as connection:
            found = connection.scalar(_RECORD_BY_KEY, {"key": job.key})
        record = RECORD.validate_json(found) if found else None
        # Doing the job again puts back a blob that was lost or found damaged.
        return record if record and all(name in self.blobs for name in record.outputs) else None

    def save(self, job: Job, record: Record, worker: str | None = None) -> None:
        """The first record of a job stands while its blobs do, so a repeat changes nothing."""
        row = {
            "key": job.key,
            "job": job.model_dump_json(),
            "record": record.model_dump_json(),
            "created_at": time.time(),
            "worker": worker,
        }
        try:
            with self.db.begin() as connection:
                connection.execute(tables.records.insert(), row)
        except sa.exc.IntegrityError:
            if not self.find(job):
                self.replace(tables.records, [row])

    def renew(self, keys: Iterable[str]) -> None:
        """Records that are used again age from now, to the day, so that `gc` leaves them."""
        now, records = time.time(), tables.records
        aged = records.c.key == sa.bindparam("used"), records.c.created_at < now - DAY
        if rows := [{"used": key} for key in keys]:
            with self.db.begin() as connection:
                connection.execute(records.update().where(*aged).values(created_at=now), rows)

    def secret(self, name: str) -> str:
        """A random value, made on first use and then kept."""
        self.insert_once(tables.secrets, name=name, value=secrets.token_hex(32))
        with self.db.connect() as connection:
            query = sa.select(tables.secrets.c.value).where(tables.secrets.c.name == name)
            return str(connection.execute(query).scalar_one())

    def replace(self, table: sa.Table, rows: Sequence[Mapping[str, object]]) -> None:
        """Write all of the rows or none, each in place of any with its key."""
        same = table.delete().where(*(key == sa.bindparam(key.name) for key in table.primary_key))
        if rows:
            with self.db.begin() as connection:
                connection.execute(same, rows)
                connection.execute(table.insert(), rows)

    def insert_once(self, table: sa.Table, /, **row: object) -> None:
        with suppress(sa.exc.IntegrityError), self.db.begin() as connection:
            connection.execute(table.insert(), row)


def connect(url: str | sa.URL, lock: Path) -> sa.Engine:
    try:
        engine = sa.create_engine(url, max_overflow=-1)
        if engine.dialect.name == "sqlite":
            sa.event.listen(engine, "connect", _tune_sqlite)
        with FileLock(lock), engine.begin() as connection:
            if _revision(connection) != REVISION:
                _migrate(connection)
    except (sa.exc.ArgumentError, sa.exc.DBAPIError, ImportError) as error:
        cause = getattr(error, "orig", error)
        raise BadInput(
            f"The database cannot be opened: {cause}. "
            "Check GATEKEEPER_HOME and GATEKEEPER_DATABASE_URL."
        ) from error
    return engine


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in "busy_timeout=30000", "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON":
        connection.execute(f"PRAGMA {pragma}")


def _revision(connection: sa.Connection) -> str | None:
    """Read without Alembic, whose import alone takes a fifth of a second."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(sa.text("SELECT version_num FROM alembic_version")).scalar()


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config, util

    if connection.dialect.name == "sqlite":
        # The driver opens no transaction for DDL, and Ctrl-C must not leave half a schema.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(settings, "head")
    except util.CommandError as error:
        raise BadInput(
            f"The database was written by a newer Gatekeeper ({error}). Upgrade this one."
        ) from error
