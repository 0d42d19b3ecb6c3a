"""Maps, and their classes by observable features."""

from collections.abc import Mapping

from gatekeeper.values import Value

UNCLASSED = "other"


class GameMap(Value):
    name: str
    text: str


class Bounds(Value):
    """An inclusive range, open where an end is left out."""

    min: float | None = None
    max: float | None = None

    def __contains__(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


ClassRules = Mapping[str, Mapping[str, Bounds]]
"""For each class, in order of precedence, the bounds on features that its maps meet."""


def classify(features: Mapping[str, float], rules: ClassRules) -> str:
    for name, conditions in rules.items():
        if all(features[feature] in bounds for feature, bounds in conditions.items()):
            return name
    return UNCLASSED
