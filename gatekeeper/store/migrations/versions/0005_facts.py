"""Facts that were only in a report's words become fields: a run's base and pull request, and which
tables are of KPIs."""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _with_facts(value: dict[str, Any]) -> dict[str, Any]:
    if value.get("heading") == "KPI" and "rows" in value:
        value["of_kpis"] = True
    if {"repository", "change", "base", "head", "command"} <= value.keys():
        base = re.search(r"(?:^| at )([0-9a-f]{10})$", value["base"])
        pull = re.fullmatch(r"pull request (\d+)", value["change"])
        value |= {"base_commit": base and base[1], "pull": pull and int(pull[1])}
    return value


def upgrade() -> None:
    connection = op.get_bind()
    for name, column in ("runs", "plan"), ("runs", "report"), ("studies", "body"):
        table = sa.table(name, sa.column("id"), sa.column(column))
        for number in connection.scalars(sa.select(table.c.id)).all():
            if text := connection.scalar(sa.select(table.c[column]).filter_by(id=number)):
                text = json.dumps(json.loads(text, object_hook=_with_facts), ensure_ascii=False)
                connection.execute(table.update().filter_by(id=number).values({column: text}))
