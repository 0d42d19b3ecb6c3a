"""A bare copy of a repository on GitHub."""

from base64 import b64encode
from pathlib import Path

from gatekeeper.change.git import git

# A policy may name an opponent by any branch or tag, as it is called in a developer's clone.
_EVERYTHING_NAMED = (
    "+refs/heads/*:refs/heads/*",
    "+refs/heads/*:refs/remotes/origin/*",
    "+refs/tags/*:refs/tags/*",
)


def fetch(folder: Path, url: str, token: str, number: int) -> None:
    """The branches, the tags and one pull request, which GitHub serves for forks too."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--bare", "--template=")
    # A service that was killed leaves these, and only one thread ever fetches.
    for stale in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):
        stale.unlink()
    credentials = b64encode(f"x-access-token:{token}".encode()).decode()
    config = {
        # In the environment, so that the token is in no file and no list of processes.
        "http.extraHeader": f"Authorization: Basic {credentials}",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "60",
        "credential.helper": "",
        "gc.autoDetach": "false",
    }
    env = {"GIT_CONFIG_COUNT": str(len(config))}
    for index, (key, value) in enumerate(config.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    pull = f"+refs/pull/{number}/head:refs/pull/{number}/head"
    git(folder, "fetch", "--quiet", "--prune", "--", url, *_EVERYTHING_NAMED, pull, env=env)
