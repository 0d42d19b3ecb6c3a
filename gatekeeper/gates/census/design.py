"""Which rules a change must meet, and when they are looked at."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.rules import (
    TARGET,
    Improves,
    Rule,
    RuleEntry,
    Scoped,
    SelfPlay,
    Threshold,
)
from gatekeeper.gates.registration import Registration
from gatekeeper.stats.sequential import Bounds, bounds

MIN_BLOCKS = 20
RESERVE = 0.2
"""The share of an attempt's alpha that is kept back for `check --more`."""


@dataclass(frozen=True)
class Design:
    rules: tuple[Rule, ...]
    looks: tuple[int, ...]
    """The number of blocks at each look that is planned."""
    alpha: float
    """The error rate of the rules that must be proven."""
    guard_alpha: float
    """The error rate of the tests for harm. It is never halved, as that would ease a pass."""
    early_pass: bool
    target: str | None = None
    switched: bool = False
    reserve: float = 0
    extensions: int = 0
    """How often the author has asked for more. Each time adds the planned size again."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return *self.looks, *(self.looks[-1] * (2 + index) for index in range(self.extensions))

    @property
    def gains(self) -> list[str]:
        """The KPIs that must improve."""
        metrics = (it.metric for it in self.rules if not isinstance(it, SelfPlay))
        return [name for name in metrics if any(_asks_for_gain(it, name) for it in self.rules)]

    def rules_on(self, kpis: Collection[str]) -> tuple[Rule, ...]:
        """Select the rules that read only these KPIs."""
        return tuple(
            it for it in self.rules if (SCORE if isinstance(it, SelfPlay) else it.metric) in kpis
        )

    @property
    def bounds(self) -> tuple[Bounds, ...]:
        later = self.sizes[len(self.looks) :]
        return bounds(self.looks, self.alpha, self.early_pass, self.reserve, later)


def rules_for_claim(
    entries: Sequence[RuleEntry], claim: Registration, dormant: bool
) -> tuple[Rule, ...]:
    """Fit the policy's rules to one claim."""
    if dormant:
        # Win rates never gate the early work on a feature that stays switched off.
        entries = [it for it in entries if it.improves and it.improves.metric == TARGET]
    rules = [_applied(entry.rule, claim) for entry in entries]
    if not any(_tests_claim(rule, claim) for rule in rules):
        # A team's own list replaces the preset's, and a claimed gain must never pass unmeasured.
        rules.insert(0, _applied(Improves(metric=TARGET), claim))
    return tuple(rule for rule in rules if rule)


def _tests_claim(rule: Rule | None, claim: Registration) -> bool:
    """Whether the rule asks for a gain in the target, and only within the claim's classes."""
    classes = rule.classes if isinstance(rule, Scoped) else ()
    within = not claim.classes or bool(classes and {*classes} <= {*claim.classes})
    return within and _asks_for_gain(rule, claim.target)


def _asks_for_gain(rule: Rule | None, metric: str | None) -> bool:
    if isinstance(rule, Threshold):
        return rule.metric == metric and rule.at_least.size >= 0
    return isinstance(rule, Improves) and rule.metric == metric


def _applied(rule: Rule, claim: Registration) -> Rule | None:
    if isinstance(rule, SelfPlay):
        # Any target may be the score under another name, which only its games can show.
        return rule if claim.target else None
    if not claim.target and (isinstance(rule, Improves) or rule.metric == TARGET):
        return None
    if rule.metric != TARGET:
        return rule
    changes: dict[str, object] = {"metric": claim.target}
    if isinstance(rule, Improves):
        changes |= {"classes": rule.classes or claim.classes, "by": claim.by or rule.by}
    return rule.model_copy(update=changes)
