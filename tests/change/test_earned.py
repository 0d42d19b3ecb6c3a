"""No pass without games unless every bot's upload is the same, and no refusal of a harmless edit.

The oracle is what the toolkit would upload from a real checkout. The bots are in Python, whose
artifact is the upload itself, so that no edit can vanish in the compiler.
"""

import os
import posixpath
import random
import shutil
from itertools import product

import pytest
from unswbc.project import Project, ProjectError

from gatekeeper.check import history, runner
from gatekeeper.errors import BadInput
from tests.hosts import HOSTS, pin, workspace_at
from tests.repositories import Repo, small_map

POLICY_FILE = ".gatekeeper/policy.yaml"
POLICY = """\
bot: bot
other_bots: [second]
opponents: {panel: [rival]}
maps: [maps/*.map]
registration: optional
census: {confirm: {twins: 80}, rules: [no_worse: {metric: score, by: 100 elo}]}
"""
BOTS = "bot", "second", "unnamed", "rival"
PLACES = {
    **{folder: f"{folder}/lib/knobs.py" for folder in BOTS},
    "manifest": "second/bot.toml",
    "map": "maps/ten.map",
    "policy": POLICY_FILE,
    "registration": ".gatekeeper/changes/old.yaml",
    "notes": "notes/plan.txt",
    "beside a bot": "bot/docs/plan.txt",
}
"""The file that is edited in each place."""
HARMLESS = "notes", "beside a bot"


def bot(folder):
    return {
        f"{folder}/bot.toml": '[project]\nlanguage = "py"\ninclude = ["*.py"]\n',
        f"{folder}/main.py": f"NAME = '{folder}'\n",
        f"{folder}/lib/knobs.py": "DEPTH = 1\n",
    }


FILES = {
    **{path: text for folder in BOTS for path, text in bot(folder).items()},
    "maps/ten.map": small_map(10),
    "maps/twelve.map": small_map(12),
    POLICY_FILE: POLICY,
    PLACES["registration"]: "kind: fix\n",
    **{PLACES[place]: "Win.\n" for place in HARMLESS},
}


def edited(path):
    """Another valid text for the file."""
    if path.endswith(".map"):
        return small_map(11)
    more = {".py": "SPEED = 2\n", ".toml": "speed = 2\n", ".txt": "Soon.\n"}
    extra = "attempts: 2\n" if path == POLICY_FILE else "switch: DEPTH\n"
    return FILES[path] + more.get(posixpath.splitext(path)[1], extra)


def beside(path):
    return "{}2{}".format(*posixpath.splitext(path))


# Each edit may first prepare the base, and yields where the change begins.
def change(repo, path):
    yield
    repo.write({path: edited(path)})


def add(repo, path):
    yield
    repo.write({beside(path): edited(path)})


def delete(repo, path):
    yield
    repo.write({path: None})


def move(repo, path):
    yield
    repo.git("mv", path, beside(path))


def _link(repo, path, text):
    repo.write({"elsewhere/target": text})
    (place := repo.path / path).unlink(missing_ok=True)
    place.symlink_to(os.path.relpath(repo.path / "elsewhere/target", place.parent))


def link(repo, path):
    yield
    _link(repo, path, edited(path))


def new_link(repo, path):
    yield
    _link(repo, beside(path), edited(path))


def behind_a_link(repo, path):
    _link(repo, path, FILES[path])
    yield
    repo.write({"elsewhere/target": edited(path)})


def linked_folder(repo, path):
    yield
    repo.write({path: edited(path)})
    top = repo.path / path.partition("/")[0]
    top.rename(repo.path / ".moved")
    top.symlink_to(".moved")


def submodule(repo, path):
    inner = Repo(
        repo.path / posixpath.dirname(path) / "inner", {posixpath.basename(path) + ".py": ""}
    )
    if path.endswith(".txt"):
        inner.git("mv", "plan.txt.py", "plan.txt")
        inner.commit({})
    yield
    inner.commit({inner.git("ls-files"): edited(path)})


def lfs(repo, path):
    yield
    repo.write({path: "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"})


def ignored(repo, path):
    yield
    repo.write({".gitignore": f"/{beside(path)}\n", beside(path): edited(path)})


def _overlooked(flag):
    def overlooked(repo, path):
        yield
        repo.git("update-index", flag, path)
        repo.write({path: edited(path)})

    return overlooked


def filtered(repo, path):
    """A clean filter keeps a line out of Git."""
    yield
    repo.git("config", "filter.private.clean", "sed /private/d")
    repo.write({".git/info/attributes": f"/{path} filter=private\n"})
    repo.write({path: FILES[path] + "# private\n"})


EDITS = {
    **{edit.__name__: edit for edit in (change, add, delete, move, link, new_link, behind_a_link)},
    **{edit.__name__: edit for edit in (linked_folder, submodule, lfs, ignored, filtered)},
    "skip_worktree": _overlooked("--skip-worktree"),
    "assume_unchanged": _overlooked("--assume-unchanged"),
}
ONLY_ON_DISK = "ignored", "filtered", "skip_worktree", "assume_unchanged"


def uploads(checkout):
    """By the toolkit's own rules, for each bot that is there."""
    found = {}
    for folder in BOTS:
        try:
            project = Project.from_dir(checkout / folder)
        except ProjectError:
            continue
        project.collect_sources()
        names = ["bot.toml", *project.sources]
        found[folder] = {name: (project.path / name).read_bytes() for name in names}
    return found


class Plays(Exception):
    pass


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """How a change ends: `refused`, `plays`, or the report that it gets with no game."""
    home = tmp_path_factory.mktemp("home")
    workspaces = {name: workspace_at(home, host) for name, host in HOSTS.items()}

    def watch(progress):
        if progress.position.stage != "build":
            raise Plays

    def judge(host, repo):
        workspace = workspaces[host]
        try:
            run = history.start(workspace.store, pin(workspace, repo))
            return runner.execute(run, workspace, executor, watch)
        except BadInput:
            return "refused"
        except Plays:
            return "plays"

    with workspaces["local"].local_executor(1) as executor:
        yield judge


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return Repo(tmp_path_factory.mktemp("template"), FILES)


def hold_to_the_oracle(judge, template, folder, steps):
    repo = template.copy(folder)
    edits = [EDITS[edit](repo, PLACES[place]) for place, edit in steps]
    for edit in edits:
        next(edit)
    repo.commit({})
    before = uploads(repo.path)
    repo.git("switch", "--quiet", "--create", "change")
    for edit in edits:
        next(edit, None)
    repo.write({"README.md": "Every change has some difference.\n"})
    on_disk = uploads(repo.path)
    outcomes = {"local": judge("local", repo)}
    repo.commit({})
    outcomes |= {host: judge(host, repo) for host in ("action", "service")}
    for host, outcome in outcomes.items():
        seen = [step for step in steps if host == "local" or step[1] not in ONLY_ON_DISK]
        after = on_disk if host == "local" else uploads(checked_out(repo, folder / ".git" / host))
        differing = {name for name in BOTS if before.get(name) != after.get(name)}
        passed = getattr(outcome, "verdict", None) == "pass"
        if passed:
            # An opponent is exempt by name, and the report must say that it was edited.
            named = {name for name in differing if f"edits {name}," in str(outcome.needs_approval)}
            assert differing == named <= {"rival"}, f"{host} passed an unjudged bot"
            rules = [step for step in seen if step[0] == "policy" and step[1] not in BESIDE]
            assert outcome.needs_approval or not rules, f"{host} overlooked an edit of the policy"
        if not differing and all(is_harmless(*step) for step in seen):
            assert passed, f"{host} stopped a harmless change: {outcome}"


BESIDE = "add", "new_link", "ignored", "submodule"


def is_harmless(place, edit):
    """What a submodule holds cannot be known, and a linked folder takes the bot with it."""
    return place == "notes" or (place in HARMLESS and edit not in ("submodule", "linked_folder"))


def checked_out(repo, folder):
    """A clone, with its submodules as they are on disk."""
    repo.git("clone", "--quiet", ".", str(folder))
    for inner in repo.path.glob("**/inner"):
        if ".git" not in (place := inner.relative_to(repo.path)).parts:
            shutil.copytree(inner, folder / place, dirs_exist_ok=True)
    return folder


@pytest.mark.parametrize(("place", "edit"), [*product(PLACES, EDITS)])
def test_one_edit(judge, template, tmp_path, place, edit):
    hold_to_the_oracle(judge, template, tmp_path / "repo", [(place, edit)])


@pytest.mark.parametrize("seed", range(40))
def test_several_edits_at_once(judge, template, tmp_path, seed):
    dice = random.Random(seed)
    places = dice.sample([place for place in PLACES if place != "manifest"], dice.choice([2, 3]))
    edits = dice.choices([edit for edit in EDITS if edit not in ("linked_folder", "filtered")], k=3)
    hold_to_the_oracle(judge, template, tmp_path / "repo", list(zip(places, edits, strict=False)))
