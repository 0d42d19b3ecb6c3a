"""The policy's sections for the gates that must hold whatever the results say."""

import math
import re
from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field

from gatekeeper.reading.fields import (
    Count,
    MapSet,
    Name,
    RepositoryPath,
    Section,
    Several,
    Size,
    SwitchName,
    switch_value,
)

T = TypeVar("T")


def _on_or_off(typed: object) -> object:
    position = switch_value(typed)
    return {} if position is True else None if position is False else typed


def _hash(typed: object) -> str:
    if not re.fullmatch("[0-9a-f]{64}", word := str(typed).strip().lower()):
        raise ValueError("a SHA-256 has 64 hexadecimal digits. Leave it out to be told it")
    return word


def _cap(typed: object) -> object:
    word = str(typed).strip().lower()
    if word != "allowed" and not word.isdecimal():
        raise ValueError(f"'{typed}' is not a number a game, `allowed` or `{{marker: TEXT}}`")
    return word


Switchable = Annotated[T | None, BeforeValidator(_on_or_off)]
"""A gate's section, or `on` for its defaults, or `off`."""
LogMarker = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]
Points = Annotated[Count, Field(gt=0)]


class Fallback(Section):
    switch: SwitchName
    """Makes the bot burn its clock, so that it has to fall back."""
    marker: LogMarker
    over: Points | None = None
    """A turn that costs more than this was forced. `max_points`, where it is left out."""


class Cpu(Section):
    max_points: Points = 95_000_000
    max_memory: Annotated[Size, Field(gt=0)] = 40 * 2**20
    scenarios: Several[Name] = ()
    """All that the game has, where none is named."""
    rounds: Annotated[int, Field(ge=5, le=500)] = 60
    """Of the scenarios that are not full games."""
    large_maps: Several[MapSet] = ()
    """In place of the game's own choice, where the bot plays itself."""
    never_splits: bool = False
    fallback: Fallback | None = None
    require_fallback: bool = False


class SilentDeaths(Section):
    """A bot may feed a unit to its team by giving no action, or it may have forgotten one."""

    marker: LogMarker | None = None
    """A death with this log line in its turn is meant."""
    per_game: Annotated[int | Literal["allowed"], BeforeValidator(_cap)] = 0
    """How many may lack it."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"per_game": typed}

    @property
    def cap(self) -> float:
        return math.inf if self.per_game == "allowed" else self.per_game


class Unseen(Section):
    maps: Annotated[int, Field(ge=1, le=500)] = 50
    families: Several[Name] = ()
    """All that the game has, where none is named."""
    held_out: Several[MapSet] = ()
    silent_deaths: SilentDeaths = SilentDeaths()


class Generality(Section):
    allow: Several[Name] = ()
    """Maps that the bot may know."""


Frozen = Annotated[
    dict[RepositoryPath, Annotated[str, BeforeValidator(_hash)] | None],
    Field(max_length=500),
]
"""Released bots by folder. The gate gives the hash of one that is listed without it."""
