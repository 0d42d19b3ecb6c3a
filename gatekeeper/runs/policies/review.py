"""The gate for a change that edits the policy."""

from gatekeeper.games.jobs import Broken
from gatekeeper.games.protocol import Game
from gatekeeper.gates.results import GateResult
from gatekeeper.runs.building import broken_result
from gatekeeper.runs.plan import Plan, Terms
from gatekeeper.store.store import Store

NAME = "policy"


def review_policy(plan: Plan, proposed: Terms | Broken, game: Game, store: Store) -> GateResult:
    if isinstance(proposed, Broken):
        return broken_result(NAME, "fail", "the edited policy is invalid", proposed, ".")
    return GateResult(name=NAME, verdict="pass", summary="the edited policy is valid")
