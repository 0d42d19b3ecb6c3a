"""A repository on the stand-in: real commits, with pull requests and check runs beside them."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gatekeeper.change.git import git

Json = dict[str, Any]
Edits = Mapping[str, bytes | str]

_ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_SYSTEM": os.devnull,
    **{
        f"GIT_{role}_{f}": "stand-in" for role in ("AUTHOR", "COMMITTER") for f in ("NAME", "EMAIL")
    },
}


@dataclass
class HostedPull:
    number: int
    head_sha: str
    author: str
    base: str = "main"
    fork: bool = False
    draft: bool = False
    state: str = "open"
    merge_sha: str | None = None
    merged_at: str | None = None
    comments: list[Json] = field(default_factory=list)


@dataclass
class HostedRepository:
    name: str
    folder: Path
    url: str
    id: int
    pulls: dict[int, HostedPull] = field(default_factory=dict)
    check_runs: list[Json] = field(default_factory=list)
    rules: list[Json] = field(default_factory=list)
    """The rules of its rulesets."""

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=unborn")

    def git(self, *arguments: str) -> str:
        # These are set because a Git hook that runs us has set them for another repository.
        own = {"GIT_DIR": ".git", "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": ".git/index"}
        return git(self.folder, *arguments, env=_ISOLATED | own)

    def commit(self, ref: str, parent: str | None, edits: Edits) -> str:
        if parent:
            self.git("checkout", "--quiet", "--detach", parent)
        for name, contents in edits.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "--allow-empty", "--message", f"Update {ref}")
        self.git("update-ref", ref, "HEAD")
        return self.git("rev-parse", "HEAD")

    def upload_pack(self, request: bytes | None) -> bytes:
        """Git's own server. Without a request, it lists the refs."""
        options = ["--stateless-rpc", *(["--advertise-refs"] if request is None else [])]
        command = ["git", "upload-pack", *options, str(self.folder)]
        return subprocess.run(command, input=request or b"", capture_output=True).stdout

    def json(self) -> Json:
        named = {"id": self.id, "full_name": self.name, "clone_url": f"{self.url}.git"}
        return named | {"default_branch": "main", "html_url": self.url}

    def pull_json(self, pull: HostedPull) -> Json:
        source = {"full_name": f"{pull.author}/fork"} if pull.fork else self.json()
        return {
            "number": pull.number,
            "html_url": f"{self.url}/pull/{pull.number}",
            "state": pull.state,
            "draft": pull.draft,
            "merge_commit_sha": pull.merge_sha,
            "merged_at": pull.merged_at,
            "user": {"login": pull.author},
            "head": {"sha": pull.head_sha, "repo": source},
            "base": {"ref": pull.base, "repo": self.json()},
        }

    def checks_on(self, sha: str, name: str) -> list[Json]:
        """The check runs of that name on a commit, the oldest first."""
        return [run for run in self.check_runs if (run["head_sha"], run["name"]) == (sha, name)]
