"""What a release must pass, and how much of that a run has tested.

A release owes every safety gate, even those that the policy leaves out of a change's check.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gatekeeper.change.plan import Plan
from gatekeeper.check.history import Report
from gatekeeper.games.protocol import Game
from gatekeeper.gates.audits import mebibytes, points
from gatekeeper.gates.census.design import rules_for_claim
from gatekeeper.gates.cpu.gate import Cpu
from gatekeeper.gates.generality import Generality
from gatekeeper.gates.registration import Registration
from gatekeeper.gates.unseen import Unseen
from gatekeeper.policy.loading import extended, load_policy, preset
from gatekeeper.reading.document import Document
from gatekeeper.wording import listed


def for_release(document: Document, game: Game) -> Document:
    """The policy with every safety gate on, no fault excused, and a census to its full size."""
    policy, data = load_policy(document), extended(document)

    def own(key: str) -> dict[str, Any]:
        return section if isinstance(section := data.get(key), dict) else {}

    census = own("census")
    if not (
        policy.census and rules_for_claim(policy.census.rules, Registration(kind="fix"), False)
    ):
        census = extended(preset("standard"))["census"]
    census = census | {"confirm": census.get("confirm", {}) | {"early_pass": False}}
    changes: dict[str, Any] = {"extends": None, "old_faults": "fail", "tolerate": [], "sprt": "off"}
    if game.safety:
        rounds = max(Cpu().rounds, (policy.cpu or Cpu()).rounds)
        changes[Cpu.name] = own(Cpu.name) | {"scenarios": [], "rounds": rounds}
        changes |= {name: own(name) for name in (Unseen.name, Generality.name)}
    return replace(document, data=data | changes | {"census": census})


def shortfalls(plan: Plan, report: Report, game: Game) -> Iterator[str]:
    """The tests that a full release has and that this run lacked, each as a phrase."""
    terms, passed = plan.terms, {it.name for it in report.gates if it.verdict == "pass"}
    policy = terms.policy
    if game.safety and policy.cpu and terms.cpu and Cpu.name in passed:
        played = {it.scenario.name for it in terms.cpu.scenarios}
        if missing := [it.name for it in game.safety.scenarios if it.name not in played]:
            yield f"the CPU census in {listed(missing)}"
        if policy.cpu.max_points > Cpu().max_points:
            yield f"the CPU line of {points(Cpu().max_points)} points"
        if policy.cpu.max_memory > Cpu().max_memory:
            yield f"the memory line of {mebibytes(Cpu().max_memory)}"
        if policy.cpu.rounds < Cpu().rounds:
            yield f"CPU scenarios of {Cpu().rounds} rounds"
        if not policy.cpu.fallback:
            yield "a test of the forced fallback"
    elif game.safety:
        yield "the CPU census"
    if game.safety:
        maps = policy.unseen.maps + len(terms.held_out) if policy.unseen else 0
        if Unseen.name not in passed or maps < Unseen().maps:
            had = f" (it had {maps})" if Unseen.name in passed else ""
            yield f"{Unseen().maps} unseen maps{had}"
    if not plan.releasing:
        if game.safety:
            yield "a scan of the whole bot for map knowledge"
        if policy.tolerate or policy.old_faults != "fail":
            yield "a ban on every fault"
        yield "a census against the last release"
