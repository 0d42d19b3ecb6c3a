"""A review of some games under the policy's patterns, and the registration that it leads to."""

import posixpath
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from gatekeeper.change.git import default_branch
from gatekeeper.change.registration import is_yaml
from gatekeeper.change.scaffold import write_registration
from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.registration import CHANGES_FOLDER
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import read_document
from gatekeeper.studies.experiments import Experiment
from gatekeeper.studies.results import Remedy, Review
from gatekeeper.studies.review.outings import measure
from gatekeeper.studies.review.ranking import Reviewer
from gatekeeper.studies.review.sources import Source
from gatekeeper.studies.subject import with_timelines
from gatekeeper.wording import counted, unknown

KINDS: dict[Remedy, str] = {"fix the implementation": "fix", "knob or trigger": "retune"}
"""The kind of registration for each remedy. Any other remedy is a feature."""


def reviewing(here: Checkout, source: Source, policy_name: str | None) -> Experiment:
    game, terms = here.workspace.game, here.terms(policy_name)
    policy = terms.policy
    own = {name: pattern.declared() for name, pattern in policy.patterns.items()}
    # A team's own patterns go first, as the more specific, and replace built-ins of their name.
    losses = game.losses.model_copy(update={"patterns": own | dict(game.losses.patterns) | own})
    named = [kpi for pattern in losses.patterns.values() for kpi in pattern.kpis]
    request = terms.kpi_request(*named, *filter(None, [losses.last_round]))
    fixes = merged_fixes(here, source.ref)
    reviewer = Reviewer(losses, game.kpis(terms.kpi_request()), policy.modules, fixes)
    traced = with_timelines(request, policy.modules)

    def steps() -> Steps[Review]:
        outings, broken = yield from measure(game, source.seats, traced)
        unread, notes = [*source.unread, *dict.fromkeys(broken)], list(source.notes)
        if not outings:
            raise BadInput(f"No replay can be read. {unread[0]}")
        if unread:
            notes.append(f"Left out as unreadable: {counted(len(unread), 'file')}. {unread[0]}")
        return reviewer.review(outings, notes).model_copy(update={"run": source.run})

    cost = f"Reading {counted(len(source.seats), 'game')}."
    return Experiment(here.identity, source.name, cost, steps())


def merged_fixes(here: Checkout, ref: str | None) -> dict[str, list[str]]:
    """The registrations that name each pattern, at that commit or else on the default branch."""
    fixes = defaultdict(list)
    with suppress(BadInput):
        repository = here.repository
        commit = (ref and repository.find(ref)) or default_branch(repository, "HEAD")
        files = repository.at(commit).files(CHANGES_FOLDER)
        for file in filter(is_yaml, files):
            with suppress(BadInput):
                pattern = read_document(file, files[file]).data.get("pattern")
                fixes[str(pattern).strip().lower()].append(posixpath.splitext(file)[0])
    return dict(fixes)


def register_fix(
    here: Checkout, review: Review, name: str, pattern: str | None, switch: str | None
) -> tuple[Path, str | None]:
    """Registers a fix for the named pattern, or else the top one, by `write_registration`."""
    findings = {finding.pattern: finding for finding in review.findings}
    if not findings:
        raise BadInput("No loss fits a known pattern, so there is no fix to register.")
    chosen = pattern.strip().lower() if pattern else review.findings[0].pattern
    if not (finding := findings.get(chosen)) or not finding.advice:
        raise BadInput(f"--pattern: among those found, {unknown('pattern', chosen, findings)}")
    kind = KINDS.get(finding.advice.remedy, "feature")
    target = None if kind == "fix" else finding.target or SCORE
    return write_registration(here, name, [switch] if switch else [], target, kind, chosen, ())
