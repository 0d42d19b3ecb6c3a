"""Which toolkits are accepted, on copies of the installed one."""

import os
import shutil
import subprocess
import sys

import pytest

from gatekeeper.games.unswbc import fingerprint
from tests.repositories import GAIN, Gatekeeper

ENGINE = """
from gatekeeper.fleet.wire import Engine
from gatekeeper.games.registry import load_game
from gatekeeper.settings import Settings
game = load_game(Settings().cache)
print(Engine.of(game).rules)
"""


class Installation(Gatekeeper):
    """The command line, with a toolkit and proofs of its own."""

    def __init__(self, folder, cache):
        super().__init__(folder / "home")
        self.folder, self.cache = folder, folder / "cache"
        self.toolkit = shutil.copytree(fingerprint.FOLDER, folder / "site" / "unswbc")
        self.cache.mkdir()
        # The compiler takes long to prepare, and compiled modules are named by their contents.
        (cache / "modules").mkdir(parents=True, exist_ok=True)
        (self.cache / "modules").symlink_to(cache / "modules")
        path = [str(self.toolkit.parent), *filter(None, [self.env.get("PYTHONPATH")])]
        self.env |= {"PYTHONPATH": os.pathsep.join(path), "GATEKEEPER_CACHE": str(self.cache)}
        self.append("__init__.py", '__version__ = "1.3.0"\n')

    def append(self, name, text):
        with (self.toolkit / name).open("a") as file:
            file.write(text)

    def python(self, code):
        command = sys.executable, "-c", code
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    def doctor(self, *options):
        done = self.run(self.folder, "doctor", *options)
        return done.returncode, " ".join(done.stdout.split())


@pytest.fixture
def here(tmp_path, cache):
    yield Installation(tmp_path / "machine", cache)
    shutil.rmtree(tmp_path / "machine")


def test_a_release_of_new_maps_and_a_new_viewer_keeps_the_stored_keys(here):
    here.append("templates/maps/novel.map", "MAP 8 8\n")
    here.append("replay-viewer.vsix", "more")
    assert here.python(ENGINE).stdout == "unswbc-1.2.9/host-3\n"


def test_any_other_difference_is_another_digest(here):
    def digest():
        return fingerprint.of_folder(here.toolkit, here.cache)

    seen, sandbox = [digest()], here.toolkit / "sandbox.py"
    before = sandbox.stat()
    sandbox.write_bytes(sandbox.read_bytes().replace(b"TERM=dumb", b"TERM=ansi"))
    os.utime(sandbox, ns=(before.st_atime_ns, before.st_mtime_ns))
    seen.append(digest())
    for name in "__init__.py", "templates/c/new.h":
        here.append(name, "import os\n")
        seen.append(digest())
    (here.toolkit / "webc.py").unlink()
    assert len({*seen, digest()}) == 5


def test_an_unchanged_toolkit_is_not_read_again(tmp_path, monkeypatch):
    first = fingerprint.of_folder(fingerprint.FOLDER, tmp_path)
    monkeypatch.delattr(fingerprint, "_hash")
    assert fingerprint.of_folder(fingerprint.FOLDER, tmp_path) == first


def test_a_toolkit_that_is_replaced_under_a_process_is_not_used(here):
    upgrade = "for name in 'turn', '__init__': open(f'{}/{{name}}.py', 'a').write('\\n')"
    done = here.python(f"{ENGINE}\n{upgrade.format(here.toolkit)}\ngame.rules_version()")
    assert "unswbc was replaced while Gatekeeper was running" in done.stderr


def test_an_unproved_toolkit_neither_builds_nor_plays(here):
    here.append("turn.py", "# New.\n")
    opening = ENGINE.removesuffix("print(Engine.of(game).rules)\n")
    for call in "toolchain_version()", "rules_version()", "build({})", "play(None, None)":
        said = here.python(f"{opening}game.{call}").stderr
        assert "BadInput: unswbc 1.3.0 is installed" in said
        assert "pip install unswbc==1.2.11`" in said


def test_a_toolkit_that_plays_other_games_is_not_accepted(here):
    here.append("cli.py", "\nDEBUG_ALL = 0\n")
    code, said = here.doctor("--prove")
    assert code == 1
    assert "the probe 'C: clocks' failed: the replays differ" in said
    assert "pip install unswbc==1.2.11" in said
    assert "not yet proved" in here.python(ENGINE).stderr


@pytest.mark.proofs
def test_a_toolkit_that_is_proved_here_shares_no_game_with_the_last(here, repo):
    repo.branch("gain", GAIN)
    before = here.json(repo.path, "check")
    here.append("color.py", "# New.\n")
    refused = here.run(repo.path, "check")
    assert (refused.returncode, "doctor --prove" in refused.stderr) == (2, True)

    code, said = here.doctor("--prove")
    assert (code, "unswbc 1.3.0 is accepted" in said) == (0, True)
    after = here.json(repo.path, "check")
    assert (after["verdict"], after["games"]["reused"]) == ("pass", 0)
    assert after["games"]["played"] == before["games"]["played"]
    assert (after["attempt"]["number"], after["attempt"]["evidence"]) == (2, {})
    assert here.python(ENGINE).stdout.startswith("unswbc-")
    assert "1.2.9" not in here.python(ENGINE).stdout

    here.append("color.py", "# Newer.\n")
    assert "pip install unswbc==1.3.0" in here.run(repo.path, "check").stderr
