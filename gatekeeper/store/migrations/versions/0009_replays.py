"""A replay leads to the records of its game."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_REPLAY = re.compile(r'{"kind":"game",[^{]*"replay":"([0-9a-f]{64})"')


def upgrade() -> None:
    op.add_column("records", sa.Column("replay", sa.String(64)))
    connection = op.get_bind()
    starts = connection.execute(sa.text("SELECT key, substr(record, 1, 200) FROM records")).all()
    games = [{"key": key, "replay": it[1]} for key, text in starts if (it := _REPLAY.match(text))]
    if games:
        connection.execute(sa.text("UPDATE records SET replay = :replay WHERE key = :key"), games)
    op.create_index("ix_records_replay", "records", ["replay"])
