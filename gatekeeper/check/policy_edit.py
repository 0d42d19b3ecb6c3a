"""What another policy would do to stored verdicts, and the gate that reviews an edit to it."""

from gatekeeper.arena.building import broken_result
from gatekeeper.arena.results import Detail, GateResult, Row, Table, Verdict
from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.change.kpis import with_new
from gatekeeper.change.plan import Plan
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history
from gatekeeper.check.attempts import Attempt, AttemptKey
from gatekeeper.check.evaluation import POLICY, Evaluation
from gatekeeper.check.history import Report
from gatekeeper.check.owed import verdict
from gatekeeper.games.jobs import Broken, Build, Play, Record
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Loop, drive
from gatekeeper.jobs.steps import CutShort, Need, asking
from gatekeeper.policy.differences import differences
from gatekeeper.policy.explanation import Explanation, explain
from gatekeeper.policy.terms import Terms
from gatekeeper.values import Value, digest
from gatekeeper.wording import counted

ELOS = (-50, 0, 50)
RECENT_RUNS = 20


def review_policy(
    plan: Plan, proposed: Terms | Broken, workspace: Workspace, executor: Executor
) -> GateResult:
    if isinstance(proposed, Broken):
        return broken_result(POLICY, "fail", "the policy would be invalid", proposed, ".")
    changes = differences(plan.terms, proposed) if plan.terms_from_base else []
    if not changes:
        what = "means the same as before" if plan.terms_from_base else "is valid"
        return GateResult(name=POLICY, verdict="pass", summary=f"the change's policy {what}")

    repository = plan.request.repository
    pace = history.seconds_a_game(workspace.store, repository)
    scores = history.baseline_scores(workspace.store, repository)
    before, after = (explain(terms, ELOS, pace, scores) for terms in (plan.terms, proposed))
    rejudged = what_if(proposed, repository, workspace, executor)
    moved = [run for run in rejudged if run.after and run.after != run.before]
    unknown = sum(run.after is None for run in rejudged)
    past = f"Of {counted(len(rejudged), 'stored verdict')}, it would have changed {len(moved)}" + (
        f", and {unknown} would need other games." if unknown else "."
    )
    loosened = sum(change.effect == "Loosened" for change in changes)
    details = [
        Detail(title="The policy before", text="\n".join(before.sentences)),
        Detail(title="The policy after", text="\n".join(after.sentences)),
    ]
    if rejudged:
        text = "\n".join(map(str, rejudged))
        details.append(Detail(title="Stored runs under the edited policy", text=text))
    return GateResult(
        name=POLICY,
        verdict="pass",
        summary=f"the edited policy is valid: {counted(len(changes), 'change')}, {loosened} looser",
        notes=(*map(str, changes), past, *map(str, moved)),
        tables=(_side_by_side(before, after),),
        details=tuple(details),
    )


def _side_by_side(before: Explanation, after: Explanation) -> Table:
    figures: list[tuple[str, float | None, float | None]] = []
    for old, new in zip(before.points, after.points, strict=True):
        at = f"at {old.elo:+z.0f} Elo"
        figures.append((f"% passed {at}", 100 * old.pass_probability, 100 * new.pass_probability))
        figures.append((f"games {at}", old.expected_games, new.expected_games))
    figures.append(("most games", before.most_games, after.most_games))
    figures.append(("most core-minutes", before.most_core_minutes, after.most_core_minutes))
    rows = [Row(label=label, baseline=a, candidate=b) for label, a, b in figures if a is not None]
    return Table(
        title="The base's policy and the edited one",
        heading="Expected",
        rows=tuple(rows),
        folded=all(row.baseline == row.candidate for row in rows),
    )


class Rejudged(Value):
    run: int
    change: str
    before: Verdict
    after: Verdict | None
    """The new verdict, or None if the other policy needs games that were never played."""
    reason: str

    def __str__(self) -> str:
        outcome = f"{self.before} -> {self.after}" if self.after != self.before else "no change"
        return (
            f"run {self.run}, {self.change}: {outcome if self.after else 'unknown'}; {self.reason}"
        )


def what_if(
    terms: Terms,
    repository: str,
    workspace: Workspace,
    executor: Executor,
    limit: int = RECENT_RUNS,
) -> list[Rejudged]:
    """Judge the latest run of each change again under these terms, without playing a game."""
    found: dict[str, Rejudged] = {}
    for run in history.latest(workspace.store, 10 * limit, repository):
        plan, report = run.plan, run.report
        if not report or report.partial or not report.games.played + report.games.reused:
            continue
        change = digest(plan.baseline, plan.candidate, plan.registration)
        if change not in found and len(found) < limit:
            frozen = terms.policy.released.items()
            releases = tuple(it for it in plan.releases if (it.folder, it.listed) in frozen)
            # The run's target may be a KPI that came with its change.
            ruling = terms.model_copy(update={"kpis": with_new(terms.kpis, plan.terms.kpis)})
            other = {"terms": ruling, "proposed": None, "releases": releases}
            found[change] = _rejudge(plan.model_copy(update=other), report, workspace, executor)
    return list(found.values())


def _rejudge(plan: Plan, report: Report, workspace: Workspace, executor: Executor) -> Rejudged:
    """Go through a finished run again, on the seeds of its own attempt."""
    store = workspace.store

    def as_it_was(entry: AttemptKey) -> Attempt:
        return report.attempt or Attempt(number=1, candidate=entry.candidate, earlier=())

    def stored(need: Need) -> list[Record]:
        found = {job.key: record for job in need.jobs if (record := store.find(job))}
        missing = [job for job in need.jobs if job.key not in found]
        if any(isinstance(job, Build | Play) for job in missing):
            raise CutShort(f"its {need.position.stage} stage needs games that were never played")
        if missing:
            done = Loop(executor).run(asking(missing, need.position.stage))
            found |= zip((job.key for job in missing), done, strict=True)
        return [found[job.key] for job in need.jobs]

    evaluation = Evaluation(plan, workspace, store.secret(SEED_SECRET), as_it_was)
    outcome = drive(evaluation.steps(), stored)
    decider = verdict(outcome.owed, outcome.results, plan.request)
    return Rejudged(
        run=report.run,
        change=plan.registration_name or plan.request.change,
        before=report.verdict,
        after=None if outcome.cut_short else decider.verdict,
        reason=decider.summary,
    )
