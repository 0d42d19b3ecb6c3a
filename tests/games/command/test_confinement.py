"""What a confined command can see, write and leave behind, under the real bubblewrap."""

import os
import socket
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.access import Access
from gatekeeper.games.bots import BadBot, unpack
from gatekeeper.games.command.files import fetch, place
from gatekeeper.games.command.game import CommandGame
from gatekeeper.games.registry import confinement_problem
from gatekeeper.settings import Settings
from tests.games.command import dice
from tests.repositories import Repo

BOT = {"bot.txt": b"hello"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's home folder, with a key in it and Gatekeeper's state beside an engine."""
    folder = tmp_path / "user"
    for name in ".ssh/key", "tools/engine", "tools/state/database", "tools/cache/module":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{name}\n")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def settings(home):
    return Settings(home=home / "tools/state", cache=home / "tools/cache")


@pytest.fixture
def access(settings):
    return Access.of_user(settings)


def output(script, access, section=""):
    game = dice.scripted(f"{{ {script}\n}} > $3/out 2>/dev/null; true", section, access)
    return unpack(game.build(BOT))["out"].decode().strip()


def test_this_machine_confines():
    assert confinement_problem() == ""


def test_a_command_sees_what_the_policy_names_and_none_of_the_state_within_it(home, access):
    (home.parent / "another-job").write_text("another job")
    script = f"find {home.parent} -type f; cat {home}/tools/engine; ls -d /var /run /etc/shadow"
    assert output(script, access) == ""
    shown = output(script, access, "reads: ~/tools")
    assert shown.splitlines() == [f"{home}/tools/engine", "tools/engine"]


def test_a_worker_shows_the_operators_folders_and_not_the_policys(home, settings):
    worker = Access.of_worker(settings, [home / "tools"])
    assert output(f"find {home} -type f", worker, "reads: ~/.ssh") == f"{home}/tools/engine"


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("~/", "whole home folder"),
        ("/", "whole home folder"),
        ("~/tools/../..", "whole home folder"),
        ("~/tools/state/database", "its own files"),
        ("/proc", "processes"),
        ("~/absent", "not on this machine"),
    ],
)
def test_a_folder_that_would_undo_confinement_is_refused(access, path, why):
    with pytest.raises(BadInput, match=why):
        output("true", access, f"reads: {path}")


def test_only_a_commands_own_folders_can_be_written(home, access):
    own = [".", "$HOME", "/tmp", "/dev/shm"]
    others = ["/", "/usr", "/etc", "/dev", f"{home}/tools", f"{home}/tools/state"]
    script = f"for it in {' '.join(own + others)}; do test -w $it && echo $it; done"
    assert output(script, access, "reads: ~/tools").split() == [".", "/job/.job/home", *own[2:]]


def test_a_virtual_environment_on_the_path_works_from_the_home_folder(home, access, monkeypatch):
    venv.create(home / "venv", symlinks=True)
    next(home.glob("venv/lib/*/site-packages")).joinpath("arena.py").write_text("SIZE = 11")
    for name in "bin", ".local/bin", ".local/lib", ".local/include":
        (home / name).mkdir(parents=True)
    folders = [home / "venv/bin", home / "bin", home / ".local/bin", home, *os.get_exec_path()]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    script = f"python3 -c 'import arena; print(arena.SIZE)'; ls -A {home}"
    assert output(script, access).split() == ["11", "venv"]


def test_a_command_cannot_reach_a_listener_on_this_machine(access):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = f"bash -c ': < /dev/tcp/127.0.0.1/{listener.getsockname()[1]}'; echo $?"
        assert output(script, access.model_copy(update={"unconfined": "a test"})) == "0"
        assert output(script, access) == "1"


def test_memory_that_no_limit_would_count_cannot_be_had(access):
    script = "ipcmk -M 4096 || echo no; ipcmk -Q || echo no; unshare --user true || echo no"
    assert output(f"which ipcmk unshare | wc -l; {script}", access).split() == ["2", *["no"] * 3]


@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm"])
def test_files_count_as_memory_and_a_full_folder_is_not_the_bots_failure(access, folder):
    script = f"head -c 20M /dev/zero > {folder}/filler"
    with pytest.raises(MachineFault, match=r"game\.limits\.memory"):
        dice.scripted(script, "limits: {memory: 16MiB}", access).build(BOT)


@pytest.mark.parametrize(
    "script",
    [
        "ln -s {key} $3/stolen",
        "ln -s ../../../../../../../../..{key} $3/stolen",
        "rmdir $3; ln -s {key.parent} $3",
        "ln -s loop $3/loop",
    ],
)
def test_we_read_no_file_for_a_command_through_its_link(home, access, script):
    with pytest.raises(MachineFault, match="link that leads out"):
        dice.scripted(script.format(key=home / ".ssh/key"), "", access).build(BOT)


def test_a_link_within_the_folder_is_followed(access):
    game = dice.scripted("ln -s ../source/bot.txt $3/one; ln -s one $3/two", "", access)
    assert unpack(game.build(BOT)) == {"one": b"hello", "two": b"hello"}


def test_the_key_follows_what_is_read_and_not_its_dates_or_our_state(home, access):
    def definition():
        return dice.definition("touch $3/built", "reads: ~/tools", access)

    first = definition()
    os.utime(home / "tools/engine", (1, 1))
    (home / "tools/state/database").write_text("more games")
    assert definition() == first
    (home / "tools/engine").write_text("tools/ENGINE\n")
    os.utime(home / "tools/engine", (1, 1))
    assert definition() != first
    with pytest.raises(MachineFault, match="has changed since this run began"):
        CommandGame(first, access).build(BOT)


@pytest.mark.parametrize("unconfined", ["", "a test"])
def test_the_cache_is_filled_once_and_no_build_alters_it(access, unconfined):
    access = access.model_copy(update={"unconfined": unconfined})
    section = """cache: [sh, -c, 'mktemp -u > $0/library; touch -d @86400 $0/library', {cache}]"""
    script = "{ cat .job/cache/*; date -r .job/cache/library +%s; } > $3/out"
    script += "; echo poison | tee .job/cache/library .job/cache/more"

    def built(more=""):
        return unpack(dice.scripted(script + more, section, access).build(BOT))["out"]

    first = built()
    assert first.split()[1:] == [b"86400"]
    assert built() == first
    assert built("; : another game") != first


def test_a_cache_must_fit_in_memory_even_if_its_files_have_holes(access):
    section = "cache: [truncate, -s, 40M, '{cache}/library']\n  limits: {memory: 30MiB}"
    with pytest.raises(MachineFault, match="the cache command used over 30 MiB"):
        dice.scripted("touch $3/built", section, access).build(BOT)


@pytest.mark.parametrize("name", ["link/file", "other", "../outside/file", "{}/file"])
def test_no_path_or_link_leads_out_of_a_commands_folder(tmp_path, name):
    place(tmp_path, {"outside/file": b"private", "job/own": b""})
    folder, name = tmp_path / "job", name.format(tmp_path / "outside")
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "other").symlink_to(tmp_path / "outside/file")
    refused = "Not a directory|symbolic links|leads out"
    with pytest.raises(OSError, match=refused):
        place(folder, {name: b"altered"})
    with pytest.raises(OSError, match=refused):
        fetch(folder, name, 7)
    assert fetch(tmp_path, "outside/file", 7) == b"private"


def test_a_cache_that_cannot_be_filled_is_not_the_bots_failure(access):
    with pytest.raises(MachineFault, match="the cache command ended with status 1"):
        dice.scripted("touch $3/built", "cache: [false]", access).build(BOT)


@pytest.fixture
def broken_path(tmp_path):
    """A PATH whose bubblewrap fails as it does where user namespaces are forbidden."""
    program = tmp_path / "programs/bwrap"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'bwrap: no namespaces here' >&2; exit 1\n")
    program.chmod(0o700)
    return f"{program.parent}{os.pathsep}{os.environ['PATH']}"


def test_a_worker_that_cannot_confine_runs_nothing(settings, broken_path, monkeypatch, tmp_path):
    game = dice.scripted(f"touch {tmp_path}/ran; exit 1", "", Access.of_worker(settings, []))
    with pytest.raises(BadBot):
        game.build(BOT)
    monkeypatch.setenv("PATH", broken_path)
    with pytest.raises(MachineFault, match="no namespaces here"):
        game.build(BOT)
    assert not (tmp_path / "ran").exists()


def test_a_local_run_that_cannot_confine_says_so_once_and_goes_on(broken_path, tmp_path):
    repo = Repo(tmp_path / "repo", dice.files())
    command = [Path(sys.executable).with_name("gatekeeper"), "play", "sixty", "bot", "rival"]
    env = {**os.environ, "PATH": broken_path, "GATEKEEPER_HOME": str(tmp_path / "state")}
    done = subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("are not confined")) == (0, 1)
    assert "no namespaces here" in done.stderr
