"""The schema. Every change to it needs a migration, and a new REVISION."""

from sqlalchemy import Boolean, Column, Float, Integer, MetaData, String, Table, Text, false

REVISION = "0001"

metadata = MetaData()

# Times are seconds since the epoch, which every database stores alike.
records = Table(
    "records",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("job", Text, nullable=False),
    Column("record", Text, nullable=False),
    Column("created_at", Float, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository", Text, nullable=False, index=True),
    Column("policy_digest", String(64), nullable=False),
    Column("plan", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("cancelled", Boolean, nullable=False, server_default=false()),
    Column("report", Text),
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
    # Both stay empty until the attempt's games have been shown.
    Column("number", Integer),
    Column("verdict", String(16)),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("value", Text, nullable=False),
)
