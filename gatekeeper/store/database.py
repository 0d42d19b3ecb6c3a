"""Opening the database, and bringing it to today's schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from gatekeeper.errors import BadInput
from gatekeeper.store.sealed import DatabaseFault
from gatekeeper.store.tables import REVISION

MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_LOCK = "migration.lock"

_PRAGMAS = (
    "busy_timeout=30000",
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "cell_size_check=ON",
)


def sqlite_url(file: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(file))


def connect(url: str | sa.URL, home: Path) -> sa.Engine:
    try:
        url = sa.make_url(url)
        # Hosts often print `postgres`, and SQLAlchemy's default driver depends on its version.
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        engine = sa.create_engine(url, max_overflow=-1)
        if engine.dialect.name == "sqlite":
            sa.event.listen(engine, "connect", _tune_sqlite)
        with FileLock(home / MIGRATION_LOCK), engine.begin() as connection:
            if (revision := _revision(connection)) != REVISION:
                # An older service would go on writing rows that today's code takes for damaged.
                advice = "It is of another version, so stop it before this one opens the store."
                with only_service(home, advice) if revision else nullcontext():
                    _migrate(connection)
    except (sa.exc.ArgumentError, sa.exc.DBAPIError, ImportError, UnicodeError) as error:
        cause = getattr(error, "orig", error)
        raise BadInput(
            f"The database cannot be opened: {cause}. Check GATEKEEPER_HOME and "
            "GATEKEEPER_DATABASE_URL. If it is damaged, run `gatekeeper restore`."
        ) from error
    sa.event.listen(engine, "handle_error", _name_the_fault)
    return engine


@contextmanager
def only_service(home: Path, advice: str) -> Iterator[None]:
    """Holds the home's service lock. If a service has it, raises BadInput with the advice."""
    try:
        lock = FileLock(home / "service.lock", timeout=0).acquire()
    except Timeout:
        raise BadInput(f"Another service is using {home}. {advice}") from None
    with lock:
        yield


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Damaged text then fails its checksum, and not the whole query.
    connection.text_factory = lambda text: text.decode(errors="replace")
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _name_the_fault(context: sa.engine.ExceptionContext) -> Exception | None:
    error = context.sqlalchemy_exception
    # SQLite raises the bare class for a file that is malformed.
    failed = isinstance(error, sa.exc.OperationalError) or type(error) is sa.exc.DatabaseError
    return DatabaseFault(context.original_exception) if failed else None


def _revision(connection: sa.Connection) -> str | None:
    """The schema's revision. It is read without Alembic, which takes 0.2 s to import."""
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
