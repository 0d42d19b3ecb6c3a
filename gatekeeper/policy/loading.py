"""Reading a policy file, and the JSON Schema that describes what it may hold."""

import ast
import inspect
from importlib import resources
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gatekeeper.gates.gate import Gate
from gatekeeper.policy.model import GATES, Policy
from gatekeeper.reading.document import Document, read_document
from gatekeeper.reading.fields import Section, switch_value
from gatekeeper.wording import unknown

POLICY_PATH = ".gatekeeper/policy.yaml"
DEFAULT_PRESET = "quick"

_PRESETS = resources.files(__package__) / "presets"


def presets() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _PRESETS.iterdir())


def preset(name: str) -> Document:
    return read_document(f"preset {name}", (_PRESETS / f"{name}.yaml").read_bytes())


def load_policy(document: Document) -> Policy:
    data = extended(document)
    for key, gate in GATES.items():
        # The model takes an empty section as off, but whoever names a gate expects it to run.
        if key in data and data[key] is None and issubclass(gate, Section):
            mend = "give its keys" if gate.compares else "write `on`"
            raise document.error((key,), f"left empty, it would not run; {mend}, or remove it")
    return document.validate(Policy, data)


def extended(document: Document) -> dict[str, Any]:
    """Return the document's keys, merged over those of the preset that it extends."""
    if document.data.get("extends") is None:
        return document.data
    name = str(document.data["extends"]).strip().lower()
    if name not in presets():
        raise document.error(("extends",), unknown("preset", name, presets()))
    inherited = extended(preset(name))
    wants_defaults = switch_value(str(document.data.get("cpu"))) is True
    if wants_defaults and inherited.get("cpu", {}).get("require_fallback"):
        message = f"`on` would drop the `require_fallback` of {name}, so remove this line"
        raise document.error(("cpu",), message)
    return _merge(inherited, document.data)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merge mappings key by key. Any other value, such as a list or `off`, replaces the old one."""
    merged = dict(base)
    for key, value in changes.items():
        inherited = base.get(key)
        if isinstance(inherited, dict) and isinstance(value, dict):
            merged[key] = _merge(inherited, value)
        elif value is not None or not isinstance(inherited, dict):
            merged[key] = value
    return merged


def key_meanings(section: type[Section]) -> dict[str, str]:
    """Read the docstring under each of a section's keys.

    Pydantic can do this at import, but that would cost every command a tenth of a second.
    """
    found = {}
    for kind in (it for it in section.__mro__[::-1] if issubclass(it, Section)):
        [definition] = ast.parse(inspect.getsource(kind)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = " ".join(text.split())
    return found


class _AsTyped(GenerateJsonSchema):
    """A schema that also allows the short forms which the loader accepts."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        mapping = super().model_schema(schema)
        model = schema["cls"]
        if not issubclass(model, Section):
            return mapping
        meanings = key_meanings(model)
        for key in meanings.keys() & mapping["properties"].keys():
            mapping["properties"][key]["description"] = meanings[key]
        if model is Policy:
            return mapping
        if model.expand("1") != "1":
            return {"anyOf": [mapping, {"type": ["string", "number", "boolean"]}]}
        # A section may inherit its required keys from a preset, or be switched off.
        mapping.pop("required", None)
        on = ["on", True] if issubclass(model, Gate) and not model.compares else []
        return {"anyOf": [mapping, {"enum": ["off", False, *on]}]}


def json_schema() -> dict[str, Any]:
    schema = Policy.model_json_schema(schema_generator=_AsTyped)
    return {"$schema": _AsTyped.schema_dialect, **schema}
