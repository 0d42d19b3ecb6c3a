"""What lands on a default branch, and how strong its versions are."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for name, more in {
        "landings": [sa.Column("pending", sa.Boolean, nullable=False, index=True)],
        "progress": [],
    }.items():
        op.create_table(
            name,
            sa.Column("repository", sa.Text, primary_key=True),
            sa.Column("number", sa.Integer, primary_key=True),
            *more,
            sa.Column("body", sa.Text, nullable=False),
        )
