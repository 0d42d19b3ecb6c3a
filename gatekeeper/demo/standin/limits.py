"""The check runs that GitHub answers with 422."""

from gatekeeper.demo.standin.repository import Json

_CONCLUSIONS = {
    *("success", "neutral", "skipped"),
    *("failure", "cancelled", "timed_out", "action_required"),
}
_ACTION_LENGTHS = {"label": 20, "identifier": 20, "description": 40}


def broken_limits(body: Json) -> list[str]:
    output, actions = body.get("output", {}), body.get("actions", [])
    annotations = output.get("annotations", [])
    completed = body.get("status") == "completed"
    rules = {
        "a completed run needs a conclusion": not completed
        or body.get("conclusion") in _CONCLUSIONS,
        "output needs a title and a summary": not output or {"title", "summary"} <= output.keys(),
        "summary is over 65535 bytes": len(output.get("summary", "").encode()) <= 65_535,
        "text is over 65535 bytes": len(output.get("text", "").encode()) <= 65_535,
        "there are over 50 annotations": len(annotations) <= 50,
        "lines start at 1": all(found["start_line"] >= 1 for found in annotations),
        "an annotation is over 64 KB": all(
            len(a["message"].encode()) <= 64_000 for a in annotations
        ),
        "there are over 3 actions": len(actions) <= 3,
        "an action's text is too long": all(
            len(action[key]) <= most for action in actions for key, most in _ACTION_LENGTHS.items()
        ),
    }
    return [rule for rule, kept in rules.items() if not kept]
