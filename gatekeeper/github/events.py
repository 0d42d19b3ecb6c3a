"""Webhooks. An event only says where to look: the state is then read from GitHub itself."""

import hmac
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs

from pydantic import Field, TypeAdapter
from pydantic_core import from_json

from gatekeeper.errors import BadInput
from gatekeeper.values import Value

SUBSCRIBED = ("check_run", "check_suite", "merge_group", "pull_request", "push")
PULL_ACTIONS = (
    "opened",
    "reopened",
    "synchronize",
    "ready_for_review",
    "converted_to_draft",
    "closed",
)

Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]


class _Event(Value):
    repository: Annotated[str, Field(pattern=r"^\w[\w.-]*/[\w.-]+$")]
    repository_id: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    """Only a webhook has an id. Without one, `repository` is the repository's key in the store."""
    installation: int | None = None


class PullChanged(_Event):
    kind: Literal["pull"] = "pull"
    number: Annotated[int, Field(gt=0, lt=2**31)]


class QueueChanged(_Event):
    kind: Literal["queue"] = "queue"
    head_ref: str
    head_sha: Commit
    base_sha: Commit
    requested: bool = False
    """GitHub has just asked for its check, and may not serve its branch yet."""


class Pushed(_Event):
    kind: Literal["push"] = "push"
    ref: str
    default_branch: str
    before: Commit | None = None


class Swept(_Event):
    """The service's own prompt to look at all of a repository."""

    kind: Literal["sweep"] = "sweep"


class Landed(_Event):
    """The service's own prompt to look at a repository's default branch."""

    kind: Literal["landed"] = "landed"
    pushed: bool
    """Whether a webhook has said that the branch has moved."""
    before: Commit | None = None
    """The branch's tip before the push, according to that webhook."""


class RerunAsked(_Event):
    """A re-run names only a commit, because GitHub's event omits pull requests from forks."""

    kind: Literal["rerun"] = "rerun"
    head_sha: Commit


class ButtonPressed(_Event):
    kind: Literal["button"] = "button"
    check: str
    button: str
    login: str


Event = Annotated[
    PullChanged | QueueChanged | Pushed | Swept | Landed | RerunAsked | ButtonPressed,
    Field(discriminator="kind"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event)


def signature(secret: str, body: bytes) -> str:
    return "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()


def parse(name: str, content_type: str, body: bytes) -> Event | None:
    """Returns None for an event that changes no check. Unused fields may hold anything."""
    try:
        if content_type.startswith("application/x-www-form-urlencoded"):
            return _event(name, from_json(parse_qs(body.decode())["payload"][0]))
        return _event(name, from_json(body))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadInput(f"This is not GitHub's JSON for a {name} event: {error!r:.200}") from error


def _event(name: str, payload: dict[str, Any]) -> Event | None:
    if name not in SUBSCRIBED:
        return None
    action, subject = payload.get("action"), payload.get(name)
    where = {
        "repository": payload["repository"]["full_name"],
        "repository_id": payload["repository"].get("id"),
        "installation": (payload.get("installation") or {}).get("id"),
    }
    rebased = action == "edited" and "base" in (payload.get("changes") or {})
    match name, action:
        case "pull_request", _ if action in PULL_ACTIONS or rebased:
            return PullChanged(**where, number=payload[name]["number"])
        case "merge_group", "checks_requested" | "destroyed":
            group = {key: payload[name][key] for key in ("head_ref", "head_sha", "base_sha")}
            return QueueChanged(**where, **group, requested=action == "checks_requested")
        case "push", _:
            default, before = payload["repository"]["default_branch"], payload.get("before")
            return Pushed(**where, ref=payload["ref"], default_branch=default, before=before)
        case "check_run" | "check_suite", "rerequested":
            return RerunAsked(**where, head_sha=payload[name]["head_sha"])
        case "check_run", "requested_action" if subject:
            return ButtonPressed(
                **where,
                check=subject.get("external_id") or "",
                button=payload["requested_action"]["identifier"],
                login=payload["sender"]["login"],
            )
    return None
