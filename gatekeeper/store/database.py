"""Opening the database, at the schema that this version needs."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from gatekeeper.errors import BadInput
from gatekeeper.store.tables import REVISION

MIGRATIONS = Path(__file__).with_name("migrations")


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
