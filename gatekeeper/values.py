"""Immutable values, and the hashes that name them."""

import hashlib
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

T = TypeVar("T")


class Value(BaseModel):
    """An immutable value that is passed between packages or processes, or is stored."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def added(default: T) -> T:
    """Declares a field that is newer than stored hashes. At its default, it stays out of them."""
    return Field(default=default, exclude_if=lambda value: value == default)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(*parts: object) -> str:
    """The hash of some values. They are encoded as JSON, so ("ab", "c") and ("a", "bc") differ."""
    return sha256(to_json(parts))
