"""The author's claim about a change, written before any game."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from gatekeeper.reading.fields import Amount, Name, Section, Several, SwitchName, SwitchValue, Word

CHANGES_FOLDER = ".gatekeeper/changes"

ClaimKind = Literal["feature", "retune", "fix", "speed-up", "revert", "refactor"]
GAINS: tuple[ClaimKind, ...] = ("feature", "retune")
"""The kinds of change that must name a target. Every other kind except a refactor may name one."""


class Positions(Section):
    """A switch's value with the change switched off, and with it switched on."""

    off: SwitchValue = False
    """The value with the change switched off."""
    on: SwitchValue = True
    """The value with the change switched on."""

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
    """The losses that the change answers. Reviews count the merged fixes of each pattern."""
    kind: Annotated[ClaimKind, Word] = "feature"
    """The kind of change. A feature or a retune needs a `target`, and a refactor has none."""
    switch: Annotated[dict[SwitchName, Positions], BeforeValidator(_by_name)] = Field(
        default_factory=dict, max_length=64
    )
    """The change's switch: a name, a list, or values such as `{DEPTH: {off: 2, on: 4}}`."""
    target: Name | None = None
    """The KPI that must improve."""
    by: Amount | None = None
    """The smallest gain worth having. With it, a useless change gets a clear fail."""
    classes: Several[Name] = ()
    """The classes of maps on which the target must improve. Harm is still sought on all."""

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
