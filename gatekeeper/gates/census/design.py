"""Which rules a change must meet, and when they are looked at."""

from dataclasses import dataclass

from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.rules import TARGET, Improves, NoWorse, Rule, SelfPlay, Threshold
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.model import Census
from gatekeeper.stats.sequential import Bounds, bounds

MIN_BLOCKS = 20
MIN_GUARD_BLOCKS = 10


@dataclass(frozen=True)
class Design:
    rules: tuple[Rule, ...]
    looks: tuple[int, ...]
    """The number of blocks at each look."""
    alpha: float
    """For what must be proven."""
    guard_alpha: float
    """For harm. It stays as it is on later attempts, where halving it would make passing easier."""
    early_pass: bool
    target: str | None = None
    switched: bool = False

    @property
    def bounds(self) -> tuple[Bounds, ...]:
        return bounds(self.looks, self.alpha, self.early_pass)


def design_for(
    census: Census, claim: Registration, ships: bool, looks: tuple[int, ...], attempt: int
) -> Design:
    rules = [_applied(entry.rule, claim) for entry in census.rules]
    if not ships:
        # Win rates never gate the early work on a feature that stays switched off.
        rules = [
            applied
            for entry, applied in zip(census.rules, rules, strict=True)
            if entry.improves and entry.improves.metric == TARGET
        ]
    if not any(_asks_for_gain(rule, claim.target) for rule in rules):
        # A team's own list replaces the preset's, and a claimed gain must never pass unmeasured.
        rules.insert(0, _applied(Improves(metric=TARGET), claim))
    applying = tuple(rule for rule in rules if rule)
    # Only a proof can stop a census early, and a bare threshold means the size that is written.
    early_pass = (
        census.confirm.early_pass
        and any(isinstance(rule, Improves | NoWorse) for rule in applying)
        and not any(isinstance(rule, Threshold) for rule in applying)
    )
    alpha = census.alpha if attempt == 1 else census.alpha / 2
    return Design(
        applying, looks, alpha, census.alpha, early_pass, claim.target, bool(claim.switch)
    )


def _asks_for_gain(rule: Rule | None, metric: str | None) -> bool:
    if isinstance(rule, Threshold):
        return rule.metric == metric and rule.at_least.size >= 0
    return isinstance(rule, Improves) and rule.metric == metric


def _applied(rule: Rule, claim: Registration) -> Rule | None:
    if isinstance(rule, SelfPlay):
        return rule if claim.target == SCORE else None
    if not claim.target and (isinstance(rule, Improves) or rule.metric == TARGET):
        return None
    if rule.metric != TARGET:
        return rule
    changes: dict[str, object] = {"metric": claim.target}
    if isinstance(rule, Improves):
        changes |= {"classes": rule.classes or claim.classes, "by": claim.by or rule.by}
    return rule.model_copy(update=changes)
