"""What a run says of itself before it has a verdict."""

import json
from unittest.mock import Mock

import pytest

from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import figures, following, history, runner
from gatekeeper.jobs.loop import Outlook, Progress
from gatekeeper.jobs.steps import CutShort, Position
from gatekeeper.report import terminal
from gatekeeper.report.html.run import as_file
from gatekeeper.store import tables
from tests.repositories import GAIN, HARM, POLICY, Gatekeeper, params

SAFETY = "cpu: {scenarios: [worst64], rounds: 5, never_splits: true}\nunseen: {maps: 2}\n"


@pytest.fixture
def workspace(repo, tmp_path, monkeypatch):
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path / "home"))
    return Workspace.open()


def check(workspace, stop=None, **options):
    """The report, and each outlook. `stop` is called with the run once 30 games are shown."""
    run = history.start(workspace.store, pin_check(workspace, CheckOptions(**options)))
    outlooks = []

    def watch(progress):
        outlooks.extend(filter(None, [progress.outlook]))
        if stop and progress.position.done >= 30 and progress.position.stage != "screen":
            stop(run)

    with workspace.local_executor(1) as executor:
        return runner.execute(run, workspace, executor, watch), outlooks


def throw(error):
    def stop(_):
        raise error

    return stop


def next_attempt(workspace, repo):
    repo.commit({"bot/params.h": params(CAUTION=9)})
    return check(workspace)[0].attempt.number


@pytest.mark.proofs
@pytest.mark.parametrize(
    ("policy", "only"),
    [(POLICY, ()), (POLICY + SAFETY, ()), (POLICY + SAFETY, ("unseen",))],
    ids=["census", "safety", "only"],
)
def test_the_games_that_are_foreseen_are_those_that_are_played(workspace, repo, policy, only):
    repo.commit({".gatekeeper/policy.yaml": policy})
    repo.branch("gain", GAIN)
    report, outlooks = check(workspace, only=only)
    assert report.verdict == "pass"
    assert (outlooks[0].games, outlooks[0].seconds) == (report.games.played, None)


@pytest.mark.proofs
def test_the_time_is_that_of_the_stored_games_on_each_map(workspace, repo):
    repo.branch("gain", GAIN)
    check(workspace)
    store, records = workspace.store, tables.records
    ten, _ = history.get(store, 1).plan.terms.maps
    with store.db.begin() as connection:
        for row in connection.execute(records.select()).all():
            timed = json.loads(row.record)
            if timed["kind"] == "game":
                timed["seconds"] = 100 if ten.text in row.job else 1
            update = records.update().filter_by(key=row.key)
            connection.execute(update.values(record=json.dumps(timed)))
    fix = {"bot/params.h": params(AVOID_TRAPS=1), ".gatekeeper/changes/traps.yaml": "kind: fix\n"}
    repo.branch("traps", fix)
    report, [first, *_] = check(workspace)
    assert (first.games, first.untimed_maps) == (report.games.played, 0)
    assert report.games.reused
    assert first.seconds == first.games / 2 * (100 + 1)


def test_a_run_that_is_cut_short_shows_its_figures_and_resumes_its_attempt(workspace, repo):
    repo.branch("gain", GAIN)
    cut, _ = check(workspace, throw(CutShort("the budget ran out")))
    [table] = cut.gates[-1].tables
    assert cut.verdict == "inconclusive"
    assert table.title.startswith("No verdict: the census so far")
    assert table.rows[0].label == "pearls_by_100"
    assert table.rows[0].candidate > table.rows[0].baseline
    assert "better" not in terminal.render(cut)
    whole, _ = check(workspace)
    assert (whole.verdict, whole.attempt.number, whole.attempt.earlier) == ("pass", 1, ())
    assert figures.load(workspace.store, whole.run) is None


@pytest.mark.proofs
def test_stopping_a_run_leaves_its_figures_and_costs_no_attempt(workspace, repo):
    repo.branch("harm", HARM)
    with pytest.raises(KeyboardInterrupt):
        check(workspace, throw(KeyboardInterrupt()))
    shown = Gatekeeper(workspace.settings.home).run(repo.path, "runs", "show", 1)
    assert shown.stdout.startswith("No verdict: run 1 is unfinished.")
    assert next_attempt(workspace, repo) == 1


@pytest.mark.proofs
def test_a_run_that_is_under_way_shows_its_figures(workspace, repo, monkeypatch):
    monkeypatch.setattr(following, "SAVE_SECONDS", 0)
    repo.branch("gain", GAIN)
    seen = []

    def look(run):
        if not seen:
            shown = Gatekeeper(workspace.settings.home).json(repo.path, "runs", "show", run.id)
            seen.extend([shown, as_file(workspace, run.id)])

    report, _ = check(workspace, look)
    shown, page = seen
    assert (shown["state"], shown["verdict"]) == ("running", None)
    assert [gate["name"] for gate in shown["so_far"]["gates"]] == ["equivalence"]
    assert shown["so_far"]["table"]["title"] in page
    assert (report.verdict, report.attempt.number) == ("pass", 1)


def test_an_sprt_that_is_cut_short_shows_its_score(workspace, repo):
    policy = "version: 1\nbot: bot\nmaps: [maps/*.map]\nsprt: {}\n"
    repo.commit({".gatekeeper/policy.yaml": policy})
    repo.branch("harm", HARM)
    cut, outlooks = check(workspace, throw(CutShort("the budget ran out")))
    [row] = cut.gates[-1].tables[0].rows
    assert (outlooks[0].games, row.candidate < row.baseline) == (176, True)


def test_the_outlook_of_a_long_run_is_renewed_less_often(monkeypatch):
    forecast = Mock(**{"outlook.return_value": Outlook(games=16_000, untimed_maps=0)})
    clock = Mock(**{"monotonic.return_value": 0})
    monkeypatch.setattr(following, "Forecast", lambda *_: forecast)
    monkeypatch.setattr(following, "time", clock)
    monkeypatch.setattr(following, "figures", Mock())
    monkeypatch.setattr(following, "FigureKeeper", Mock())
    follower = following.Follower(Mock(), Mock(), Mock(), Mock())
    follower.expect(Mock(), list)
    for clock.monotonic.return_value in range(20):
        follower.follow(Progress(Position("games", 0, 16_000), None))
    assert forecast.outlook.call_count == 2
