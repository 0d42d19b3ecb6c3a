"""The commands against the stand-in for the contest server."""

import httpx
import pytest

from gatekeeper import clock
from gatekeeper.games.bots import unpack
from gatekeeper.releases.ladder import control, polling
from gatekeeper.releases.ladder.connection import POLLING
from tests.releases.standin import JOIN_CODE, KEY, Ladder
from tests.releases.team import REPOSITORY, Team, files_of
from tests.repositories import Repo


@pytest.fixture
def ladder():
    with Ladder() as ladder:
        yield ladder


@pytest.fixture
def team(ladder, tmp_path, monkeypatch, capsys):
    """r1 is active, and r2 is recorded."""
    team = Team(tmp_path, monkeypatch, capsys, ladder_repository=REPOSITORY, **ladder.settings)
    team.first = ladder.submit(team.release(1))
    team.release(2)
    return team


@pytest.fixture
def later(monkeypatch):
    def skip(seconds):
        monkeypatch.setattr(clock, "_AT_ZERO", clock._AT_ZERO + seconds)

    return skip


def status(team, *release):
    return team.json("trial", "status", *release)


def tally(arm):
    return arm["battles"], arm["wins"], arm["draws"], arm["losses"]


@pytest.mark.parametrize("names_submissions", [False, True])
def test_a_battle_counts_for_the_release_that_played_it(team, ladder, names_submissions):
    ladder.names_submissions = names_submissions
    stranger = ladder.submit(files_of(9))
    ladder.submit(files_of(2))
    ladder.battle("WWWWL", by=team.first)
    ladder.battle("WWWWW", by=stranger)
    ladder.battle("WDLLL", side="a")
    ladder.battle("WWDLL", side="b")
    ladder.battle("WW", ranked=False)

    trial = status(team)

    assert tally(trial["candidate"]) == (2, 3, 2, 5)
    assert tally(trial["predecessor"]) == (1, 4, 0, 1)
    assert (trial["state"], trial["active"]) == ("too few games", True)
    assert trial["notes"] == ["Battles left out: 1 unranked."]
    trophy = next(row for row in trial["maps"] if row["label"] == "Trophy")
    assert (trophy["baseline"], trophy["candidate"]) == (1, 0.5)


def test_kpis_are_those_of_our_side_of_the_replay(team, ladder):
    ladder.battle("W", side="b")
    ladder.submit(files_of(2))
    ladder.battle("W", side="a")
    rows = {kpi["ladder"]["label"]: kpi["ladder"] for kpi in status(team)["kpis"]}
    assert (rows["pearls_by_100"]["baseline"], rows["pearls_by_100"]["candidate"]) == (0, 1)


def test_an_upload_that_differs_in_comments_and_line_ends_is_the_release(team, ladder):
    files = files_of(2)
    ladder.submit(files | {"main.c": b"// Ours.\r\n" + files["main.c"].replace(b"\n", b"\r\n")})
    assert status(team)["active"]


def test_a_revert_does_not_inherit_the_battles_of_its_twin(team, ladder):
    ladder.battle("WWWLL")
    team.release(1)
    ladder.battle("LLLLW")
    assert tally(status(team, "r1")["candidate"]) == (1, 3, 0, 2)
    assert tally(status(team, "r3")["candidate"]) == (1, 1, 0, 4)


def test_no_battle_overtakes_a_live_one(team, ladder):
    live = ladder.battle("W??L?")
    ladder.battle("LLLLX")
    assert tally(status(team, "r1")["candidate"]) == (0, 0, 0, 0)
    live |= {"results": "WWWLW", "elo": 1000}
    assert tally(status(team, "r1")["candidate"]) == (2, 4, 0, 5)
    assert team.history.battles[0].opponent_rating == 1800


def test_a_battle_that_never_ends_stops_holding_up_the_others(team, ladder, later):
    ladder.battle("?????")
    ladder.battle("WWLLL")
    status(team)
    later(polling.PATIENCE_SECONDS + 1)
    trial = status(team, "r1")
    assert tally(trial["candidate"]) == (1, 2, 0, 3)
    assert trial["notes"] == ["Battles left out: 1 never finished or not readable."]


def test_a_crash_is_flagged_while_its_series_is_live(team, ladder):
    ladder.submit(files_of(2))
    ladder.battle("????L", log="dragon 3 ran out of time\x1b[2J")
    shown = team.run("trial", "status")
    assert "crash or timeout on the server, in game 80004 on Kelp: dragon 3 ran" in shown.words
    assert "\x1b" not in shown.out


def test_someone_elses_switch_is_flagged_and_a_new_release_is_not(team, ladder):
    status(team)
    ladder.submit(files_of(2))
    assert status(team)["alerts"] == []
    ladder.submit(files_of(9))
    [alert] = status(team)["alerts"]
    assert "changed the active submission from v2 (r2) to v3 (not a release)" in alert
    assert status(team)["alerts"] == [alert]


@pytest.mark.parametrize(("new", "gaps"), [(199, 0), (201, 1)])
def test_a_missed_window_is_reported(team, ladder, new, gaps):
    ladder.battle("W")
    status(team)
    for _ in range(new):
        ladder.battle("W")
    ladder.troubles.append(("GET /battles/", 429, {"error": "Slow down"}, {"Retry-After": "9"}))
    assert sum("a gap" in note for note in status(team)["notes"]) == gaps
    assert len(team.history.battles) == 1 + min(new, 200)


def test_all_commands_share_one_allowance_and_resume_where_it_ran_out(team, ladder, later):
    for _ in range(25):
        ladder.battle("W")
    assert "rate limit allows more in" in team.run("trial", "status").words
    team.run("trial", "status")
    assert len(ladder.calls) == POLLING
    later(61)
    assert team.run("trial", "status").err == ""
    assert all(game.kpis for battle in team.history.battles for game in battle.games)
    assert sum(call.endswith("/replay") for call in ladder.calls) == 2 * 25


def test_retry_after_is_obeyed_by_the_next_command_too(team, ladder, later):
    ladder.troubles.append(("GET /me", 429, {"error": "Slow down"}, {"Retry-After": "30"}))
    assert "Slow down. Try again in 30 s." in team.run("trial", "status").words
    team.run("trial", "status")
    assert len(ladder.calls) == 1
    later(31)
    assert status(team, "r1")["active"]


@pytest.mark.parametrize(
    "place", ["/submissions", "/download", "/battles?", "/battles/", "/replay"]
)
@pytest.mark.parametrize("answer", [(502, b"<html>Bad gateway"), (200, b"<html>Log in")])
def test_a_bad_answer_costs_one_look(team, ladder, place, answer):
    ladder.battle("WL")
    ladder.troubles.append((place, *answer, {}))
    assert team.run("trial", "status").code == 3
    assert not ladder.troubles
    assert tally(status(team, "r1")["candidate"]) == (1, 1, 0, 1)


def test_the_key_and_the_join_code_go_nowhere(team, ladder, tmp_path):
    ladder.battle("WL")
    shown = team.run("trial", "status", "r1", "--json")
    assert ladder.storage_calls
    assert KEY not in f"{ladder.storage_calls} {shown.words}"
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("gatekeeper.sqlite*"))
    assert b"Sea Eels" in stored
    assert KEY.encode() not in stored
    assert JOIN_CODE.encode() not in stored

    team.set(ladder_key="bc_revoked")
    refused = team.run("trial", "status")
    assert refused.code == 2
    assert "Check GATEKEEPER_LADDER_KEY" in refused.err
    assert "bc_revoked" not in refused.err


def test_the_key_of_another_team_is_refused(team, ladder):
    status(team)
    ladder.team = 8
    assert "the stored battles are of team 77" in team.run("trial", "status").err


def test_there_is_no_default_server(team):
    team.set(ladder_url="")
    assert "GATEKEEPER_LADDER_URL is not set" in team.run("trial", "status").err


def test_upload_sends_the_releases_files_once(team, ladder):
    assert "No finished check has tested these files" in team.run("trial", "upload").err
    assert not ladder.calls

    assert "r2 is uploaded as v2 (active)" in team.run("trial", "upload", "--force").out
    assert "already" in team.run("trial", "upload", "--force").out
    [form] = ladder.uploads
    assert (unpack(form["zip"]), form["language"]) == (files_of(2), b"c")

    assert "is now active" in team.run("trial", "upload", "r1", "--force").out
    assert (ladder.active, len(ladder.uploads), status(team)["alerts"]) == (team.first, 1, [])


def test_a_refused_upload_is_not_sent_again(team, ladder):
    ladder.troubles.append(("POST", 429, {"error": "12 uploads an hour"}, {"Retry-After": "900"}))
    done = team.run("trial", "upload", "--force")
    assert (done.code, ladder.calls.count("POST /submissions")) == (4, 1)
    assert "12 uploads an hour. Try again in 900 s." in done.err
    assert team.run("trial", "status").err == ""


def test_rollback_leaves_someone_elses_choice_alone(team, ladder):
    ladder.submit(files_of(2))
    stranger = ladder.submit(files_of(9))
    done = team.run("trial", "rollback")
    assert (done.code, ladder.active) == (2, stranger)
    assert "the active submission is v3 (not a release), and not r2" in done.err


def test_a_broken_policy_does_not_block_a_rollback(team, ladder, tmp_path, monkeypatch):
    monkeypatch.chdir(Repo(tmp_path / "repo", {".gatekeeper/policy.yaml": "bot: ["}).path)
    ladder.submit(files_of(2))
    assert (team.run("trial", "rollback").code, ladder.active) == (0, team.first)


def test_following_ends_when_the_release_is_rolled_back_mid_trial(team, ladder, monkeypatch):
    ladder.submit(files_of(2))
    assert team.run("trial", "rollback").code == 0
    monkeypatch.setattr("gatekeeper.cli.trial.time", None)  # It must not wait for another look.
    shown = team.run("trial", "status", "--follow")
    assert (shown.code, "r2 was rolled back to r1" in shown.out) == (3, True)


def test_following_ends_once_the_predecessor_can_get_no_rating(team, ladder, monkeypatch):
    monkeypatch.setattr("gatekeeper.cli.trial.time", None)

    def ends(release):
        shown = team.run("trial", "status", release, "--follow")
        return shown.code == 3 and "ended without an answer" in shown.out

    ladder.battle("WWLLL")
    assert ends("r1")
    ladder.submit(files_of(2))
    status(team)
    assert not team.history.trial(team.history.releases[-1]).over
    ladder.battle("WLLLL")
    assert ends("r2")


def test_replays_that_never_come_hide_no_crash_and_no_older_game(team, ladder, monkeypatch):
    monkeypatch.setattr(polling, "MAX_TRIES", 2)
    ladder.names_submissions = True
    ladder.battle("W")
    broken = ladder.battle("LLLL", log="ran out of time")
    ladder.troubles += [(f"/{id}/replay", 500, b"", {}) for id in broken["ids"]] * 99
    assert "ran out of time" in status(team, "r1")["alerts"][0]
    status(team)
    assert team.run("trial", "status").err == ""
    assert team.history.battles[0].games[0].kpis


def test_a_rollback_that_did_not_happen_is_an_error(team, ladder):
    ladder.submit(files_of(2))
    ladder.activates = False
    done = team.run("trial", "rollback")
    assert (done.code, team.history.releases[-1].rolled_back_to) == (4, None)
    assert "v1 has not become active" in done.err


@pytest.mark.parametrize("rollback", ["manual", "auto"])
def test_a_drop_is_rolled_back_only_when_asked(team, ladder, monkeypatch, rollback):
    monkeypatch.setattr(polling, "POLLING", 10_000)
    monkeypatch.setattr(control, "COMMANDING", 10_000)
    ladder.names_submissions = True
    for result in "WWWWL" * 6:
        ladder.battle(result)
    third = ladder.submit(team.release(3, rollback=rollback))
    for _ in range(7):
        ladder.battle("L")

    shown = team.run("trial", "status")
    assert (shown.code, ladder.active) == (1, third)
    assert shown.out.startswith("Clearly below: r3 fell below r1 within 6 battles")
    assert "gatekeeper trial rollback r3" in shown.out
    assert max(map(len, shown.out.splitlines())) <= 80

    team.run("trial", "status", "--follow")
    if rollback == "manual":
        assert ladder.active == third
        assert team.run("trial", "rollback").code == 0
    assert ladder.active == team.first
    assert "r3 was rolled back to r1" in team.run("trial", "status").out
    assert status(team)["alerts"] == []

    ladder.activate(third)
    team.run("trial", "status", "--follow")
    assert ladder.active == third


def test_an_upload_waits_for_its_answer_as_long_as_the_toolkit_does(team, monkeypatch):
    send, waits = httpx.Client.send, {}

    def noting(client, request, **options):
        waits[request.method, request.url.path] = request.extensions["timeout"]["read"]
        return send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", noting)
    team.run("trial", "upload", "r2", "--force")
    assert waits["POST", "/api/v1/submissions"] == 120
