"""Joins and starts all the parts of the service except its HTTP routes."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from gatekeeper.change.plan import SERVICE
from gatekeeper.change.workspace import Workspace
from gatekeeper.fleet.broker import Broker
from gatekeeper.fleet.executor import FleetExecutor
from gatekeeper.fleet.remote import RemoteOrders
from gatekeeper.fleet.roster import Roster
from gatekeeper.fleet.wire import Engine, worker_token
from gatekeeper.github.app import GitHubApp
from gatekeeper.jobs.background import Repeating
from gatekeeper.jobs.executor import Executor
from gatekeeper.service.checks import Checks
from gatekeeper.service.inbox import Inbox
from gatekeeper.service.judging import Judging
from gatekeeper.service.landings import Landings
from gatekeeper.service.links import Signer
from gatekeeper.service.outbox import Sender
from gatekeeper.service.releasing import Releasing
from gatekeeper.service.tracking import Tracking
from gatekeeper.service.triage import Triage
from gatekeeper.service.trials import Trials
from gatekeeper.settings import Settings
from gatekeeper.store.database import only_service


@dataclass(frozen=True)
class Coordinator:
    workspace: Workspace
    webhook_secret: str
    inbox: Inbox
    checks: Checks
    executor: Executor
    judging: Judging
    roster: Roster
    orders: RemoteOrders


@contextmanager
def coordinate(settings: Settings, jobs: int | None = None) -> Iterator[Coordinator]:
    """Runs the service. With no broker, it plays `jobs` games at a time itself."""
    secret = settings.require(
        "webhook_secret",
        "Without it anyone could start runs. Use the one that `gatekeeper app create` saves.",
    )
    workspace = Workspace.open(settings, host=SERVICE)
    store, retry = workspace.store, settings.retry_seconds
    github = GitHubApp(settings, store)
    signer = Signer.of(workspace)
    inbox, checks = Inbox(store, retry), Checks(store, signer)
    landings = Landings(workspace, github, signer)
    triage = Triage(workspace, github, checks, inbox, landings)
    roster = Roster(store, Engine.of(workspace.game), settings.lease_seconds, triage.start_over)
    with ExitStack() as running:
        running.callback(store.db.dispose)
        running.enter_context(
            only_service(settings.home, "Stop it, or set another GATEKEEPER_HOME.")
        )
        executor: Executor
        if settings.broker_url:
            worker_token(settings)
            broker = running.enter_context(Broker(settings.broker_url))
            executor = running.enter_context(FleetExecutor(store, roster, broker.send, settings))
        else:
            executor = running.enter_context(workspace.local_executor(jobs))
        judging = Judging(checks, workspace, executor)
        orders = RemoteOrders(executor, roster.engine, settings)
        running.callback(judging.stop)
        follow = Trials(workspace, github, signer).follow
        trials = Repeating(follow, settings.ladder_seconds, settings.ladder_seconds)
        stopping = threading.Event()
        releasing = Releasing(workspace, github, executor, trials.wake, stopping)

        def others_wait() -> bool:
            return bool(checks.unconcluded()) or orders.waiting

        tracking = Tracking(workspace, executor, signer, others_wait, stopping)
        for repeating in (
            trials,
            Repeating(roster.withdraw_verdicts, retry),
            Repeating(releasing.release_merges, retry),
            Repeating(Sender(store, github, settings).send_next, retry),
            Repeating(judging.start_missing, retry),
            Repeating(triage.handle_next_push, retry),
            Repeating(triage.handle_next, retry),
            Repeating(triage.sweep, settings.sweep_seconds, settings.sweep_seconds),
            Repeating(orders.drop_silent, retry),
            Repeating(lambda: landings.judge_next(executor, stopping), retry),
            Repeating(tracking.step, settings.idle_seconds, settings.idle_seconds),
        ):
            running.enter_context(repeating)
        running.callback(stopping.set)
        yield Coordinator(workspace, secret, inbox, checks, executor, judging, roster, orders)
