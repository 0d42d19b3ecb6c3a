"""What a census must show."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import model_validator

from gatekeeper.gates.gate import Edit
from gatekeeper.reading.fields import NOTHING, Amount, Name, Section, Several, Share, Word
from gatekeeper.wording import listed

TARGET = "target"
"""As a rule's metric, this word stands for the KPI that the registration names."""

Grouping = Literal["class", "set", "map", "opponent"]


class Scoped(Section):
    """A rule on one KPI, in the whole census or in a part of it. A bare name is its metric."""

    metric: Name
    """A KPI, or `target` for the one that the registration names."""
    against: Several[Name] = ()
    """Count only the games against these sets of opponents."""
    classes: Several[Name] = ()
    """Count only the games on maps of these classes."""
    maps: Several[Annotated[str, Word]] = ()
    """Count only the games on these maps."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"metric": typed}

    @property
    def scope(self) -> str:
        parts = [("against", self.against), ("in", self.classes), ("on", self.maps)]
        return "".join(f" {word} {', '.join(names)}" for word, names in parts if names)


class Improves(Scoped):
    by: Amount = NOTHING
    """The smallest gain worth having. The rule fails if the gain is shown to be smaller."""

    def __str__(self) -> str:
        return f"{self.metric} improves{self.scope}"


class NoWorse(Scoped):
    by: Amount
    """The largest loss to accept, in the KPI's unit. For score it may be `50 elo` or `5%`."""

    @model_validator(mode="after")
    def _has_a_margin(self) -> "NoWorse":
        if self.by.size <= 0:
            raise ValueError(
                "no number of games proves a margin of zero; give one such as `by: 50 elo`, "
                "or use `threshold`"
            )
        return self

    def __str__(self) -> str:
        return f"{self.metric}{self.scope} is within {self.by} of the baseline"


class NoHarm(Scoped):
    per: Several[Annotated[Grouping, Word]] = ()
    """Test each class, set, map or opponent separately."""

    def __str__(self) -> str:
        groups = f" in any {' or '.join(self.per)}" if self.per else ""
        return f"no harm to {self.metric}{self.scope}{groups}"


class Threshold(Scoped):
    at_least: Amount
    """The gain that the estimate must reach."""

    def __str__(self) -> str:
        return f"the gain in {self.metric}{self.scope} is at least {self.at_least}"


class SelfPlay(Section):
    over: Share
    """The score against the baseline that counts as a gain on its own."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"over": typed}

    def __str__(self) -> str:
        return f"a gain in self-play alone is over {self.over:.0%}"


Rule = Improves | NoWorse | NoHarm | Threshold | SelfPlay


class RuleEntry(Section):
    """One item of `rules`: its only key says which kind of rule it is."""

    improves: Improves | None = None
    """The KPI must be shown to improve."""
    no_worse: NoWorse | None = None
    """Any loss in the KPI must be shown to be smaller than a margin."""
    no_harm: NoHarm | None = None
    """The KPI must not be shown to be worse. A group that is in doubt gets more games first."""
    threshold: Threshold | None = None
    """The estimated gain must reach an amount, whatever its error. This turns early passes off."""
    self_play: SelfPlay | None = None
    """A claimed gain in score must show against other opponents, or be large in self-play."""

    @model_validator(mode="after")
    def _one_rule(self) -> "RuleEntry":
        if sum(rule is not None for _, rule in self) != 1:
            raise ValueError(
                "each rule is one item that starts with `-`, such as `- improves: target`"
            )
        return self

    @property
    def rule(self) -> Rule:
        found: Rule = next(rule for _, rule in self if rule is not None)
        return found


def rule_sentence(rule: Rule) -> str:
    if isinstance(rule, SelfPlay):
        return (
            f"Where the target is score, the gain must show against other opponents, or the "
            f"candidate must score over {rule.over:.0%} against the baseline."
        )
    metric = ("The registered KPI" if rule.metric == TARGET else f"Its {rule.metric}") + rule.scope
    match rule:
        case Improves():
            worth = f" It fails if the gain is shown to be under {rule.by}." * bool(rule.by.size)
            return f"{metric} must be shown to improve, where a gain is claimed.{worth}"
        case NoWorse():
            return f"{metric} must be shown to be less than {rule.by} worse than the baseline's."
        case NoHarm():
            groups = f" in any {listed(rule.per, 'or')}" if rule.per else ""
            return f"{metric} must not be shown to be worse{groups}."
        case Threshold():
            return f"{metric} must gain at least {rule.at_least}, whatever the estimate's error."


def _subject(rule: Rule) -> object:
    """Identify a rule apart from its number, so that a new number reads as an edit of that rule."""
    return type(rule), rule.metric + rule.scope if isinstance(rule, Scoped) else ""


def rule_edits(before: list[Rule], after: list[Rule]) -> Iterator[Edit]:
    added = [rule for rule in after if rule not in before]
    for old in (rule for rule in before if rule not in after):
        if new := next((rule for rule in added if _subject(rule) == _subject(old)), None):
            added.remove(new)
            yield Edit.of(_looser(old, new), f"{rule_sentence(new)} It was: {rule_sentence(old)}")
        else:
            yield Edit("Loosened", f"this rule is removed. {rule_sentence(old)}")
    for new in added:
        yield Edit("Tightened", f"this rule is new. {rule_sentence(new)}")


def _looser(old: Rule, new: Rule) -> bool | None:
    match old, new:
        case NoWorse(), NoWorse():
            return new.by.size > old.by.size
        case Threshold(), Threshold():
            return new.at_least.size < old.at_least.size
        case SelfPlay(), SelfPlay():
            return new.over < old.over
        case NoHarm(), NoHarm():
            return not set(old.per) <= set(new.per)
    return None
