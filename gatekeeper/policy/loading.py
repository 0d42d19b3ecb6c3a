"""From files to policies and registrations."""

from importlib import resources
from typing import Any

from gatekeeper.policy.model import Policy
from gatekeeper.reading.document import Document, read_document, unknown
from gatekeeper.reading.fields import switch_value

POLICY_PATH = ".gatekeeper/policy.yaml"
DEFAULT_PRESET = "quick"

_PRESETS = resources.files(__package__) / "presets"


def presets() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _PRESETS.iterdir())


def preset(name: str) -> Document:
    return read_document(f"preset {name}", (_PRESETS / f"{name}.yaml").read_bytes())


def load_policy(document: Document) -> Policy:
    data = _extended(document)
    for gate in "census", "sprt", "generality", "cpu", "unseen":
        # The model reads nothing as off, and whoever names a gate expects it to run.
        if gate in data and data[gate] is None:
            mend = "give its keys" if gate in ("census", "sprt") else "write `on`"
            raise document.error((gate,), f"left empty, it would not run; {mend}, or remove it")
    return document.validate(Policy, data)


def _extended(document: Document) -> dict[str, Any]:
    if document.data.get("extends") is None:
        return document.data
    name = str(document.data["extends"]).strip().lower()
    if name not in presets():
        raise document.error(("extends",), unknown("preset", name, presets()))
    inherited = _extended(preset(name))
    wants_defaults = switch_value(str(document.data.get("cpu"))) is True
    if wants_defaults and inherited.get("cpu", {}).get("require_fallback"):
        message = f"`on` would drop the `require_fallback` of {name}, so remove this line"
        raise document.error(("cpu",), message)
    return _merge(inherited, document.data)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key. Anything else replaces what was there, as `off` does a section."""
    merged = dict(base)
    for key, value in changes.items():
        inherited = base.get(key)
        if isinstance(inherited, dict) and isinstance(value, dict):
            merged[key] = _merge(inherited, value)
        elif value is not None or not isinstance(inherited, dict):
            merged[key] = value
    return merged
