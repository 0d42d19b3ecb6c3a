"""The check as a GitHub Action, for teams with no server."""

import json
import re
from importlib import resources
from pathlib import Path

from pydantic import Field
from pydantic_core import from_json
from pydantic_settings import BaseSettings, SettingsConfigDict

from gatekeeper.change.options import CheckOptions
from gatekeeper.change.scaffold import create_file
from gatekeeper.errors import BadInput

WORKFLOW_PATH = ".github/workflows/gatekeeper.yml"


class Runner(BaseSettings):
    """The variables that GitHub sets for a step."""

    model_config = SettingsConfigDict(env_prefix="GITHUB_", frozen=True)

    event_name: str = ""
    event_path: Path = Path()
    repository: str = ""
    repository_id: str = ""
    api_url: str = ""
    token: str = Field(default="", repr=False)
    step_summary: Path = Path()

    @property
    def repository_url(self) -> str:
        return f"{self.api_url}/repos/{self.repository}"

    @property
    def queue_ref(self) -> str:
        """The merge group's branch, if this is a run of the merge queue."""
        group = from_json(self.event_path.read_bytes()).get("merge_group", {})
        return str(group.get("head_ref", "")) if self.event_name == "merge_group" else ""

    def options(self) -> CheckOptions:
        if self.event_name not in ("pull_request", "merge_group", "push"):
            raise BadInput("Run the Action on `pull_request`, `merge_group` and `push` only.")
        event = from_json(self.event_path.read_bytes())
        if self.event_name == "push":
            # On a pull request's branch, a pass of only the last push would count as its check.
            if event["ref"] != f"refs/heads/{event['repository']['default_branch']}":
                raise BadInput("Run the Action on `push` for the default branch only.")
            return CheckOptions(base=event["before"], head=event["after"], landed=True)
        subject = event[self.event_name]
        if self.event_name == "merge_group":
            return CheckOptions(base=subject["base_sha"], head=subject["head_sha"])
        # Editing a merged pull request's text starts a run, when the branch already holds it.
        if subject.get("merged"):
            return CheckOptions(base=subject["base"]["sha"], head=subject["head"]["sha"])
        # The event's own base commit may be behind the branch.
        return CheckOptions(base=f"origin/{subject['base']['ref']}", head=subject["head"]["sha"])

    def summarise(self, markdown: str) -> None:
        with self.step_summary.open("a", encoding="utf-8") as summary:
            summary.write(f"{markdown}\n")


def write_workflow(root: Path, action: str, branch: str = "main") -> Path:
    if not re.fullmatch(r"\w[\w.-]*/[\w./-]+@[\w./-]+", action):
        raise BadInput(
            f"--workflow: '{action}' is not OWNER/REPO@REF. "
            "Name the GitHub repository that holds Gatekeeper, and a commit or tag of it."
        )
    template = (resources.files(__package__) / "workflow.yml").read_text()
    text = template.replace("OWNER/REPO@REF", action).replace("[main]", json.dumps([branch]))
    return create_file(root / WORKFLOW_PATH, text)
