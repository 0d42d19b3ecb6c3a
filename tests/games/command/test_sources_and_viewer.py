"""A made-up game that is set up as Kaggle's are: switches in Python, and a viewer of its own."""

import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from gatekeeper.games.bots import BadBot
from tests.games.command import dice
from tests.releases.team import Team
from tests.repositories import Repo
from tests.web.site.browser import chromium, viewing

BOT = "SKILL = 20\nprint(SKILL)\n"
INTRUSION = '"</script><script>window.intruded = true</script>'
VIEWER = """\
<pre></pre><script>
const tried = (reach) => { try { return reach(); } catch { return "refused"; } };
const show = (fetched) => document.querySelector("pre").textContent = JSON.stringify({
  replay: window.replay, intruded: "intruded" in window, fetched, origin,
  cookie: tried(() => document.cookie), parent: tried(() => parent.location.href),
  addresses: [location.href, document.baseURI, document.referrer].join(),
});
fetch(location.ancestorOrigins[0], {mode: "no-cors"}).then(() => show(true), () => show(false));
</script>
"""


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    section = "manifest: main.py\n  switches: source\n  viewer: viewer.html"
    policy = dice.POLICY.replace("manifest: skill.txt", section).replace("bot: bot", "bot: .")
    files = dice.files(policy=policy.replace("opponents: {panel: rival}\n", ""))
    files["game/build.sh"] = """sed -n 's/^SKILL = //p' "$1/main.py" > "$3/skill"\n"""
    files["game/play.sh"] += f"\necho '{INTRUSION}' >> \"$6\"\n"
    return Repo(tmp_path_factory.mktemp("repo"), files | {"main.py": BOT, "viewer.html": VIEWER})


def test_a_python_constant_is_a_switch_and_the_runs_page_leads_to_the_viewer(gatekeeper, repo):
    claim = {".gatekeeper/changes/skill.yaml": "switch: SKILL\ntarget: pips\n"}
    repo.write({"main.py": BOT.replace("20", "60")} | claim)
    report = gatekeeper.json(repo.path, "check", "--jobs=1")
    assert report["verdict"] == "pass"
    assert "has the baseline's SHA-256" in report["gates"][0]["summary"]
    with viewing(gatekeeper, repo.path, "1/1", "--no-browser") as address:
        page, key = address.split("?")
        assert f"/runs/1/games/1/candidate/page?{key}" in httpx.get(address).text
        assert "A rolls" in httpx.get(f"{page}/candidate/page?{key}").text
        assert httpx.get(f"{page}/candidate/page").status_code == 401


def test_a_review_and_show_both_lead_to_the_viewer(gatekeeper, repo):
    review = gatekeeper.run(repo.path, "review", "--play=8", "--jobs=1").stdout
    replay = re.findall(r"gatekeeper view (\w+)", review)[0]
    assert "Watch it with `gatekeeper view`" in gatekeeper.run(repo.path, "show", replay).stderr


def test_a_bot_in_the_top_folder_leaves_out_what_git_ignores(gatekeeper, repo, tmp_path):
    repo = repo.copy(tmp_path / "repo")
    repo.write({".gitignore": "venv\n", "venv/site.py": "VENDORED = 1\n"})
    (repo.path / "venv/python").symlink_to("site.py")
    listed = gatekeeper.run(repo.path, "switches").stdout
    assert "SKILL" in listed and "VENDORED" not in listed


def test_the_viewer_gets_the_replay_and_nothing_else(gatekeeper, repo, tmp_path):
    [game] = gatekeeper.json(repo.path, "play", "sixty", ".", ".", f"--replays={tmp_path}")
    with (
        viewing(gatekeeper, repo.path, game["replay"], "--no-browser") as address,
        chromium() as browser,
    ):
        (page := browser.new_page()).goto(address)
        expect(shown := page.frame_locator("iframe").locator("pre")).not_to_be_empty()
        seen = json.loads(shown.text_content())
    assert seen.pop("replay").endswith(f"{INTRUSION}\n")
    assert address.split("key=")[1] not in seen.pop("addresses")
    refused = {"origin": "null", "cookie": "refused", "parent": "refused"}
    assert seen == {"intruded": False, "fetched": False, **refused}


def test_a_bot_in_any_language_has_its_data_files_set():
    game = dice.scripted("", "switches: source")
    files = {"Bot.java": b'load("knobs.toml");', "knobs.toml": b"depth = 3  # plies\n"}
    edited = game.set_switches(files, {"knobs.toml:depth": 4})
    assert edited == files | {"knobs.toml": b"depth = 4  # plies\n"}
    with pytest.raises(BadBot, match="not defined in the bot's files"):
        game.read_switch(files, "DEPTH")


def test_a_comment_or_a_registration_does_not_make_another_bot():
    """Otherwise each would start the change's attempts afresh."""
    game = dice.scripted("", "switches: source")
    edited = {"main.py": f"# Again\n{BOT}".encode(), ".gatekeeper/changes/again.yaml": b""}
    plain = game.without_comments({"main.py": BOT.encode()})
    assert game.without_comments(game.upload(edited)) == plain


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--game=connectx"], "takes kaggle:NAME"),
        (["--game=kaggle:connectx", "--preset=quick"], "Leave --preset out"),
        (["--game=kaggle:connectx"], "several agents"),
        (["--game=kaggle:connectx", "--bot=a"], "pip install kaggle-environments"),
    ],
)
def test_init_says_what_a_kaggle_game_lacks(tmp_path, monkeypatch, capsys, options, complaint):
    repo = Repo(tmp_path / "repo", {"a/main.py": BOT, "b/submission.py": BOT})
    monkeypatch.chdir(repo.path)
    assert complaint in Team(tmp_path / "home", monkeypatch, capsys).run("init", *options).words
    assert repo.git("status", "--porcelain") == ""
