import csv
import io

import pytest
from jsonschema import Draft202012Validator

from gatekeeper.arena.schedules import FIRST_FRESH_SEED
from gatekeeper.check import history, listing, runner
from gatekeeper.check.listing import GameRecorder
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.jobs.steps import CutShort
from gatekeeper.policy.model import TrialRule
from gatekeeper.releases import recording
from gatekeeper.releases.recording import Version
from gatekeeper.store.repositories import learn
from gatekeeper.web.server import listen, serving
from gatekeeper.web.site.app import create_site
from tests.releases.team import files_of
from tests.web.site.names import FORMULA_MAP


def games(team, **query):
    first = team.get("/api/v1/runs/1/games", params=query).json()
    pages = range(2, first["pages"] + 1)
    rest = (team.get("/api/v1/runs/1/games", params={**query, "page": n}).json() for n in pages)
    return [game for page in (first, *rest) for game in page["games"]]


def census(team):
    return team.get("/api/v1/runs/1").json()["report"]["gates"][-1]


def test_the_listed_games_are_those_behind_the_report_with_the_most_different_first(team):
    listed = games(team)
    assert len({game["number"] for game in listed}) == 80, "the second look was never played"
    [score] = (row for row in census(team)["tables"][0]["rows"] if row["label"] == "score")
    for arm in "baseline", "candidate":
        assert sum(game[arm]["score"] for game in listed) / 80 == pytest.approx(score[arm])
    gaps = [abs(game["candidate"]["score"] - game["baseline"]["score"]) for game in listed]
    assert gaps == sorted(gaps, reverse=True)
    assert (gaps[0], gaps[-1]) == (1, 0)


def test_each_filter_keeps_its_own_games(team):
    listed = games(team)
    for query, fits in [
        ({"map": FORMULA_MAP}, lambda game: game["map"] == FORMULA_MAP),
        ({"opponent": "sparring"}, lambda game: game["opponent"] == "sparring"),
        ({"outcome": "lost"}, lambda game: game["candidate"]["score"] == 0),
        (
            {"outcome": "better than its twin"},
            lambda g: g["candidate"]["score"] > g["baseline"]["score"],
        ),
    ]:
        assert 0 < len(found := games(team, **query)) < len(listed)
        assert found == list(filter(fits, listed))
    assert games(team, map_class="no such class") == games(team, fault="any") == []
    assert team.get("/api/v1/runs/2/games?fault=crash").json()["matching"] == 2


def test_the_path_ends_over_its_bound_at_the_look_that_passed(team):
    for path in census(team)["paths"]:
        *_, stop, unreached = path["points"]
        assert (stop["at"], unreached["at"], unreached["value"]) == (80, 160, None)
        assert stop["value"] > stop["high"] > stop["low"]


def test_the_profile_agrees_with_the_kpis_and_the_records(team, game):
    profile = team.get("/api/v1/runs/1/profile").json()["profile"]
    listed = games(team)
    replays = (team.get(f"/runs/1/replays/{g['candidate']['replay']}").content for g in listed)
    request = KpiRequest(names=("pearls_by_500",))
    eaten = [
        game.measure(replay, request)[each["side"]]["pearls_by_500"].value
        for replay, each in zip(replays, listed, strict=True)
    ]
    pearls = profile["courses"][1]
    assert pearls["candidate"][-1] == pytest.approx(sum(eaten) / len(eaten))
    assert pearls["candidate"][-1] - pearls["reach"][-1] > pearls["baseline"][-1]
    [costs] = profile["costs"]
    assert costs["candidate"][-1] == max(each["candidate"]["max_points"] for each in listed)


def test_the_csv_has_every_game_and_no_formula(team):
    rows = list(
        csv.DictReader(io.StringIO(team.get("/runs/1/games.csv").content.decode("utf-8-sig")))
    )
    assert len(rows) == 80
    assert "'=1+1;'@SUM(1)" in {row["map"] for row in rows}


def test_the_csv_gives_the_verdicts_figures_of_the_target(team):
    saved = team.get("/runs/1/games.csv?stage=census").content.decode("utf-8-sig")
    rows, target = list(csv.DictReader(io.StringIO(saved))), census(team)["tables"][0]["rows"][0]
    for arm in "baseline", "candidate":
        whole, compared, per = (
            sum(float(row[f"{arm}_{it}"]) for row in rows) for it in ("target", "compared", "per")
        )
        assert compared / per == pytest.approx(target[arm])
        assert whole > compared


def test_the_curve_is_given_for_a_claim_on_score_too(team):
    curve = team.get("/api/v1/policy/curve?run=1").json()
    [neutral] = (it["pass_probability"] for it in curve["score_points"] if it["elo"] == 0)
    assert neutral < 0.1
    assert f"<td>{neutral:.1%}</td>" in team.get("/policy/curve?run=1").text


def test_the_list_of_games_has_their_numbers_and_seeds(team):
    first, page = games(team)[0], team.get("/runs/1/games").text
    assert f"<small>{first['number']}</small>" in page
    assert f"seed {first['seed']}" in page


@pytest.mark.parametrize("path", ["/runs", "/sign-in", "/sign-out"])
def test_a_shortened_address_leads_to_the_start(team, path):
    assert "<h1>Runs</h1>" in team.get(path, follow_redirects=True).text
    assert "There is no page at this address." in team.get(f"{path}-not").text


def test_the_api_answers_as_its_description_says(team):
    described = team.get("/api/v1/openapi.json").json()
    assert {method for methods in described["paths"].values() for method in methods} == {"get"}
    for path in "runs", "runs/{run}", "runs/{run}/games", "runs/{run}/games/{number}", "policy":
        answers = described["paths"][f"/api/v1/{path}"]["get"]["responses"]
        schema = answers["200"]["content"]["application/json"]["schema"]
        answer = team.get(f"/api/v1/{path}".format(run=1, number=1)).json()
        Draft202012Validator(schema | {"components": described["components"]}).validate(answer)


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("/runs/999", 404, "There is no run 999."),
        (f"/runs/{10**30}", 400, "run: Input should be less than"),
        ("/runs/1/games/0", 404, "This run has no game 0."),
        ("/runs/1/games?page=x", 400, "page: Input should be a valid integer"),
        ("/studies/999", 404, "There is no study 999."),
        ("/releases/9?repository=x", 404, "There is no release r9."),
    ],
)
def test_a_bad_address_gets_its_reason(team, path, status, says):
    for answer in team.get(path), team.get(f"/api/v1{path}"):
        assert (answer.status_code, says in answer.text) == (status, True)


def test_a_removed_replay_is_said_to_be_gone(site, team):
    last = games(team)[-1]
    blob = site.service.workspace.store.blobs.path(last["candidate"]["replay"])
    moved = blob.rename(blob.with_suffix(".moved"))
    try:
        assert team.get(f"/runs/1/replays/{blob.name}").status_code == 410
        assert "has removed the replays" in team.get(f"/runs/1/games/{last['number']}").text
        with serving(create_site(site.service.workspace), listen()) as url:
            assert "has removed the replays of" in team.get(f"{url}/runs/1/profile").text
    finally:
        moved.rename(blob)


def test_a_confirmation_that_is_cut_short_shows_none_of_its_seeds(site, team, monkeypatch):
    service, note = site.service, GameRecorder.note
    store = service.workspace.store

    def stopping(recorder, need, records):
        note(recorder, need, records)
        if need.position.done > 20:
            raise CutShort("the budget ran out")

    monkeypatch.setattr(GameRecorder, "note", stopping)
    whole = history.get(store, 1)
    assert (
        min(g.seed for g in listing.load(store.blobs, whole.report.listing).games)
        >= FIRST_FRESH_SEED
    )
    again = history.start(store, whole.plan)
    report = runner.execute(again, service.workspace, service.executor)
    assert (report.verdict, report.games.reused > 20) == ("inconclusive", True)
    assert team.get(f"/api/v1/runs/{again.id}/games").json()["games"] == []


def test_a_cancelled_run_reads_the_same_in_the_list_and_on_its_page(site, team):
    store = site.service.workspace.store
    whole = history.get(store, 1)
    run = history.start(store, whole.plan)
    assert "data-live>" in team.get(f"/runs/{run.id}/games").text
    history.cancel(store, run.id)
    history.finish(
        store, whole.report.model_copy(update={"run": run.id, "verdict": "inconclusive"})
    )
    assert "– cancelled" in team.get("/").text
    assert "– Cancelled:" in team.get(f"/runs/{run.id}").text


def test_home_counts_the_games_and_the_pace(team, monkeypatch):
    home = team.get("/api/v1/runs").json()
    [worker] = home["fleet"]["workers"]
    assert home["played"] >= 140
    assert worker["recent_games"] > 0
    monkeypatch.setattr("gatekeeper.web.site.home.PAGE_SIZE", 1)
    page = team.get("/api/v1/runs?before=3").json()
    assert ([run["id"] for run in page["runs"]["team/bot"]], page["older"]) == ([2], 2)
    assert team.get("/api/v1/runs?repository=other").json()["runs"] == {}


def test_releases_come_ten_to_a_page(site, team):
    workspace = site.service.workspace
    for caution in range(12):
        bot = workspace.pinner.bot(files_of(caution), "bot")
        recording.record(workspace, "team/old", Version(bot, bot.source), None, TrialRule())
    first = team.get("/api/v1/releases?repository=team/old").json()
    second = team.get(f"/api/v1/releases?repository=team/old&before={first['older']}").json()
    numbers = [[each["number"] for each in page["releases"]] for page in (first, second)]
    assert (numbers, second["older"]) == ([[*range(12, 2, -1)], [2, 1]], None)
    assert "before=3" in team.get("/releases?repository=team/old").text


def test_a_renamed_repository_is_shown_by_its_present_name(site, team):
    learn(site.service.workspace.store, site.hosted.id, "team/renamed")
    for path in "/", "/runs/1":
        assert "team/renamed" in team.get(path).text
