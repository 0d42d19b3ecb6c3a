"""The results of reviews, ablations, sweeps and tuning."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.String(64), nullable=False, unique=True),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
