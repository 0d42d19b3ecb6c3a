import time
from unittest.mock import patch

import pytest

from gatekeeper import clock
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.demo.standin.github import INSTALLATION, Trouble
from gatekeeper.games.bots import Diagnostic
from gatekeeper.github import app
from gatekeeper.github.app import GitHubApp
from gatekeeper.github.check_runs import CheckState
from gatekeeper.service import outbox
from gatekeeper.service.conclusions import QUEUED, cancelled
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from tests.service.deployment import count, until

FAILED = CheckState(
    conclusion="failure",
    title="Fail: it does not build",
    summary="Details.",
    annotations=tuple(Diagnostic(file="a.c", line=n, message="é" * 50_000) for n in range(70)),
)
PASSED = CheckState(conclusion="success", title="Pass", summary="Details.")


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with stand_in(tmp_path_factory.mktemp("github")) as github:
        github.create_repository("team/bot", {})
        yield github


class Post:
    def __init__(self, github, home):
        settings = github.service_settings(home, retry_seconds=0.01)
        self.sender = outbox.Sender(Store.open(home), GitHubApp(settings), settings)
        self.arrived = github.repositories["team/bot"].check_runs
        for record in self.arrived, github.calls, github.troubles:
            record.clear()

    def __call__(self, *states, key="first", repository="team/bot"):
        with self.sender.store.db.begin() as connection:
            for state in states:
                outbox.post(connection, outbox.CheckRun(key, repository, "a" * 40, "check"), state)

    def drain(self):
        until(lambda: not self.sender.send_next() and not count(self.sender.store, tables.outbox))


@pytest.fixture
def post(github, tmp_path):
    return Post(github, tmp_path)


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_a_lost_answer_makes_no_twin_and_doubles_no_annotation(github, post, method, after_effect):
    github.troubles += [Trouble(502, method, "check-runs", after_effect=after_effect)]
    github.troubles += [Trouble(502, "GET", "check-runs")] * 2
    post(QUEUED, FAILED)
    post.drain()
    [run] = post.arrived
    assert (run["conclusion"], len(run["annotations"]), github.troubles) == ("failure", 50, [])


@pytest.mark.parametrize(
    ("trouble", "seconds"),
    [
        (lambda: Trouble(429, headers={"Retry-After": "90"}), 90),
        (lambda: Trouble(403, headers={"Retry-After": "90"}), 90),
        (lambda: Trouble(403, headers=spent(int(time.time()) + 900)), 900),
        (lambda: Trouble(403, message="You have exceeded a secondary rate limit."), 60),
        (lambda: Trouble(429), 60),
    ],
)
def test_nothing_is_sent_until_a_rate_limit_ends(github, post, trouble, seconds):
    post.sender.github.installed("team/bot", INSTALLATION)
    github.troubles.append(trouble())
    post(PASSED)
    with patch.object(app, "RATE_LIMIT_RETRIES", 6000):
        post.sender.send_next()
    post(PASSED, key="second")
    with later(seconds - 15):
        assert not post.sender.send_next()
        with pytest.raises(app.GitHubError, match="rate limit"):
            post.sender.github.open_pulls("team/bot")
        assert github.calls[-1].status in (403, 429)
    with later(seconds + 15):
        post.drain()
    assert len(post.arrived) == 2


def later(seconds):
    return patch.object(clock, "_AT_ZERO", clock._AT_ZERO + seconds)


def test_a_rate_limit_that_names_no_time_is_waited_out_for_longer_each_time(github, post):
    github.troubles += [Trouble(429, "POST", "check-runs"), Trouble(429, "GET", "check-runs")]
    post(PASSED)
    with patch.object(app, "RATE_LIMIT_RETRIES", 6000):
        for seconds, sent in (0, True), (90, True), (180, False), (240, True):
            with later(seconds):
                assert post.sender.send_next() == sent


def test_one_installations_rate_limit_holds_up_no_other(github, post):
    post.sender.github.installed("other/bot", INSTALLATION + 1)
    github.troubles.append(Trouble(429, headers={"Retry-After": "900"}))
    post(PASSED, key="held", repository="other/bot")
    post(PASSED)
    assert [post.sender.send_next() for _ in range(3)] == [True, True, False]
    assert [run["external_id"] for run in post.arrived] == ["first"]


def test_taking_a_pass_away_goes_first_and_waits_for_no_pause(post):
    post.sender.settings = post.sender.settings.model_copy(update={"github_write_seconds": 900})
    with post.sender.store.db.begin() as connection:
        for key in "abc":
            run = outbox.CheckRun(key, "team/bot", key * 40, "check")
            outbox.post(connection, run, QUEUED, urgent=key != "a")
    assert [post.sender.send_next() for _ in range(3)] == [True, True, False]
    assert [run["external_id"] for run in post.arrived] == ["b", "c"]


def test_every_request_names_the_version_of_the_api(github, post):
    post(QUEUED, PASSED)
    post.drain()
    assert {call.api_version for call in github.calls} == {"2022-11-28"}


def test_a_write_to_a_repositorys_old_name_arrives(github, post):
    hosted = github.create_repository("team/old", {})
    post(QUEUED, repository="team/old")
    post.drain()
    github.rename(hosted, "team/new")
    post(PASSED, repository="team/old")
    post.drain()
    assert [run["conclusion"] for run in hosted.check_runs] == ["success"]


def spent(reset):
    return {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset)}


def test_a_token_is_reused_and_replaced_before_it_expires(github, post):
    post(QUEUED, PASSED)
    post.drain()
    assert sum("access_tokens" in call.path for call in github.calls) == 1
    github.tokens.clear()
    post(PASSED, key="three hours later")
    with later(3 * 3600):
        post.drain()
    assert len(post.arrived) == 2
    assert 401 not in [call.status for call in github.calls]


def test_a_revoked_token_is_replaced(github, post):
    post(QUEUED)
    post.drain()
    github.tokens.clear()
    post(PASSED)
    post.drain()
    assert [run["conclusion"] for run in post.arrived] == ["success"]


def test_a_rejected_report_still_concludes(post):
    post(QUEUED, FAILED.model_copy(update={"summary": "é" * 40_000}))
    post.drain()
    [run] = post.arrived
    assert (run["conclusion"], run["output"]["title"]) == ("failure", FAILED.title)


def test_after_an_outage_a_pass_that_was_overtaken_never_shows(github, post):
    github.troubles += [Trouble(502, "POST", "check-runs")] * 3
    post(QUEUED, PASSED, cancelled("the base moved"))
    post(QUEUED, key="second")
    post.drain()
    shown = [(run["external_id"], run["conclusion"]) for run in post.arrived]
    assert shown == [("first", "cancelled"), ("second", None)]


def test_a_conclusion_that_has_arrived_is_final(post):
    post(FAILED)
    post.drain()
    post(PASSED)
    post.drain()
    assert [run["conclusion"] for run in post.arrived] == ["failure"]


def test_a_repository_that_is_gone_holds_up_no_other_and_is_given_up(post):
    post(PASSED, key="lost", repository="team/deleted")
    post(PASSED)
    until(lambda: post.sender.send_next() and post.arrived)
    assert count(post.sender.store, tables.outbox) == 1
    with patch.object(outbox, "GIVE_UP_SECONDS", 0):
        post.drain()
