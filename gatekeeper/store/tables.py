"""The schema. Every change to it needs a migration, and a new REVISION."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    false,
)

from gatekeeper.store.sealed import Sealed

REVISION = "0011"

metadata = MetaData()

# Times are seconds since the epoch, which every database stores alike.
records = Table(
    "records",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("job", Sealed, nullable=False),
    Column("record", Sealed, nullable=False),
    # When the record was stored or last reused.
    Column("created_at", Float, nullable=False),
    # Empty for a job that was done on this machine.
    Column("worker", Text),
    # The replay of a game, so that a replay leads to its record.
    Column("replay", String(64), index=True),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository", Text, nullable=False, index=True),
    Column("policy_digest", String(64), nullable=False),
    Column("plan", Sealed, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("cancelled", Boolean, nullable=False, server_default=false()),
    Column("report", Sealed),
    # The figures so far, kept only while the run has no verdict.
    Column("figures", Sealed),
)

attempts = Table(
    "attempts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("lineage", Text, nullable=False),
    Column("claim", String(64), nullable=False),
    Column("baseline", String(64), nullable=False),
    Column("candidate", String(64), nullable=False),
    Column("candidate_code", String(64), nullable=False),
    Column("head_code", String(64), nullable=False),
    Column("created_at", Float, nullable=False),
    # Rows from before revision 0006 may lack these three. One without a number does not count.
    Column("number", Integer),
    Column("verdict", String(16)),
    Column("body", Sealed),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("value", Sealed, nullable=False),
)

inbox = Table(
    "inbox",
    metadata,
    Column("id", Integer, primary_key=True),
    # GitHub's name for the webhook. Empty for the service's own reminders.
    Column("delivery", Text, unique=True),
    Column("event", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("tries", Integer, nullable=False),
    # Empty once handled. The row stays, so that a second delivery is recognised.
    Column("due_at", Float, index=True),
    # The lowest is handled first.
    Column("rank", Integer, nullable=False, server_default="2"),
)

checks = Table(
    "checks",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("repository", Text, nullable=False),
    Column("ref", Text, nullable=False),
    Column("body", Sealed, nullable=False),
    Column("current", Boolean, nullable=False, index=True),
    # The buttons that its conclusion shows. Empty until it has one.
    Column("offers", Text),
)

grants = Table(
    "grants",
    metadata,
    Column("repository", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("button", String(20), primary_key=True),
    Column("scope", String(64), primary_key=True),
    Column("login", Text, nullable=False),
    Column("created_at", Float, nullable=False),
)

check_runs = Table(
    "check_runs",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("repository", Text, nullable=False),
    Column("head_sha", String(64), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("github_id", BigInteger),
    # Set before a request leaves, since it may arrive even if no answer does.
    Column("in_doubt", Boolean, nullable=False, server_default=false()),
    Column("completed", Boolean, nullable=False, server_default=false()),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("check_run", String(64), nullable=False),
    Column("status", String(16), nullable=False),
    Column("state", Sealed, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("due_at", Float, nullable=False),
    Column("urgent", Boolean, nullable=False, server_default=false()),
    # A message that replaces one in flight must not inherit its id.
    sqlite_autoincrement=True,
)

banned_workers = Table(
    "banned_workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    # True until the verdicts that rested on the worker's records have been withdrawn.
    Column("pending", Boolean, nullable=False, server_default=false()),
)

# The records that banned workers had returned. No run reads them.
distrusted_records = Table(
    "distrusted_records",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("worker", Text, primary_key=True),
    Column("job", Text, nullable=False),
    Column("record", Text, nullable=False),
    Column("created_at", Float, nullable=False),
)

repositories = Table(
    "repositories",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False, unique=True),
    Column("name", Text),
)

# Those who are signed in to the pages.
sessions = Table(
    "sessions",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("created_at", Float, nullable=False),
)

studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", String(64), nullable=False, unique=True),
    Column("repository", Text, nullable=False),
    Column("body", Sealed, nullable=False),
)


def _by_repository(name: str, *columns: Column[Any]) -> Table:
    repository = Column("repository", Text, primary_key=True)
    return Table(name, metadata, repository, *columns, Column("body", Sealed, nullable=False))


leagues = _by_repository("leagues")
ladders = _by_repository("ladders")
battles = _by_repository("battles", Column("id", BigInteger, primary_key=True))
releases = _by_repository("releases", Column("number", Integer, primary_key=True))
# Merged pull requests that the service has yet to make releases of.
merges = _by_repository("merges", Column("number", Integer, primary_key=True))
# What GitHub has been told of each release.
trial_posts = _by_repository("trial_posts", Column("number", Integer, primary_key=True))
# Each tip that a default branch has had. One is pending until its check has concluded.
landings = _by_repository(
    "landings",
    Column("number", Integer, primary_key=True),
    Column("pending", Boolean, nullable=False, index=True),
)
progress = _by_repository("progress", Column("number", Integer, primary_key=True))
