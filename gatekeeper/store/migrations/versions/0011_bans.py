"""A ban says whether the verdicts that rested on the worker have been withdrawn."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    pending = sa.Column("pending", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("banned_workers", pending)
