"""What a check run shows, within GitHub's limits."""

from typing import Any, Literal

from gatekeeper.games.bots import Diagnostic
from gatekeeper.values import Value

MAX_ANNOTATIONS = 50
MAX_ANNOTATION = 4_000

Conclusion = Literal["success", "failure", "action_required", "cancelled"]
"""`neutral` and `skipped` are never used, because they satisfy a required check."""


class Button(Value):
    identifier: str
    label: str
    description: str


class CheckState(Value):
    status: Literal["queued", "in_progress", "completed"] = "completed"
    conclusion: Conclusion | None = None
    title: str
    summary: str
    text: str = ""
    annotations: tuple[Diagnostic, ...] = ()
    buttons: tuple[Button, ...] = ()
    details_url: str | None = None

    def fields(self) -> dict[str, Any]:
        """The body of the request that creates or updates the check run."""
        output = {
            "title": self.title,
            "summary": self.summary,
            "text": self.text,
            "annotations": [_annotation(found) for found in self.annotations[:MAX_ANNOTATIONS]],
        }
        fields = {
            "status": self.status,
            "conclusion": self.conclusion,
            "details_url": self.details_url,
            "output": {key: value for key, value in output.items() if value},
            "actions": [button.model_dump() for button in self.buttons],
        }
        return {key: value for key, value in fields.items() if value}

    def bare(self) -> "CheckState":
        """The verdict alone, for when GitHub rejects the rest."""
        summary = "GitHub rejected the full report. See `gatekeeper runs list` on the service."
        return self.model_copy(update={"summary": summary, "text": "", "annotations": ()})


def _annotation(found: Diagnostic) -> dict[str, object]:
    return {
        "path": found.file,
        "start_line": max(1, found.line),
        "end_line": max(1, found.line),
        "annotation_level": "failure",
        "message": found.message[:MAX_ANNOTATION],
    }
