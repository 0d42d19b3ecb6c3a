"""Choosing among a run's games, and listing them in a terminal."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Self

from gatekeeper.check.listing import Arm, ListedGame, Listing
from gatekeeper.errors import BadInput
from gatekeeper.games.play import FaultKind
from gatekeeper.report.templating import printable
from gatekeeper.values import Value
from gatekeeper.wording import aligned, counted, unknown

_OUTCOMES = "won", "lost", "drew", "better than its twin", "worse than its twin"


class Filter(Value):
    """An empty field lets every game through."""

    stage: str = ""
    map: str = ""
    map_class: str = ""
    opponent: str = ""
    outcome: str = ""
    fault: str = ""

    @classmethod
    def typed(cls, listed: Listing, faults: Sequence[FaultKind], **typed: str) -> Self:
        """The filter that was typed.

        An unknown value raises BadInput, so that a typing mistake is noticed.
        """
        found, known = {}, choices(listed)
        always = {"outcome": _OUTCOMES, "fault": ("any", "none", *faults)}
        for name, text in ((name, text.lower()) for name, text in typed.items() if text):
            values = dict.fromkeys([*always.get(name, []), *known.get(name, [])])
            spelt = (it for it in values if it.lower() in (text, f"{text} than its twin"))
            if not (value := next(spelt, None)):
                raise BadInput(f"In this run: {unknown(name.replace('_', ' '), text, values)}")
            found[name] = value
        return cls(**found)

    def apply(self, listed: Listing) -> list[ListedGame]:
        wanted = {name: value for name in Filter.model_fields if (value := getattr(self, name))}
        labelled = ((game, _labels(game)) for game in listed.games)
        return most_telling(
            game for game, has in labelled if all(it in has[name] for name, it in wanted.items())
        )


def choices(listed: Listing) -> dict[str, list[str]]:
    """For each field of a filter, the values that some game has."""
    found: dict[str, set[str]] = {}
    for game in listed.games:
        for name, values in _labels(game).items():
            found.setdefault(name, set()).update(values)
    return {name: sorted(values, key=str.casefold) for name, values in found.items()}


def most_telling(games: Iterable[ListedGame]) -> list[ListedGame]:
    return sorted(games, key=attrgetter("contrast"), reverse=True)


def _labels(game: ListedGame) -> dict[str, list[str]]:
    ours, theirs = game.candidate, game.baseline or game.candidate
    outcomes = [ours.outcome]
    if ours.score is not None and theirs.score is not None and ours.score != theirs.score:
        outcomes.append(f"{'better' if ours.score > theirs.score else 'worse'} than its twin")
    faults = [fault.kind for fault in (*ours.faults, *theirs.faults)]
    return {
        "stage": [game.stage],
        "map": [game.map],
        "map_class": [game.map_class],
        "opponent": [game.opponent],
        "outcome": outcomes,
        "fault": ["any", *faults] if faults else ["none"],
    }


def render(
    run: int, target: str | None, games: Sequence[ListedGame], limit: int, seen_with: str
) -> str:
    """`seen_with` is the command that shows one of these games."""
    if not games:
        return f"Run {run} has no such game."
    rows = [["Game", "Stage", "Map", "Opponent", "Baseline", "Candidate"]]
    for it in games[:limit]:
        arms = (_ending(it, arm) for arm in (it.baseline, it.candidate))
        rows.append([f"{run}/{it.number}", it.stage, it.map, it.opponent, *arms])
    lines = [line.rstrip() for line in aligned(rows)]
    shown = f"{len(rows) - 1} of {counted(len(games), 'game')}"
    columns = f"the result, the rounds and {target}" if target else "the result and the rounds"
    lines += ["", f"{shown}, with {columns}."]
    return printable("\n".join([*lines, f"To see one: gatekeeper {seen_with} {rows[1][0]}"]))


def _ending(game: ListedGame, arm: Arm | None) -> str:
    if not arm:
        return "-"
    target = [f"{arm.target:.4g}"] if arm.target is not None else []
    faults = (fault.kind for fault in arm.faults if fault.side == game.side)
    return ", ".join([f"{arm.outcome} in {arm.rounds}", *target, *faults])
