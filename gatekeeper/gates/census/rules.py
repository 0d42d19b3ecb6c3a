"""What a census must show."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import model_validator

from gatekeeper.gates.gate import Edit
from gatekeeper.reading.fields import NOTHING, Amount, Name, Section, Several, Share, Word
from gatekeeper.wording import listed

TARGET = "target"
"""Stands for the KPI that the registration names."""

Grouping = Literal["class", "set", "map", "opponent"]


class Scoped(Section):
    """A metric, over the whole census or the part of it that these lists leave."""

    metric: Name
    against: Several[Name] = ()
    classes: Several[Name] = ()
    maps: Several[Annotated[str, Word]] = ()

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"metric": typed}

    @property
    def scope(self) -> str:
        parts = [("against", self.against), ("in", self.classes), ("on", self.maps)]
        return "".join(f" {word} {', '.join(names)}" for word, names in parts if names)


class Improves(Scoped):
    by: Amount = NOTHING
    """The smallest gain worth having. Showing that the gain is smaller fails the rule."""

    def __str__(self) -> str:
        return f"{self.metric} improves{self.scope}"


class NoWorse(Scoped):
    by: Amount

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

    def __str__(self) -> str:
        groups = f" in any {' or '.join(self.per)}" if self.per else ""
        return f"no harm to {self.metric}{self.scope}{groups}"


class Threshold(Scoped):
    """The estimate itself, with no allowance for its error."""

    at_least: Amount

    def __str__(self) -> str:
        return f"the gain in {self.metric}{self.scope} is at least {self.at_least}"


class SelfPlay(Section):
    """Where the target is score, beating the baseline by this little is no gain on its own."""

    over: Share

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"over": typed}

    def __str__(self) -> str:
        return f"a gain in self-play alone is over {self.over:.0%}"


Rule = Improves | NoWorse | NoHarm | Threshold | SelfPlay


class RuleEntry(Section):
    """One item of `rules`: its only key says which kind of rule it is."""

    improves: Improves | None = None
    no_worse: NoWorse | None = None
    no_harm: NoHarm | None = None
    threshold: Threshold | None = None
    self_play: SelfPlay | None = None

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
    """A rule with a new number is still the same rule."""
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
