"""Pinning what `gatekeeper check` was given."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.change.default_branch import default_branch
from gatekeeper.change.git import SHORT
from gatekeeper.change.governing import named_policy, working_terms
from gatekeeper.change.inputs import Pins
from gatekeeper.change.names import Surroundings, parse_switch_value
from gatekeeper.change.omissions import refuse_ignored_rules, refuse_ignored_sources
from gatekeeper.change.pinning import Overrides, pin_commits, pin_folders
from gatekeeper.change.plan import Bot, Plan, Request
from gatekeeper.change.tree import Disk
from gatekeeper.check.evaluation import GATES
from gatekeeper.errors import BadInput
from gatekeeper.gates.registration import CHANGES_FOLDER
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.reading.document import unknown


@dataclass(frozen=True)
class CheckOptions:
    base: str | None = None
    head: str | None = None
    baseline: Path | None = None
    candidate: Path | None = None
    policy: str | None = None
    switches: Sequence[str] = ()
    kpi: str | None = None
    only: Sequence[str] = ()


def pin_check(pins: Pins, options: CheckOptions) -> Plan:
    for gate in options.only:
        if gate not in GATES:
            raise BadInput(f"--only: {unknown('gate', gate, GATES)}")
    policy = named_policy(options.policy) if options.policy else None
    overrides = Overrides(policy, _claim(options))
    with Surroundings(pins) as here:
        if not (options.baseline or options.candidate):
            return _pin_commits(here, options, overrides)
        if not (options.baseline and options.candidate) or options.base or options.head:
            raise BadInput("Give --baseline and --candidate together, without --base or --head.")
        baseline, candidate = str(options.baseline), str(options.candidate)
        request = Request(
            repository=str(Path.cwd()),
            change=candidate,
            base=baseline,
            head=candidate,
            command=_command(options, "--baseline", baseline, "--candidate", candidate),
            only=tuple(options.only),
        )
        root = Disk() if policy or Path(POLICY_PATH).exists() else here.top
        terms = working_terms(pins, root, here.at, policy)
        return pin_folders(pins, terms, root, (baseline, candidate), request, overrides)


def _pin_commits(here: Surroundings, options: CheckOptions, overrides: Overrides) -> Plan:
    repository = here.repository
    base_ref = options.base or default_branch(repository, options.head or "HEAD")
    base, head = repository.commit(base_ref), repository.commit(options.head or "HEAD")
    merged_already = repository.holds(base, head)
    if merged_already and head != base and (options.head or repository.is_clean):
        raise BadInput(
            f"{base_ref} already holds {options.head or 'this work'}, so merging it changes "
            "nothing. Name an earlier commit with --base, or rank the two: gatekeeper league run "
            "REF REF"
        )
    pinned = ["--base", base[:SHORT], *(["--head", head[:SHORT]] if options.head else [])]
    request = Request(
        repository=repository.identity(),
        change=options.head or repository.branch() or "HEAD",
        base=_labelled(base_ref, base),
        head=_labelled(options.head or "the working tree", head),
        command=_command(options, *pinned),
        only=tuple(options.only),
    )
    if options.head:
        plan = pin_commits(here.pins, repository, base_ref, options.head, request, overrides)
    else:
        plan = _pin_working_tree(here, base_ref, request, overrides)
    if plan.switched or not (merged_already and _same_bot(plan)):
        return plan
    # Someone who commits straight to the default branch must not read a pass as the commit's.
    empty = (
        f"The bot is as it is on {base_ref}, so there is no change to judge. Make one on a "
        "branch, or judge what is already committed: gatekeeper check --base HEAD~1"
    )
    return plan.model_copy(update={"warnings": (empty, *plan.warnings)})


def _pin_working_tree(
    here: Surroundings, base_ref: str, request: Request, overrides: Overrides
) -> Plan:
    """Only here can there be files that Git does not see."""
    disk, tree = Disk(here.repository.root), here.repository.working_tree()
    for path, chosen in (POLICY_PATH, overrides.policy), (CHANGES_FOLDER, overrides.whole_claim):
        if not chosen:
            refuse_ignored_rules(disk, tree, path)
    plan = pin_commits(here.pins, here.repository, base_ref, None, request, overrides)
    # A game of commands takes a bot's whole folder, so it would name every build product.
    if not plan.terms.game:
        refuse_ignored_sources(here.pins.game, disk, tree, plan.folder)
    return plan


def _same_bot(plan: Plan) -> bool:
    before, after = plan.baseline, plan.candidate
    return isinstance(before, Bot) and isinstance(after, Bot) and before.source == after.source


def _labelled(name: str, commit: str) -> str:
    return commit[:SHORT] if commit.startswith(name) else f"{name} at {commit[:SHORT]}"


def _command(options: CheckOptions, *arguments: str) -> str:
    flags = [
        ("--policy", options.policy),
        *(("--switch", switch) for switch in options.switches),
        ("--kpi", options.kpi),
        *(("--only", gate) for gate in options.only),
    ]
    given = [word for flag, value in flags if value for word in (flag, value)]
    return shlex.join(["gatekeeper", "check", *arguments, *given])


def _claim(options: CheckOptions) -> dict[str, object]:
    settings = (switch.partition("=") for switch in options.switches)
    switches = {name: parse_switch_value(value) if value else None for name, _, value in settings}
    given = {"switch": switches, "target": options.kpi}
    return {key: value for key, value in given.items() if value}
