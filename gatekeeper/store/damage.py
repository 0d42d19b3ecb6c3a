"""Reading all of a database, to find what is damaged before anything depends on it."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from gatekeeper.store import tables
from gatekeeper.store.sealed import DatabaseFault, Sealed, as_stored, unseal
from gatekeeper.wording import counted

BATCH = 500


def find(db: sa.Engine) -> str | None:
    """What is damaged and how to mend it, or None if nothing is."""
    restore = "Run `gatekeeper restore`, or move the database away to start afresh."
    try:
        with db.connect() as connection:
            if db.dialect.name == "sqlite":
                said = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
                if said != "ok":
                    return f"The database is damaged ({said.splitlines()[-1]}). {restore}"
            damaged = {
                table.name: rows
                for table in tables.metadata.sorted_tables
                if (rows := len([*_damaged_rows(connection, table)]))
            }
    except DatabaseFault as fault:
        return f"The database is damaged ({fault.cause}). {restore}"
    if not damaged:
        return None
    where = ", ".join(f"{counted(rows, 'row')} of {name}" for name, rows in damaged.items())
    remade = "Run `gatekeeper gc`: those jobs are done again when they are wanted."
    return f"The database is damaged ({where}). {remade if [*damaged] == ['records'] else restore}"


def remove_damaged_records(db: sa.Engine) -> None:
    with db.connect() as connection:
        keys = [{"damaged": row.key} for row in _damaged_rows(connection, tables.records)]
    if keys:
        with db.begin() as connection:
            this = tables.records.c.key == sa.bindparam("damaged")
            connection.execute(tables.records.delete().where(this), keys)


def _damaged_rows(connection: sa.Connection, table: sa.Table) -> Iterator[Any]:
    sealed = [as_stored(column) for column in table.c if isinstance(column.type, Sealed)]
    # The other columns have no checksum, but reading them shows that they are there.
    others = [column for column in table.c if not isinstance(column.type, Sealed)]
    query = sa.select(*sealed, *others).execution_options(yield_per=BATCH)
    for row in connection.execute(query):
        if any(it is not None and unseal(it) is None for it in row[: len(sealed)]):
            yield row
