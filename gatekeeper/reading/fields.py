"""The small values of policies and registrations, in the spellings that people type."""

import math
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from gatekeeper.games import bots
from gatekeeper.stats.elo import expected_score
from gatekeeper.values import Value
from gatekeeper.wording import unknown

T = TypeVar("T")

_QUANTITY = re.compile(r"([-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d[\d_]*)?\.?\d*)\s*([a-z%]*)")
COUNT_UNITS = {"": 1, "k": 10**3, "m": 10**6}
SIZE_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
SIZE_UNITS |= {"kib": 2**10, "mib": 2**20, "gib": 2**30}
SHARE_UNITS = {"": 1, "%": 0.01}
DURATION_UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


def split_quantity(typed: object, units: Mapping[str, object], example: str) -> tuple[float, str]:
    text = f"{typed:.12f}" if isinstance(typed, float) else str(typed).strip().lower()
    match = _QUANTITY.fullmatch(text) if len(text) < 40 else None
    if not match or match[2] not in units or not match[1].strip("+-."):
        raise ValueError(f"'{typed}' is not a value such as {example}")
    return float(re.sub("[,_]", "", match[1])), match[2]


def quantity(typed: object, units: Mapping[str, float], example: str) -> float:
    number, unit = split_quantity(typed, units, example)
    return round(number * units[unit], 12)


def duration(typed: str) -> float:
    if (seconds := quantity(typed, DURATION_UNITS, "90s, 30m or 2h")) < 0:
        raise ValueError(f"'{typed}' is negative")
    return seconds


def _with_units(units: Mapping[str, float], example: str) -> BeforeValidator:
    return BeforeValidator(lambda typed: quantity(typed, units, example), float | str)


def _word(typed: object) -> object:
    return typed.strip().lower() if isinstance(typed, str) else typed


def _listed(typed: object) -> object:
    return typed if isinstance(typed, list | tuple) else [] if typed is None else [typed]


def _inside_repository(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith("/") or path.partition("/")[0] == "..":
        raise ValueError(f"'{path}' leaves the repository; write it from the repository's top")
    return path


def switch_value(typed: object) -> object:
    """Turns `on` and `off` into booleans, since YAML 1.2 reads them as text."""
    if isinstance(typed, float) and not math.isfinite(typed):
        raise ValueError(f"a switch cannot be {typed}")
    return {"on": True, "true": True, "off": False, "false": False}.get(str(typed).lower(), typed)


Word = BeforeValidator(_word)
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,63}$"), Word]
Count = Annotated[int, _with_units(COUNT_UNITS, "480, 95M or 95_000_000")]
Size = Annotated[int, _with_units(SIZE_UNITS, "40MiB")]
Share = Annotated[float, Field(gt=0, lt=1), _with_units(SHARE_UNITS, "5% or 0.05")]
RepositoryPath = Annotated[
    str, Field(coerce_numbers_to_str=True), AfterValidator(_inside_repository)
]
_IN_CODE = r"[A-Za-z_][A-Za-z0-9_]*(?:::[A-Za-z_][A-Za-z0-9_]*|\.[A-Za-z0-9_-]+)*"
_IN_DATA = r"[A-Za-z0-9_./-]+\.(?:json|toml):[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*"
SWITCH_NAME = f"(?:{_IN_CODE}|{_IN_DATA})"
"""The name of a switch, such as DEPTH, cfg::DEPTH, P.side or params.json:search.depth."""
SwitchName = Annotated[str, Field(pattern=f"^{SWITCH_NAME}$")]
SwitchValue = Annotated[bots.SwitchValue, BeforeValidator(switch_value)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed, list[Any] | str)]
"""A list, whose brackets may be left out around a single item."""


class Section(Value):
    """A YAML mapping."""

    @classmethod
    def expand(cls, typed: object) -> object:
        """The mapping that a short form, such as a bare name, stands for."""
        return typed

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, typed: object) -> object:
        if isinstance(typed, cls):
            return typed
        data = typed if isinstance(typed, dict) else cls.expand(typed)
        if not isinstance(data, dict):
            raise ValueError(f"expected keys such as {', '.join(list(cls.model_fields)[:3])}")
        for key in data:
            if key not in cls.model_fields:
                context = {"key": key, "message": unknown("key", key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "{message}", context)
        return data


class MapSet(Section):
    """`name` is `bundled`, a bundled map, or files in the repository. Or generate some."""

    name: RepositoryPath | None = None
    generate: Annotated[int, Field(ge=1, le=200)] | None = None
    family: Name | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"name": typed}

    @model_validator(mode="after")
    def _one_source(self) -> "MapSet":
        if (self.name is None) == (self.generate is None):
            raise ValueError("give a map's name, a path, or `{generate: 10}`")
        return self


class Amount(Section):
    """A difference in a KPI: a number in its unit or, for score, Elo."""

    number: float
    unit: Literal["", "%", "elo"] = ""

    @classmethod
    def expand(cls, typed: object) -> object:
        number, unit = split_quantity(typed, {**SHARE_UNITS, "elo": 1}, "0.5, 5% or 50 elo")
        return {"number": number, "unit": unit}

    @property
    def size(self) -> float:
        if self.unit == "elo":
            return expected_score(self.number) - 0.5
        return self.number * SHARE_UNITS[self.unit]

    @model_validator(mode="after")
    def _sane(self) -> "Amount":
        if self.unit == "elo" and abs(self.number) > 1000:
            raise ValueError("more than 1000 Elo cannot be told from a clean sweep")
        return self

    def __str__(self) -> str:
        return f"{self.number:g}{' Elo' if self.unit == 'elo' else self.unit}"


NOTHING = Amount(number=0)


def _on_or_off(typed: object) -> object:
    position = switch_value(typed)
    return {} if position is True else None if position is False else typed


Switchable = Annotated[T | None, BeforeValidator(_on_or_off)]
"""A gate's section, or `on` for its defaults, or `off`."""
LogMarker = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]

MAX_TWINS = 20_000
Twins = Annotated[Count, Field(ge=2, le=MAX_TWINS)]
ErrorRate = Annotated[Share, Field(ge=0.001, lt=0.5)]


def parse_switch_value(text: str) -> bots.SwitchValue:
    # Python reads INF and NAN as numbers, but in a bot they are the names of constants.
    for number in (int, float) if re.search(r"\d", text) else ():
        with suppress(ValueError):
            return number(text)
    value = switch_value(text)
    return value if isinstance(value, bool) else text
