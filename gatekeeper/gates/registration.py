"""The author's claim about a change, written before any game."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from gatekeeper.reading.fields import Amount, Name, Section, Several, SwitchName, SwitchValue, Word

CHANGES_FOLDER = ".gatekeeper/changes"

ClaimKind = Literal["feature", "retune", "fix", "speed-up", "revert", "refactor"]
GAINS: tuple[ClaimKind, ...] = ("feature", "retune")
"""The kinds of change that must name a KPI to move. Any other but a refactor may."""


class Positions(Section):
    """A switch's value with the change switched off, and with it switched on."""

    off: SwitchValue = False
    on: SwitchValue = True

    @classmethod
    def expand(cls, typed: object) -> object:
        return {} if typed is None else {"on": typed}


def _by_name(typed: object) -> object:
    if isinstance(typed, dict):
        return typed
    names = typed if isinstance(typed, list) else [] if typed is None else [typed]
    return {str(name): None for name in names}


class Registration(Section):
    pattern: Annotated[str, Field(max_length=500, coerce_numbers_to_str=True)] | None = None
    kind: Annotated[ClaimKind, Word] = "feature"
    switch: Annotated[dict[SwitchName, Positions], BeforeValidator(_by_name)] = Field(
        default_factory=dict, max_length=64
    )
    target: Name | None = None
    by: Amount | None = None
    """The smallest gain worth having."""
    classes: Several[Name] = ()
    """Where the target must move. Every class keeps its harm guard."""

    @model_validator(mode="after")
    def _claim_fits_kind(self) -> "Registration":
        if self.kind in GAINS and not self.target:
            raise ValueError(
                f"a {self.kind} names the KPI that it moves: add `target: KPI`, "
                "or `kind: fix` to claim no gain"
            )
        if not self.target and (self.by or self.classes):
            raise ValueError("`by` and `classes` describe a target; add `target: KPI`")
        if self.kind == "refactor" and (self.switch or self.target):
            raise ValueError("a refactor changes no game, so it has no switch and no target")
        return self

    def switched(self, position: Literal["off", "on"]) -> dict[str, SwitchValue]:
        return {name: getattr(values, position) for name, values in self.switch.items()}
