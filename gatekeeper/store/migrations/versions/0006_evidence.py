"""An attempt keeps its edit, its evidence and the reason for each result."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("body", sa.Text))
