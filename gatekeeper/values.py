"""Immutable values, and the hashes that name them."""

import hashlib

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json


class Value(BaseModel):
    """What crosses a package, process or storage border."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(*parts: object) -> str:
    """Name some values. JSON keeps their borders, so ("ab", "c") and ("a", "bc") differ."""
    return sha256(to_json(parts))
