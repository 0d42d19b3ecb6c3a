"""The service: its inbox, checks, grants, outbox and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _pull_requests()
    _outbox()
    op.add_column("records", sa.Column("worker", sa.Text))
    op.create_table(
        "banned_workers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("reason", sa.Text, nullable=False),
    )


def _pull_requests() -> None:
    op.create_table(
        "inbox",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("delivery", sa.Text, unique=True),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("created_at", sa.Float, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Float, index=True),
    )
    op.create_table(
        "checks",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("ref", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("current", sa.Boolean, nullable=False, index=True),
        sa.Column("offers", sa.Text),
    )
    op.create_table(
        "grants",
        sa.Column("repository", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("button", sa.String(20), primary_key=True),
        sa.Column("scope", sa.String(64), primary_key=True),
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("created_at", sa.Float, nullable=False),
    )


def _outbox() -> None:
    op.create_table(
        "check_runs",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("head_sha", sa.String(64), nullable=False, index=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("github_id", sa.BigInteger),
        sa.Column("in_doubt", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("completed", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("check_run", sa.String(64), nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.Float, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Float, nullable=False),
        sqlite_autoincrement=True,
    )
