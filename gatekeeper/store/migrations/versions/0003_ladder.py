"""Leagues, releases, and what is known of a ladder."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name, keys in {
        "leagues": [],
        "ladders": [],
        "battles": [sa.Column("id", sa.BigInteger, primary_key=True)],
        "releases": [sa.Column("number", sa.Integer, primary_key=True)],
        "merges": [sa.Column("number", sa.Integer, primary_key=True)],
        "trial_posts": [sa.Column("number", sa.Integer, primary_key=True)],
    }.items():
        repository = sa.Column("repository", sa.Text, primary_key=True)
        op.create_table(name, repository, *keys, sa.Column("body", sa.Text, nullable=False))
