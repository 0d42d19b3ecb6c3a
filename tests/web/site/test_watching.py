"""`gatekeeper show` and `view`, and the player, on a local run whose candidate crashes."""

import gzip
import json
import re
import signal
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from gatekeeper.check import figures, history, listing
from gatekeeper.report.inspection import Inspector
from gatekeeper.store.store import Store
from tests.games.unswbc.scripted import (
    as_bytes,
    as_dict,
    as_the_server_keeps,
    board,
    eastward,
    moves,
    play,
)
from tests.releases.team import Team
from tests.repositories import GAIN, HARM, POLICY, Gatekeeper, Repo, baseline_files, params
from tests.service.deployment import kill, until
from tests.web.site.browser import crawl, tab, viewing, visit
from tests.web.site.names import MARKUP

CRASH = 6
LOGGED = f"LOG {MARKUP}"


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    """The policy tolerates the crash, so the twins are played to their ends."""
    folder = tmp_path_factory.mktemp("watching")
    policy = {".gatekeeper/policy.yaml": POLICY + "tolerate: [crash]\n"}
    gatekeeper, repo = Gatekeeper(folder / "home"), Repo(folder / "repo", baseline_files() | policy)
    repo.write(HARM | {"bot/params.h": params(CRASH_IN_ROUND=CRASH)})
    assert gatekeeper.run(repo.path, "check", "--jobs", 1).returncode == 1
    store = Store.open(gatekeeper.home)
    games = listing.load(store.blobs, history.get(store, 1).report.listing).games
    game = next(it for it in games if it.side == "B" and it.candidate.faults)
    text = board(eastward(2, 2), eastward(2, 7))
    file = folder / "a game.replay.gz"
    file.write_bytes(gzip.compress(play(text, moves("EEEE"), [f"{LOGGED}\nMOVE N", "SPLIT 9"])))
    with viewing(gatekeeper, folder, "--no-browser") as address:
        home, key = address.split("/?")
        yield SimpleNamespace(**locals(), name=f"1/{game.number}")


@pytest.fixture
def team(here, monkeypatch, capsys):
    monkeypatch.chdir(here.folder)
    return Team(here.gatekeeper.home, monkeypatch, capsys)


@pytest.fixture
def page(browser, here):
    with tab(browser, here.home) as page:
        yield page


def heads(page, arm):
    drawn = page.get_by_label(f"{arm}: the board").locator(".head")
    paths = "".join(path.get_attribute("d") for path in drawn.all())
    return sorted([int(x), int(y)] for x, y in re.findall(r"M(\d+),(\d+)", paths))


def test_show_opens_a_runs_game_where_its_twins_part(team, here):
    [fault] = here.game.candidate.faults
    shown, twin = team.run("show", here.name), team.json("show", here.name, "--baseline")
    assert f"The twins part in round {CRASH}. The start of round {CRASH}." in shown.words
    assert f"Dragon {fault.unit} (B's queen) dies in round {CRASH} for want of" in shown.words
    assert re.search(r"round 3: [NESW], [\d,]+ points LOG third 7", shown.words)
    assert "giving up" in shown.out
    assert max(map(len, shown.out.splitlines())) <= 80
    assert (twin["round"], twin["marked"]["id"], twin["faults"]) == (CRASH, fault.unit, [])
    assert twin["rounds"] == here.game.baseline.rounds


def test_show_finds_a_stored_replay_and_its_points_by_its_hash(team, here):
    by_hash = team.json("show", here.game.candidate.replay[:10], "--round", 2)
    assert by_hash == team.json("show", here.name, "--round", 2)
    assert all(dragon["turns"][-1]["points"] for dragon in by_hash["dragons"])


def test_a_reviews_command_shows_its_example(team, here):
    printed = team.run("review", "--run", 1, "--bot", "baseline", "--jobs", 1).out
    replay, command = re.search(r"(\w+)\.replay .*?\n +gatekeeper (.*?)\n", printed, re.S).groups()
    shown = team.json(*command.split())
    assert shown["rounds"] == team.json("show", replay)["rounds"] > CRASH + 1
    assert all(dragon["turns"][0]["points"] for dragon in shown["dragons"])


def test_show_gives_a_files_board_at_the_start_of_a_round(team, here):
    shown = team.json("show", here.file, "--round", 1)
    assert [(it["id"], it["team"], it["body"]) for it in shown["dragons"]] == [
        (0, "A", [[3, 2], [2, 2]]),
        (1, "B", [[2, 6], [2, 7]]),
    ]
    assert team.json("show", here.file)["marked"]["turns"][-1]["action"] == "split 9"
    assert f"dragon 1: {LOGGED}" in team.run("show", here.file, "--round", 0).out
    assert [it["id"] for it in team.json("show", here.file, "--round", 2)["dragons"]] == [0]


def test_a_replay_from_the_server_opens_at_its_timeout(team, here):
    replay = as_dict(play(board(eastward(2, 2), eastward(2, 7)), moves("EEEEE"), moves("EEEE")))
    [event for event in replay["events"] if "dragonAction" in event][5]["dragonAction"] = {"id": 1}
    Path("ladder.replay").write_bytes(as_the_server_keeps(as_bytes(replay)))
    shown = team.run("show", "ladder.replay").words
    assert "The start of round 2." in shown
    assert "round 2: dragon 1 (B), timeout" in shown


def test_a_game_that_was_stopped_early_has_no_winner(team, page, here):
    replay = as_dict(play(board(eastward(2, 2), eastward(2, 7)), moves("EEE"), moves("EE")))
    replay["result"]["endReason"] = "roundLimit"
    name = here.store.blobs.put(as_bytes(replay))
    assert "It was stopped after 3 rounds." in team.run("show", name).words
    assert "stopped after 3 rounds" in visit(page, f"/replays/{name}?{here.key}")

    arm = here.game.candidate.model_copy(update={"score": None, "rounds": 50})
    stopped = here.game.model_copy(update={"candidate": arm})
    inspector = Inspector(team.workspace.games, here.store)
    table = inspector.closeup(history.get(here.store, 1).plan, stopped).kpis
    assert {row.label for row in table.rows} & {"score", "units_at_50", "units_at_100"} == {
        "units_at_50"
    }


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["show", "1/1", "--round", 501], "There is no round 501"),
        (["show", "1/1", "--unit", 99], "There is no dragon 99"),
        (["show", "1/0"], "run 1 has reported games 1 to"),
        (["show", "1"], "Name a game, as in 1/1"),
        (["show", "9/1"], "There is no run 9"),
        (["show", "0123456789"], "no such replay is stored"),
        (["show", "a game.replay.gz", "--baseline"], "Only a run's game has a baseline"),
        (["show", "repo"], "repo: Is a directory"),
        (["view", "missing.replay"], "missing.replay: No such file"),
        (["view", "repo/bot/main.c"], "not an UNSW Battlecode replay"),
        (["view", "9"], "There is no run 9"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_its_reason(team, arguments, says):
    done = team.run(*arguments)
    assert (done.code, says in done.words) == (2, True), done.words


def test_twins_open_where_they_part_and_step_together(page, team, here):
    [fault], address = here.game.candidate.faults, f"/runs/1/games/{here.game.number}?{here.key}"
    text = visit(page, address)
    slider = page.get_by_role("slider")
    expect(slider).to_have_value(str(CRASH))
    expect(page.get_by_label("Dragon", exact=True)).to_have_value(str(fault.unit))
    place = tuple(team.json("show", here.name)["marked"]["body"][0])
    assert f"dragon {fault.unit}, at {place}, which belongs to our bot" in text
    assert f"Dragon {fault.unit} dies in round {CRASH} for want of a valid action" in text
    assert f"Its fault, dragon {fault.unit} in round {CRASH}" in text
    assert page.locator(".ring[d^=M]").count() == 2
    marks = page.get_by_label("Candidate: deaths and faults")
    assert marks.locator(".fault").get_attribute("d") == f"M{CRASH} 0v2"
    assert marks.locator(".ours").get_attribute("d") == f"M{CRASH} 0v1"

    for keys, round_ in ("ArrowRight", CRASH + 1), ("Home", 0), ("Shift+ArrowRight", 10):
        page.keyboard.press(keys)
        expect(page).to_have_url(re.compile(f"round={round_}&"))
        for arm, options in ("Baseline", ["--baseline"]), ("Candidate", []):
            last = min(round_, getattr(here.game, arm.lower()).rounds)
            dragons = team.json("show", here.name, "--round", last, *options)["dragons"]
            assert heads(page, arm) == sorted(dragon["body"][0] for dragon in dragons)
    page.reload()
    expect(slider).to_have_value("10")
    expect(page.locator(".notes").last).to_contain_text("The game is over.")
    page.get_by_role("button", name="Go there").click()
    expect(slider).to_have_value(str(CRASH))
    page.get_by_role("button", name="Play").click()
    expect(slider).not_to_have_value(str(CRASH))


def test_a_dragon_that_is_tapped_shows_its_log(page, team, here):
    visit(page, f"/runs/1/games/{here.game.number}?{here.key}&round=3")
    scene, drawn = team.json("show", here.name, "--round", 3), page.get_by_label("Candidate: the")
    box, dragon = drawn.bounding_box(), scene["dragons"][-1]
    tile = min(box["width"], box["height"]) / scene["width"]
    x, y = (
        box[size] / 2 + (at + 0.5 - scene[size] / 2) * tile
        for size, at in zip(("width", "height"), dragon["body"][0], strict=True)
    )
    drawn.click(position={"x": x, "y": y})
    notes = page.locator(".notes").last
    expect(notes).to_contain_text(f"Dragon {dragon['id']} ")
    expect(notes).to_contain_text(f"{dragon['turns'][-1]['points']:,} points LOG third 7")


def test_view_opens_a_file_through_a_private_page_and_then_the_contests_viewer(browser, here):
    """The browser that the command starts notes its arguments, as `ps` would show them."""
    opener, noted = here.folder / "opener.py", here.folder / "opened.json"
    opener.write_text(f"import json, sys\njson.dump(sys.argv[1:], open({str(noted)!r}, 'w'))\n")
    gatekeeper = Gatekeeper(here.gatekeeper.home)
    gatekeeper.env["BROWSER"] = f"{sys.executable} {opener} %s"
    with (
        viewing(gatekeeper, here.folder, here.file, "--round", 0, "--unit", 1) as address,
        tab(browser, address.split("/replays")[0], width=1200) as page,
    ):
        [argument] = json.loads(until(lambda: noted.exists() and noted.read_text()))
        private = Path(argument.removeprefix("file://"))
        assert stat.S_IMODE(private.stat().st_mode) == 0o600
        page.goto(argument, wait_until="commit")
        expect(page.locator(".notes")).to_contain_text(LOGGED)
        assert page.locator("img, main script").count() == 0
        page.get_by_role("link", name="Open in the contest's viewer").click()
        expect(page.locator("#app")).to_contain_text("Team A wins by elimination")
    assert not private.exists()


def test_only_the_printed_address_opens_the_pages(here):
    with httpx.Client(base_url=here.home) as client:
        assert here.home.startswith("http://127.0.0.1:")
        opened = client.get(f"/?{here.key}")
        assert (opened.status_code, "set-cookie" in opened.headers) == (200, False)
        assert "access-control-allow-origin" not in opened.headers
        film = f"/replays/{here.game.candidate.replay}/film"
        for path in "/", "/runs/1", "/api/v1/runs/1/games", "/runs/1/games/1/baseline/film", film:
            for key in "", "é", here.key[4:-1]:
                refused = client.get(path, params={"key": key})
                assert refused.status_code == 401
                assert "gatekeeper view" in refused.text
                assert here.key[4:] not in refused.text
        source = history.get(here.store, 1).plan.baseline.source
        assert client.get(f"/replays/{source}/replay?{here.key}").status_code == 400


def test_every_link_keeps_the_key(page, here):
    followed = crawl(page, f"{here.home}/?{here.key}")
    assert {"/runs/1", "/runs/1/games/N round unit", "/policy run"} <= {*followed}
    assert "which the policy tolerates: crash" in visit(page, f"/runs/1?{here.key}")
    assert page.get_by_role("button", name="Sign out").count() == 0


def test_a_local_check_reads_as_running_until_it_is_killed(page, here):
    repo = Repo(here.folder / "slow")
    repo.commit({".gatekeeper/policy.yaml": POLICY.replace("twins: 80", "twins: 4000")})
    repo.write(GAIN)
    visit(page, f"/?{here.key}")
    with here.gatekeeper.start(repo.path, "check", "--jobs", 1) as check:
        try:
            until(lambda: figures.load(here.store, 2))
            check.send_signal(signal.SIGSTOP)
            expect(page.locator(".runs li").first).to_contain_text(
                re.compile(r"running.*\d+ of", re.S)
            )
        finally:
            kill(check)
    expect(page.locator(".runs li").first).to_contain_text("unfinished")
    assert "nothing is playing it" in visit(page, f"/runs/2?{here.key}")
    page.route("**/runs/2?*", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("has stopped answering")
