"""The check as a GitHub Action, for teams with no server."""

import re
from importlib import resources
from pathlib import Path

from pydantic_core import from_json
from pydantic_settings import BaseSettings, SettingsConfigDict

from gatekeeper.change.inputs import Pins
from gatekeeper.change.local import CheckOptions, pin_check
from gatekeeper.change.names import Surroundings
from gatekeeper.change.plan import Bot, Plan
from gatekeeper.change.starting import create_file
from gatekeeper.change.tree import folders_with
from gatekeeper.check.outcome import Report
from gatekeeper.errors import BadInput
from gatekeeper.report import markdown

WORKFLOW_PATH = ".github/workflows/gatekeeper.yml"
CAVEAT = (
    "This ran as an Action, whose cache can be lost, so attempts are not enforced. "
    "Review any change to the workflow yourself."
)
UNAPPROVED = (
    "🔒 **This changes how later pull requests are judged, and nobody has approved that.** "
    "The Action cannot wait for approval, so review what is marked 🔒 before you merge."
)


class Runner(BaseSettings):
    """The variables that GitHub sets for a step."""

    model_config = SettingsConfigDict(env_prefix="GITHUB_", frozen=True)

    event_name: str = ""
    event_path: Path = Path()
    repository_id: str = ""
    step_summary: Path = Path()

    def options(self) -> CheckOptions:
        if self.event_name not in ("pull_request", "merge_group"):
            raise BadInput("Run the Action on the events `pull_request` and `merge_group` only.")
        subject = from_json(self.event_path.read_bytes())[self.event_name]
        if self.event_name == "merge_group":
            return CheckOptions(base=subject["base_sha"], head=subject["head_sha"])
        # The event's own base commit may be behind the branch.
        return CheckOptions(base=f"origin/{subject['base']['ref']}", head=subject["head"]["sha"])

    def summarise(self, outcome: Report | BadInput) -> None:
        if isinstance(outcome, BadInput):
            parts = ["❌ **Cannot run**", markdown.fenced(str(outcome))]
        else:
            output = markdown.render(outcome)
            lead = [UNAPPROVED] if outcome.needs_approval else []
            parts = [*lead, output.summary, output.text, CAVEAT]
        with self.step_summary.open("a", encoding="utf-8") as summary:
            summary.write("\n\n".join(parts) + "\n")


def pin_unapproved(pins: Pins, options: CheckOptions) -> Plan:
    """With nobody to approve, no bot may change under rules that the same change has set."""
    plan = pin_check(pins, options)
    if plan.needs_approval and (bots := _escaping(pins, options, plan)):
        raise BadInput(
            f"The change edits the bot in {bots[0]}, and its own policy would decide how that is "
            "judged, or whether. Merge the policy in a pull request of its own first."
        )
    return plan


def _escaping(pins: Pins, options: CheckOptions, plan: Plan) -> list[str]:
    """The bots that change, and that the base's policy does not judge."""
    assert options.base
    manifest = pins.playing(plan.terms.game).game.manifest
    with Surroundings(pins) as here:
        base = here.repository.at(options.base)
        merged = here.repository.merge(options.base, options.head)
        on_both = set(folders_with(base, manifest)).intersection(folders_with(merged, manifest))
        edited = [it for it in sorted(on_both) if it != plan.folder and merged.differs(base, it)]
    if plan.terms_from_base:
        # Only the gated bot can escape, if the change's policy names another in its place.
        return [it for it in edited if plan.proposed and plan.terms.policy.bot in (it, None)]
    # Without a baseline there is no pass.
    return [plan.folder] if isinstance(plan.baseline, Bot) and not plan.same_code else edited


def write_workflow(root: Path, action: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*/[\w./-]+@[\w./-]+", action):
        raise BadInput(
            f"--workflow: '{action}' is not OWNER/REPO@REF. "
            "Name the GitHub repository that holds Gatekeeper, and a commit or tag of it."
        )
    template = (resources.files(__package__) / "workflow.yml").read_text()
    return create_file(root / WORKFLOW_PATH, template.replace("OWNER/REPO@REF", action))
