"""Guards against harm in one group of a census's games. A group in doubt gets more games.

While a group grows, it is tested only for clear harm, at a tenth of alpha for each step. Holm's
test on the final figures takes half of alpha. Stopping a group that looks fine adds no false alarm.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gatekeeper.gates.census.findings import some
from gatekeeper.gates.census.rules import Grouping, NoHarm, Rule
from gatekeeper.gates.census.sample import Labels, Mask, Sample
from gatekeeper.stats.paired import Estimate, PerRun, holm

MIN_GUARD_BLOCKS = 10
DOUBT, DOUBT_BLOCKS = 0.2, 20
"""A group is in doubt while its uncorrected p-value is under DOUBT. Past DOUBT_BLOCKS blocks that
limit falls in proportion, since a large group would show a serious loss more clearly.
"""
EARLY_SHARE, FINAL_SHARE = 0.1, 0.5
LEAST_CAP, LEAST_CAP_UNGROUPED = 30, 80
"""A group may grow to twice its size in the schedule, or to this many blocks if that is more."""
WHOLE = "the census"


@dataclass(frozen=True)
class Group:
    rule: NoHarm
    grouping: Grouping | None = None
    label: str = ""

    @property
    def name(self) -> str:
        return f"{self.grouping} {self.label}" if self.grouping else WHOLE

    @property
    def key(self) -> str:
        """The name that goes into the seeds of the group's extra games."""
        return f"{self.rule.metric}{self.rule.scope} {self.name}"

    def mask(self, labels: Labels) -> Mask:
        scope = labels.within(self.rule)
        return scope & (labels.by[self.grouping] == self.label) if self.grouping else scope


@dataclass(frozen=True)
class Guarded:
    """A guard that neither passes nor fails is inconclusive."""

    passes: PerRun
    fails: PerRun
    unmeasured: Sequence[Group]
    harmed: Mapping[Group, PerRun]


def groups(rules: Iterable[Rule], labels: Labels) -> list[Group]:
    found = []
    for rule in (it for it in rules if isinstance(it, NoHarm)):
        scope = labels.within(rule)
        parts = [Group(rule, by, name) for by in rule.per for name, _ in labels.groups(by, scope)]
        found += parts or [Group(rule)]
    return found


def next_size(group: Group, blocks: int, scheduled: int) -> int:
    """The size to which a group in doubt grows. A group at its limit keeps its size."""
    least = LEAST_CAP if group.grouping else LEAST_CAP_UNGROUPED
    most = max(2 * scheduled, least) if scheduled else 0
    return max(blocks, min(most, max(MIN_GUARD_BLOCKS, blocks + max(blocks // 2, 5))))


def p_value(gain: Estimate | None) -> PerRun:
    """The p-value for harm, or NaN if the group is too small to be judged."""
    return gain.p_below() if gain and gain.blocks >= MIN_GUARD_BLOCKS else np.nan


def in_doubt(p: PerRun, blocks: int) -> PerRun:
    return ~np.greater_equal(p, DOUBT * DOUBT_BLOCKS / max(blocks, DOUBT_BLOCKS))


def clearly_harmed(p: PerRun, alpha: float, family: int) -> PerRun:
    return np.less(p, alpha * EARLY_SHARE / family)


def decide(p_values: Mapping[Group, PerRun], sample: Sample, alpha: float) -> dict[Rule, Guarded]:
    """Decide every guard, with all the groups of the policy as one family in Holm's test."""
    tested = {group: p for group, p in p_values.items() if not np.isnan(p).any()}
    harmed = dict(zip(tested, holm([*tested.values()], alpha * FINAL_SHARE), strict=True))
    found: dict[Rule, Guarded] = {}
    for rule in {group.rule for group in p_values}:
        own = {group: harm for group, harm in harmed.items() if group.rule == rule}
        unmeasured = [group for group in p_values if group.rule == rule and group not in tested]
        fails = some([*own.values()])
        can_pass = not unmeasured and sample.seed_matters and sample.proving(rule).any()
        found[rule] = Guarded(~fails & can_pass, fails, unmeasured, own)
    return found
