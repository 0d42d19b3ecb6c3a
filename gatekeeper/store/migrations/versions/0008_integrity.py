"""Checksums, repositories by id, sessions, banned workers' records, and what is urgent."""

import sqlalchemy as sa
from alembic import op

from gatekeeper.store.sealed import seal

revision = "0008"
down_revision = "0007"

_SEALED = {
    "records": ("job", "record"),
    "runs": ("plan", "report", "figures"),
    "attempts": ("body",),
    "secrets": ("value",),
    "checks": ("body",),
    "outbox": ("state",),
    **dict.fromkeys(
        ("studies", "leagues", "ladders", "battles", "releases", "merges", "trial_posts"), ("body",)
    ),
}


def upgrade() -> None:
    for name, columns in _SEALED.items():
        _seal(sa.Table(name, sa.MetaData(), autoload_with=op.get_bind()), columns)
    # It starts empty. Each repository takes over its name's rows when GitHub first gives its id.
    op.create_table(
        "repositories",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text),
    )
    op.create_table(
        "sessions",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("created_at", sa.Float, nullable=False),
    )
    op.create_table(
        "distrusted_records",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("worker", sa.Text, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("created_at", sa.Float, nullable=False),
    )
    op.add_column("inbox", sa.Column("rank", sa.Integer, nullable=False, server_default="2"))
    op.add_column(
        "outbox", sa.Column("urgent", sa.Boolean, nullable=False, server_default=sa.false())
    )


def _seal(table: sa.Table, columns: tuple[str, ...]) -> None:
    connection = op.get_bind()
    this = [key == sa.bindparam(f"its_{key.name}") for key in table.primary_key]
    read, write = sa.select(*table.c[columns]).where(*this), table.update().where(*this)
    for key in connection.execute(sa.select(*table.primary_key)).mappings().all():
        place = {f"its_{name}": value for name, value in key.items()}
        row = connection.execute(read, place).mappings().one()
        sealed = {name: None if text is None else seal(text) for name, text in row.items()}
        connection.execute(write, place | sealed)
