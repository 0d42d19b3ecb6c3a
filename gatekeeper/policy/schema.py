"""A JSON Schema for editors, which allows the short forms that the loader takes."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gatekeeper.policy.model import Policy
from gatekeeper.policy.safety import Cpu, Generality, Unseen
from gatekeeper.reading.fields import Section


class _AsTyped(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        mapping = super().model_schema(schema)
        model = schema["cls"]
        if model is Policy or not issubclass(model, Section):
            return mapping
        if model.expand("1") != "1":
            return {"anyOf": [mapping, {"type": ["string", "number", "boolean"]}]}
        # A section may leave what it needs to the preset that it extends, or switch that off.
        mapping.pop("required", None)
        on = ["on", True] if model in (Cpu, Generality, Unseen) else []
        return {"anyOf": [mapping, {"enum": ["off", False, *on]}]}


def json_schema() -> dict[str, Any]:
    schema = Policy.model_json_schema(schema_generator=_AsTyped)
    return {"$schema": _AsTyped.schema_dialect, **schema}
