"""The gate for a change that edits the policy: is it valid, and what would it do?"""

from gatekeeper.arena.building import broken_result
from gatekeeper.arena.results import Detail, GateResult, Row, Table, counted
from gatekeeper.change.plan import Plan, Terms
from gatekeeper.check import history
from gatekeeper.check.what_if import what_if
from gatekeeper.games.jobs import Broken
from gatekeeper.games.protocol import Game
from gatekeeper.policy.differences import differences
from gatekeeper.policy.explanation import Explanation, explain
from gatekeeper.store.store import Store

NAME = "policy"
ELOS = (-50, 0, 50)


def review_policy(plan: Plan, proposed: Terms | Broken, game: Game, store: Store) -> GateResult:
    if isinstance(proposed, Broken):
        return broken_result(NAME, "fail", "the policy would be invalid", proposed, ".")
    changes = differences(plan.terms, proposed) if plan.terms_from_base else []
    if not changes:
        what = "means the same as before" if plan.terms_from_base else "is valid"
        return GateResult(name=NAME, verdict="pass", summary=f"the change's policy {what}")

    repository = plan.request.repository
    pace = history.seconds_a_game(store, repository)
    before, after = (explain(terms, ELOS, pace) for terms in (plan.terms, proposed))
    rejudged = what_if(proposed, repository, game, store)
    moved = [run for run in rejudged if run.after and run.after != run.before]
    unknown = sum(run.after is None for run in rejudged)
    past = f"Of {counted(len(rejudged), 'stored verdict')}, it would have changed {len(moved)}" + (
        f", and {unknown} would need other games." if unknown else "."
    )
    loosened = sum(change.startswith("Loosened") for change in changes)
    details = [
        Detail(title="The policy before", text="\n".join(before.sentences)),
        Detail(title="The policy after", text="\n".join(after.sentences)),
    ]
    if rejudged:
        text = "\n".join(map(str, rejudged))
        details.append(Detail(title="Stored runs under the edited policy", text=text))
    return GateResult(
        name=NAME,
        verdict="pass",
        summary=f"the edited policy is valid: {counted(len(changes), 'change')}, {loosened} looser",
        notes=(*changes, past, *map(str, moved)),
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
