"""In each of the service's loops, one bad item neither starves the rest nor stays for ever."""

import threading
import time
from dataclasses import replace

import pytest

from gatekeeper import clock
from gatekeeper.change.plan import SERVICE
from gatekeeper.change.workspace import Workspace
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.demo.standin.github import INSTALLATION
from gatekeeper.github.app import GitHubApp
from gatekeeper.github.events import EVENT, PullChanged
from gatekeeper.jobs.background import GIVE_UP_SECONDS, Failures
from gatekeeper.policy.model import TrialRule
from gatekeeper.releases import recording
from gatekeeper.releases.battles import Battle, LadderGame, save_battles
from gatekeeper.service import outbox
from gatekeeper.service.checks import Checks
from gatekeeper.service.conclusions import QUEUED
from gatekeeper.service.inbox import Inbox
from gatekeeper.service.releasing import Releasing, note_merge
from gatekeeper.service.triage import Triage
from gatekeeper.service.trials import CHECK_NAME, Trials
from gatekeeper.store import tables
from tests.releases.team import files_of
from tests.service.deployment import count

HERE, GONE = "team/bot", "team/a-deleted-one"


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with stand_in(tmp_path_factory.mktemp("github")) as github:
        github.hosted = github.create_repository(HERE, {})
        github.pull = github.open_pull(github.hosted, {"notes.txt": ""})
        yield github


@pytest.fixture
def workspace(github, tmp_path):
    return Workspace.open(github.service_settings(tmp_path), host=SERVICE)


@pytest.fixture
def app(workspace):
    return GitHubApp(workspace.settings)


@pytest.fixture
def requests_after(github, monkeypatch):
    """Lets time pass, takes a step, and counts what that asked of GitHub."""

    def counted(seconds, step):
        before = len(github.calls)
        monkeypatch.setattr(clock, "_AT_ZERO", clock._AT_ZERO + seconds)
        step()
        return len(github.calls) - before

    return counted


def test_the_sweep_passes_over_an_installation_and_a_repository_that_fail(workspace, app):
    store, listed = workspace.store, app.repositories_of
    app.installations = lambda: [INSTALLATION + 1, INSTALLATION]
    app.repositories_of = lambda installation: {"no name": "main"} | listed(installation)
    Triage(workspace, app, Checks(store), Inbox(store, 1), None).sweep()
    with store.db.connect() as connection:
        events = [
            EVENT.validate_json(row.event) for row in connection.execute(tables.inbox.select())
        ]
    assert [event.repository for event in events] == [HERE]


def test_an_unreadable_event_holds_up_no_other_and_a_reminder_leaves_no_row(workspace):
    store, heard = workspace.store, []
    store.insert_once(tables.inbox, delivery="1", event="{}", created_at=0, tries=0, due_at=0)
    inbox, event = Inbox(store, 1), PullChanged(repository=HERE, number=1)
    inbox.remind(event)
    handled = [inbox.handle_next(lambda event, _: heard.append(event)) for _ in range(3)]
    assert (handled, heard) == ([True, True, False], [event])
    assert count(store, tables.inbox) == 1


def test_a_step_of_the_clock_during_a_retry_delays_nothing(workspace, monkeypatch):
    inbox, event, heard = Inbox(workspace.store, 0), PullChanged(repository=HERE, number=1), []
    with monkeypatch.context() as stepped:
        now = time.time
        stepped.setattr(time, "time", lambda: now() + 3600)
        inbox.remind(event)
        inbox.handle_next(lambda *_: 1 / 0)
    inbox.handle_next(lambda event, tries: heard.append((event, tries)))
    assert heard == [(event, 1)]


def test_a_wait_that_was_stored_under_a_wrong_clock_is_over_after_a_restart(workspace, monkeypatch):
    inbox = Inbox(workspace.store, 5)
    with monkeypatch.context() as earlier_process:
        earlier_process.setattr(clock, "_AT_ZERO", clock._AT_ZERO + 3600)
        inbox.remind(PullChanged(repository=HERE, number=1))
        inbox.handle_next(lambda *_: 1 / 0)
        failures = Failures().one_more()
        assert not (inbox.handle_next(print) or failures.due(5))
    assert inbox.handle_next(print) and failures.due(5)


def test_a_reminder_counts_while_an_equal_one_waits_or_is_in_hand(workspace):
    inbox, event = Inbox(workspace.store, 100), PullChanged(repository=HERE, number=1)
    inbox.remind(event)
    assert inbox.handle_next(lambda *_: 1 / 0)
    inbox.remind(event)
    assert inbox.handle_next(lambda *_: inbox.remind(event))
    assert [inbox.handle_next(print) for _ in range(2)] == [True, False]


def test_a_message_that_crashes_the_client_holds_up_no_other(github, workspace, app):
    with workspace.store.db.begin() as connection:
        for repository in "no name", HERE:
            outbox.post(connection, outbox.CheckRun(repository, repository, "a" * 40, "x"), QUEUED)
    sender = outbox.Sender(workspace.store, app, workspace.settings)
    assert [sender.send_next() for _ in range(3)] == [True, True, False]
    assert github.hosted.checks_on("a" * 40, "x")


def test_a_merge_where_the_app_is_gone_is_given_up(github, workspace, app, requests_after):
    pull = replace(app.pull(HERE, 1), merge_sha=github.pull.head_sha)
    for repository in GONE, HERE:
        note_merge(workspace.store, repository, pull)
    step = Releasing(workspace, app, None, None, threading.Event()).release_merges
    step()
    assert count(workspace.store, tables.merges, tables.merges.c.repository == GONE) == 1
    assert count(workspace.store, tables.merges) == 1
    assert requests_after(0, step) == 0
    assert requests_after(GIVE_UP_SECONDS + 1, step) > 0
    assert count(workspace.store, tables.merges) == 0


def release(workspace, repository, caution):
    bot = workspace.pinner.bot(files_of(caution), "bot")
    version = recording.Version(bot, bot.source, f"{caution:040}", pull=1)
    return recording.record(workspace, repository, version, None, TrialRule())


def test_a_comment_that_cannot_be_posted_is_given_up(github, workspace, app, requests_after):
    for repository in GONE, "no name", HERE:
        release(workspace, repository, 1)
    step = Trials(workspace, app, None).follow
    step()
    assert github.pull.comments
    assert requests_after(GIVE_UP_SECONDS + 1, step) > 0
    assert requests_after(GIVE_UP_SECONDS, step) == 0


def test_a_trial_that_no_battle_can_decide_ends_its_check(github, workspace, app):
    _, second = (release(workspace, HERE, caution) for caution in (1, 2))
    played = {"ranked": True, "opponent": "Eels", "opponent_rating": 1800, "state": "closed"}
    games = (LadderGame(map="Kelp", score=1),)
    battles = [Battle(id=number, release=number, games=games, **played) for number in (1, 2)]
    save_battles(workspace.store, HERE, battles)
    Trials(workspace, app, None).follow()
    while outbox.Sender(workspace.store, app, workspace.settings).send_next():
        pass
    [check] = github.hosted.checks_on(second.commit, CHECK_NAME)
    assert check["conclusion"] == "cancelled"
    assert check["output"]["title"].startswith("Too few games: r1 has 1 ranked battle")
