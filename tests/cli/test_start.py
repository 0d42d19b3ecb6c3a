"""`init` and `register`."""

from gatekeeper.games.unswbc.starters import starter
from gatekeeper.gates.registration import Registration
from gatekeeper.reading.document import read_document
from tests.repositories import Repo, walker


def test_init_refuses_the_toolkits_c_starter_and_writes_nothing(gatekeeper, tmp_path):
    files = {f"bot/{name}": text.decode() for name, text in starter("c").items()}
    manifest = '[project]\nlanguage = "c"\ninclude = ["*.c"]\n'
    repo = Repo(tmp_path, {**files, "bot/bot.toml": manifest})
    done = gatekeeper.run(repo.path, "init", "--workflow", "team/gatekeeper@v1")
    assert done.returncode == 2 and 'Add "*.h" to `include`' in done.stderr
    assert not repo.git("status", "--porcelain").strip()


def test_init_suggests_the_nearest_bot(gatekeeper, tmp_path):
    repo = Repo(tmp_path, walker("bots/eel-01") | walker("bots/pike-02"))
    done = gatekeeper.run(repo.path, "init", "--bot", "pike-02")
    assert done.returncode == 2 and "Did you mean 'bots/pike-02'?" in done.stderr


def test_register_takes_switches_as_check_does(gatekeeper, repo):
    typed = "cfg::DEPTH=4", "MODE=Mode::Fast", "Tuning.SHY", "WEIGHT=-0.5", "OLD=off"
    flags = [f"--switch={switch}" for switch in typed]
    assert gatekeeper.run(repo.path, "register", "x", "--kpi=score", *flags).returncode == 0
    written = read_document("x", (repo.path / ".gatekeeper/changes/x.yaml").read_bytes())
    assert written.validate(Registration, written.data).switched("on") == {
        "cfg::DEPTH": 4,
        "MODE": "Mode::Fast",
        "Tuning.SHY": True,
        "WEIGHT": -0.5,
        "OLD": False,
    }


def test_a_switch_that_is_no_name_is_quoted_back(gatekeeper, repo):
    done = gatekeeper.run(repo.path, "register", "x", "--kind=fix", "--switch=keep-room")
    assert done.returncode == 2 and "'keep-room' is not a valid name" in done.stderr


def test_a_misspelt_pattern_is_pointed_out(gatekeeper, repo):
    done = gatekeeper.run(
        repo.path, "register", "x", "--kind=fix", "--pattern=Queen traped herself"
    )
    assert done.returncode == 0 and "Did you mean 'queen trapped herself'?" in done.stderr


def test_init_takes_a_lone_main_py_for_a_kaggle_agent(gatekeeper, tmp_path):
    done = gatekeeper.run(Repo(tmp_path, {"main.py": ""}).path, "init")
    assert done.returncode == 2 and "add --game kaggle:NAME" in done.stderr
