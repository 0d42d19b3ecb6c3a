"""The service's state in Prometheus's format, read when it is asked for."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gatekeeper.fleet.executor import FleetExecutor
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.store import tables


@dataclass(eq=False)
class Metrics(Collector):
    service: Coordinator

    def collect(self) -> Iterator[GaugeMetricFamily]:
        service, executor = self.service, self.service.executor
        workers = service.roster.alive()
        waits = executor.waits() if isinstance(executor, FleetExecutor) else []
        unhandled = tables.inbox.c.due_at.is_not(None)
        free = shutil.disk_usage(service.workspace.settings.home).free
        for name, meaning, value in (
            ("inbox_events", "Events not yet handled.", self._count(tables.inbox, unhandled)),
            ("outbox_messages", "Messages not yet at GitHub.", self._count(tables.outbox)),
            ("checks_running", "Checks without a conclusion.", len(service.checks.unconcluded())),
            ("jobs_wanted", "Jobs that are waiting or under way.", len(executor.all_wanted())),
            ("queue_age_seconds", "The longest wait for a worker.", max(waits, default=0)),
            ("records", "Stored builds and games.", self._count(tables.records)),
            ("workers", "Workers that are alive.", len(workers)),
            ("worker_slots", "The jobs that they do at a time.", sum(w.slots for w in workers)),
            ("workers_banned", "Workers that failed a spot check.", len(service.roster.banned)),
            ("disk_free_bytes", "Free space under GATEKEEPER_HOME.", free),
        ):
            yield GaugeMetricFamily(f"gatekeeper_{name}", meaning, value)

    def _count(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
        query = sa.select(sa.func.count()).select_from(table).where(*conditions)
        with self.service.workspace.store.db.connect() as connection:
            return connection.execute(query).scalar_one()
