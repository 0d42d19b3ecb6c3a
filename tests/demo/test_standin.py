"""The other tests are worth only as much as the stand-in refuses."""

import pytest

from gatekeeper.change.git import GitError, git
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.github import mirror
from gatekeeper.github.app import GitHubApp, GitHubError
from gatekeeper.github.check_runs import Button, CheckState


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with stand_in(tmp_path_factory.mktemp("github")) as github:
        github.open_pull(github.create_repository("team/bot", {"a": "a"}), {"b": "b"})
        yield github


def test_another_apps_key_is_refused(github, tmp_path):
    with stand_in(tmp_path) as other:
        settings = github.service_settings(tmp_path, github_private_key_file=other.key_file)
    with pytest.raises(GitHubError, match="401"):
        GitHubApp(settings).token("team/bot")


def test_git_needs_the_token_and_keeps_it_nowhere(github, tmp_path):
    hosted, folder = github.repositories["team/bot"], tmp_path / "mirror"
    with pytest.raises(GitError):
        mirror.fetch(folder, f"{hosted.url}.git", "another", 1)
    token = GitHubApp(github.service_settings(tmp_path)).token("team/bot")
    (folder / "refs/heads/main.lock").touch()
    mirror.fetch(folder, f"{hosted.url}.git", token, 1)
    assert git(folder, "rev-parse", "refs/pull/1/head") == hosted.pulls[1].head_sha
    assert not [p for p in folder.rglob("*") if p.is_file() and token.encode() in p.read_bytes()]


@pytest.mark.parametrize(
    "excess",
    [
        {"summary": "é" * 32_768},
        {"conclusion": None},
        {"buttons": [Button(identifier="a", label="x" * 21, description="d")]},
    ],
)
def test_githubs_limits_hold(github, tmp_path, excess):
    state = CheckState(**{"conclusion": "success", "title": "t", "summary": "s", **excess})
    with pytest.raises(GitHubError, match="422"):
        GitHubApp(github.service_settings(tmp_path)).create_check("team/bot", "a", "n", "k", state)
