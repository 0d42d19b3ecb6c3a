"""`compare`, `history` and `review --play`, on real games."""

import shlex

import pytest

from tests.releases.team import Team
from tests.repositories import GAIN, POLICY, Repo, params


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def team(home, repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    return Team(home, monkeypatch, capsys)


@pytest.mark.proofs
def test_compare_gives_elo_and_shares_games_with_a_league_and_a_check(team, repo, tmp_path):
    repo.branch("hungry", GAIN)
    league = team.json("league", "run", "main", "hungry", "--laps", 3, "--jobs", 1)
    found = team.json("compare", "main", "hungry", "--jobs", 1, "--html", tmp_path / "page.html")

    assert 0 < found["elo"]["low"] < found["elo"]["estimate"] < found["elo"]["high"]
    assert found["games"]["reused"] == league["games"]["played"] == 12
    assert "hungry is stronger than main" in (tmp_path / "page.html").read_text()
    assert "hungry" not in found["command"]

    check = team.json("check", "--jobs", 1)
    after = team.json("compare", "main", "hungry", "--jobs", 1)
    assert (check["attempt"]["number"], check["games"]["reused"] < 20) == (1, True)
    census = next(gate for gate in check["gates"] if gate["name"] == "census")
    rows = [{it["label"]: it for it in each["tables"][0]["rows"]} for each in (census, after)]
    assert (after["games"]["played"], rows[0]["score"]) == (0, rows[1]["score"])


def test_one_bot_under_two_names_plays_no_game(team):
    done = team.run("compare", "main", "bot", "--jobs", 1)
    assert (done.code, "build to the same bytes" in done.words) == (0, True)


@pytest.mark.proofs
def test_history_names_the_commit_and_skips_what_does_not_build(team, repo):
    commits = [
        repo.git("rev-parse", "HEAD"),
        repo.commit({"bot/params.h": "not C"}),
        repo.commit({"bot/params.h": params(CAUTION=201)}),
        repo.commit({"bot/params.h": "// A comment.\n" + params(CAUTION=201)}),
        repo.commit({"bot/params.h": params(CAUTION=8)}),
        repo.commit({"bot/params.h": params(CAUTION=9)}),
    ]
    found = team.json("history", "HEAD~5..HEAD", "--games", 400, "--jobs", 1)

    assert [it["commit"] for it in found["versions"]] == [commits[n] for n in (0, 2, 4, 5)]
    assert [it["commit"] for it in found["skipped"]] == [commits[1]]
    assert found["largest_step"]["commit"] == commits[4]
    assert found["games"]["played"] + found["games"]["reused"] <= 400


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["history", "main"], "is not a range"),
        (["history", "HEAD..HEAD~1"], "Name the older one first"),
        (["history", "HEAD~1..", "--kpi", "perls_by_100"], "Did you mean 'pearls_by_100'"),
        (["history", "HEAD~1..", "--games", 10], "need --games 400"),
        (["compare", "main", "mian"], "no release, folder, branch, tag or commit 'mian'"),
        (["review", "--play", 5, "--run", 1], "Say which games"),
    ],
)
def test_bad_input(team, repo, arguments, message):
    repo.commit({})
    done = team.run(*arguments)
    assert (done.code, message in done.words) == (2, True), done.words


def test_a_new_bot_is_reviewed_with_no_earlier_run(team, tmp_path, monkeypatch):
    repo = Repo(tmp_path / "new")
    repo.write({".gatekeeper/policy.yaml": POLICY.replace("  panel: [sparring]\n", "  {}\n")})
    monkeypatch.chdir(repo.path)
    study = team.json("review", "--play", 60, "--jobs", 1)
    review = study["result"]

    top = review["findings"][0]
    assert (review["games"], top["pattern"]) == (60, "queen cut off by an enemy")
    assert top["advice"]["remedy"] == "new component"
    assert not {"deaths_hit_self", "queen_turns_no_exit"} & {it["label"] for it in top["apart"]}

    repo.write({"bot/params.h": params(HUNGRY=1)})
    assert team.json(*shlex.split(study["command"])[1:])["result"] == review
