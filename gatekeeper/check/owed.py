"""What a change owes, and the verdict that follows from what it owes and what was found.

All three steps are pure: the situation from the plan and its builds, the gates from the situation,
and the verdict from the gates and their results.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from gatekeeper.arena.building import BUILD, broken_result, build
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.results import Detail, GateResult, Verdict, deciding
from gatekeeper.arena.schedules import everyone, in_every_seat, lay_out
from gatekeeper.change.plan import Host, Plan, Request
from gatekeeper.change.scaffold import registration_file
from gatekeeper.games.jobs import Broken
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import SIDES
from gatekeeper.gates.census.gate import CLAIM_CENSUS, Census
from gatekeeper.gates.frozen import Frozen
from gatekeeper.gates.gate import COMPARED, Batches, Builds, Case, Gate, Kind, Situation
from gatekeeper.gates.parts import PartCensus
from gatekeeper.gates.registration import CHANGES_FOLDER, GAINS
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.model import GATES
from gatekeeper.wording import counted, listed

DEBUT = "debut"


def situation_of(plan: Plan, builds: Builds) -> Situation:
    ships = builds.committed != builds.baseline
    edits_code = plan.judged != "no bot" and not plan.same_code
    others = [it.claim for it in plan.parts if it.in_whole]
    return Situation(_kind(plan, builds), plan.claim, ships, edits_code, others)


def _kind(plan: Plan, builds: Builds) -> Kind:
    if plan.untouched:
        return Kind.UNTOUCHED
    if not builds.baseline:
        return Kind.NEW_BOT if plan.judged == "new bot" else Kind.NO_BASELINE
    if plan.releasing:
        return Kind.RELEASE
    if builds.on == builds.baseline and not plan.has_switch:
        return Kind.SAME_ARTIFACT
    # A comment changes a Python artifact, and so does an `assert` on another line.
    if plan.claim.kind == "refactor" or (plan.same_code and not plan.registration):
        return Kind.REFACTOR
    if not plan.registration and plan.terms.policy.registration == "required":
        return Kind.UNREGISTERED
    if plan.claim.kind not in GAINS:
        return Kind.FIX
    return Kind.FEATURE if builds.committed == builds.on else Kind.DORMANT


def owed(situation: Situation, plan: Plan, host: Host) -> list[Gate]:
    """List the gates that the change owes, in the order in which they run."""
    kind, policy = situation.kind, plan.terms.policy
    gates = policy.gates
    # An SPRT measures nothing but the score of what ships, over all the maps.
    claims = situation.claim, *situation.other_claims
    beyond_sprt = any(it.target not in (None, SCORE) or it.classes for it in claims)
    if not policy.census and (kind is Kind.DORMANT or beyond_sprt):
        gates.append(CLAIM_CENSUS)
    if plan.releases and not policy.frozen:
        gates.append(Frozen({}))
    gates = [gate for gate in gates if gate.applies(situation)]
    if kind is Kind.UNREGISTERED:
        gates.append(_Unregistered())
    elif kind is Kind.NEW_BOT:
        gates.append(_Debut())
    elif kind is Kind.NO_BASELINE:
        plays = (gate.most_games(plan.terms) for gate in gates)
        gates.append(_Repair(approvable=host.can_approve and any(plays)))
    if kind in COMPARED and not any(gate.compares and gate.spends_attempt for gate in gates):
        gates.append(_Unjudged())
    of_parts = (PartCensus(policy.census or CLAIM_CENSUS, part) for part in plan.parts)
    gates += (gate for gate in of_parts if gate.applies(situation))
    return sorted(gates, key=lambda gate: gate.rank)


def verdict(owed: Collection[str], results: Sequence[GateResult], request: Request) -> GateResult:
    """Pick the result that decides the run. It is a pass only if every owed gate has passed."""
    if objections := [result for result in results if result.verdict != "pass"]:
        return deciding(objections)
    due = [name for name in owed if request.asks_for(name)]
    missing = [name for name in due if name not in {result.name for result in results}]
    if missing or not owed:
        lack = f"{listed(missing)} gave no result" if missing else "no gate applies to this change"
        return GateResult(name="run", verdict="error", summary=f"{lack}, so nothing is proved")
    if not due:
        summary = "none of the chosen gates applies to this change, so nothing was measured"
        return GateResult(name="run", verdict="inconclusive", summary=summary)
    if request.draft:
        summary = "every gate is met, and it will pass once it is ready for review"
        return GateResult(name="run", verdict="inconclusive", summary=summary)
    # Of several passes, the last one that is not a safety gate's says the most.
    telling = [it for it in results if it.name not in GATES or GATES[it.name].compares]
    return (telling or results)[-1]


def caveats(case: Case) -> Iterator[str]:
    """Warn of what a pass might seem to prove, but does not."""
    kind, claim, builds = case.situation.kind, case.situation.claim, case.builds
    if claim.target and kind in (Kind.UNTOUCHED, Kind.SAME_ARTIFACT):
        yield (
            f"The claim about {claim.target} is untested: the bot in {case.folder} builds to the "
            "same bytes as the baseline. If new code is switched off, register its switch."
        )
    if claim.target and kind is Kind.NEW_BOT:
        yield f"The claim about {claim.target} is untested: a new bot has no baseline."
    if builds.committed == builds.off != builds.on:
        later = (
            " Only its target is judged until it is switched on." if kind is Kind.DORMANT else ""
        )
        yield f"{' and '.join(claim.switch)} is committed off, so the change does not ship.{later}"


def never_played(case: Case) -> GateResult | None:
    """Object to a pass that says only that two bots break down alike.

    In a game without units, a fault is of the whole bot. Where there are units, the others may
    play on. A proven gain also shows that the bot still plays.
    """
    record = case.arena.ratchet.records[case.builds.committed]
    plays_on = case.arena.unit and record.most_rounds > 1
    if plays_on or case.situation.claim.target or not record.in_every_game:
        return None
    summary = "the bot has an old fault in every game, so the games say nothing of the change"
    advice = (
        "If it lacks something on this machine, install that and edit one of `game.files`, so that "
        "the games are played again. If the fault does no harm, list its kind under `tolerate`."
    )
    notes = () if case.arena.unit else (advice,)
    return GateResult(name="faults", verdict="inconclusive", summary=summary, notes=notes)


class _Unjudged(Gate):
    """Stands in for the census when no gate would look at the results of a changed bot."""

    name = Census.name
    rank = Census.rank

    def run(self, case: Case) -> GateResult:
        summary = "none of the policy's rules applies to a change that claims no gain"
        return GateResult(name=self.name, verdict="inconclusive", summary=summary)


class _Unregistered(Gate):
    name = "registration"
    rank = 40

    def run(self, case: Case) -> GateResult:
        paste = Detail(
            title=f"Fill this in as {CHANGES_FOLDER}/NAME.yaml, or run the command",
            text=registration_file(["SWITCH"], "KPI"),
            command="gatekeeper register NAME --switch SWITCH --kpi KPI",
        )
        summary = "the bot changes, and the policy asks for a registration that says why"
        return GateResult(name=self.name, verdict="fail", summary=summary, details=(paste,))


class _Debut(Gate):
    """A new bot has no baseline, so it only has to play each map and opponent without a fault."""

    name = DEBUT
    rank = 55

    def batches(self, case: Case) -> Batches:
        setting, bot = case.setting, case.builds.committed
        slots = lay_out(setting, (), max(len(setting.maps), len(everyone(setting))))
        blocks = case.blocks([*in_every_seat(slots)])
        return [[block.match(bot, side) for block in blocks for side in SIDES]]

    def run(self, case: Case) -> Steps[GateResult]:
        setting, [matches] = case.setting, self.batches(case)
        queue = GameQueue(case.shipping_arena, DEBUT, matches)
        for _ in matches[::2]:
            yield from queue.take(2)
        games = f"{counted(queue.total, 'game')} on {counted(len(setting.maps), 'map')}"
        place = "" if case.folder == "." else f" in {case.folder}"
        summary = f"the new bot{place} plays {games}; its strength is not judged"
        return GateResult(name=DEBUT, verdict="pass", summary=summary, notes=queue.watch.notes())


@dataclass(frozen=True)
class _Repair(Gate):
    """Judges a change whose baseline does not build. It can pass only with games and approval."""

    approvable: bool
    name = BUILD
    rank = 25

    def run(self, case: Case) -> Steps[GateResult]:
        [broken] = yield from build(case.pinner.game, [case.baseline])
        assert isinstance(broken, Broken)
        lead = (
            "only the safety gates run" if self.approvable else "there is nothing to compare with"
        )
        found: Verdict = "pass" if self.approvable else "inconclusive"
        return broken_result(BUILD, found, f"{lead}, as the baseline does not build", broken, None)
