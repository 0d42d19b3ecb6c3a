"""Bad input exits with 2, and names the cause and the next step."""

import pytest

from tests.repositories import GAIN, HARM, POLICY, Repo, walker

POLICY_FILE = ".gatekeeper/policy.yaml"


@pytest.fixture
def refusal(gatekeeper):
    def run(folder, *arguments):
        done = gatekeeper.run(folder, *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        return done.stderr

    return run


def test_no_repository(refusal, tmp_path):
    assert "not in a Git repository" in refusal(tmp_path, "check")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--base", "mian"], "no branch, tag or commit 'mian'"),
        (["--head=--output=x"], "no branch, tag or commit"),
        (["--policy", "standrad"], "Did you mean 'standard'"),
        (["--kpi", "perls_by_100"], "pearls_by_100"),
        (["--only", "censsu"], "Did you mean 'census'"),
        (["--budget", "soon"], "such as 90s"),
        (["--baseline", "bot"], "together"),
        (["--baseline", "bot", "--candidate", "maps"], "no bot.toml in maps"),
    ],
)
def test_options(refusal, repo, arguments, message):
    assert message in refusal(repo.path, "check", *arguments)


def test_a_shallow_clone(refusal, repo, tmp_path):
    repo.branch("gain", GAIN)
    repo.git(
        "clone", "--quiet", "--depth=1", "--no-single-branch", repo.path.as_uri(), tmp_path / "c"
    )
    assert "git fetch --unshallow" in refusal(tmp_path / "c", "check", "--base", "origin/main")


def test_a_merge_conflict(refusal, repo):
    repo.branch("gain", GAIN)
    repo.git("switch", "--quiet", "main")
    repo.commit({"bot/params.h": "#define OTHER 1\n"})
    assert "merge conflict with main in bot/params.h" in refusal(
        repo.path, "check", "--head", "gain"
    )


def test_init_needs_no_commit_and_check_asks_for_one(refusal, gatekeeper, tmp_path):
    repo = Repo(tmp_path, walker("."))
    repo.git("update-ref", "-d", "HEAD")
    assert "for the bot in the top folder." in gatekeeper.run(repo.path, "init").stdout
    assert "has no commits" in refusal(repo.path, "check")


def test_no_bot(refusal, tmp_path):
    repo = Repo(tmp_path, {"README.md": "Soon"})
    assert "no bot.toml in the repository" in refusal(repo.path, "check")


def test_several_bots(refusal, tmp_path):
    repo = Repo(tmp_path, {**walker("one"), **walker("two")})
    for command in "check", "init":
        assert "several bots, in one, two" in refusal(repo.path, command)


def test_malformed_policy_and_registration(refusal, repo):
    repo.write({".gatekeeper/changes/x.yaml": "switch: [A\ntarget: score"})
    assert ".gatekeeper/changes/x.yaml:2: malformed YAML" in refusal(repo.path, "check")
    repo.commit({POLICY_FILE: POLICY + "  oops: [\n"})
    assert f"{POLICY_FILE}:13: malformed YAML" in refusal(repo.path, "check")


def test_one_option_for_several_registrations(refusal, repo):
    repo.write({**GAIN, **HARM})
    assert "registrations bold and hungry" in refusal(repo.path, "check", "--kpi", "score")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["arnea", "bot", "bot"], "Did you mean 'arena'"),
        (["arena", "nobody", "bot"], "no bot.toml in nobody"),
        (["arena", "bot", "bot", "--seed", "-1"], "not a seed"),
        (["arena", "bot", "sparring"], "main.c:1"),
    ],
)
def test_play(refusal, repo, arguments, message):
    repo.write({"sparring/main.c": "nonsense"})
    assert message in refusal(repo.path, "play", *arguments)


def test_init_and_register_never_overwrite(refusal, gatekeeper, repo):
    assert "already there" in refusal(repo.path, "init", "--bot", "bot")
    assert "cannot be a file's name" in refusal(repo.path, "register", "../x", "--kind", "fix")
    assert gatekeeper.run(repo.path, "register", "x", "--kind", "fix").returncode == 0
    assert "already there" in refusal(repo.path, "register", "x", "--kpi", "score")
    assert (repo.path / POLICY_FILE).read_text() == POLICY
