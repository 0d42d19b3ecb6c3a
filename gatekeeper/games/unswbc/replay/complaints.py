"""The engine's complaints about dragons, as faults of their bots."""

from gatekeeper.games.play import COMMON_FAULTS, SIDES, Fault, FaultKind
from gatekeeper.games.unswbc.replay.events import Replay

MAX_DETAIL = 200
ILLEGAL_SPLIT = "illegal_split"
_KINDS: dict[str, FaultKind] = {
    "can't split": ILLEGAL_SPLIT,
    "can't pay for step": "unaffordable_step",
}
FAULT_KINDS = (*COMMON_FAULTS, *_KINDS.values())


def faults(replay: Replay) -> list[Fault]:
    """The first complaint of each kind in each turn.

    Besides "can't read line", `malformed` takes whatever else the engine may say. One such message
    is that a team's debug output is being dropped, after which unreadable lines would go unseen.
    """
    complaints = replay.complaints
    rounds, dragons = replay.round_at[complaints.at].tolist(), complaints.dragon.tolist()
    found: dict[tuple[int, int, FaultKind], str] = {}
    for row, turn in enumerate(zip(rounds, dragons, strict=True)):
        text = complaints.text[row]
        found.setdefault((*turn, _kind(text)), text[:MAX_DETAIL])
    return [
        Fault(kind=kind, side=SIDES[replay.teams[dragon]], round=when, unit=dragon, detail=detail)
        for (when, dragon, kind), detail in found.items()
    ]


def _kind(text: str) -> FaultKind:
    return next((kind for start, kind in _KINDS.items() if text.startswith(start)), "malformed")
