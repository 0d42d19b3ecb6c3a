"""Turning the options of `gatekeeper check`, or of the Action, into a plan."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.change.git import SHORT, default_branch
from gatekeeper.change.landing import pin_landed, stood_before
from gatekeeper.change.pinning import Overrides, pin_commits, pin_pair
from gatekeeper.change.plan import Plan, Request
from gatekeeper.change.terms import named_policy
from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.errors import BadInput
from gatekeeper.policy.model import GATES
from gatekeeper.reading.fields import parse_switch_value
from gatekeeper.wording import unknown


@dataclass(frozen=True)
class CheckOptions:
    base: str | None = None
    head: str | None = None
    baseline: str | None = None
    candidate: str | None = None
    policy: str | None = None
    switches: Sequence[str] = ()
    kpi: str | None = None
    only: Sequence[str] = ()
    landed: bool = False
    """Whether `head` is on the default branch already. `base` is then the tip before the push."""


def pin_check(workspace: Workspace, options: CheckOptions) -> Plan:
    for gate in options.only:
        if gate not in GATES:
            raise BadInput(f"--only: {unknown('gate', gate, GATES)}")
    overrides = Overrides(named_policy(options.policy) if options.policy else None, _claim(options))
    baseline, candidate = options.baseline, options.candidate
    with Checkout(workspace) as here:
        if not (baseline or candidate):
            return _pin_commits(here, options, overrides)
        if not (baseline and candidate) or options.base or options.head:
            raise BadInput("Give --baseline and --candidate together, without --base or --head.")
        if Path(baseline).resolve() == Path(candidate).resolve() and not options.switches:
            raise BadInput(f"{baseline} is both bots, so there is no change to judge.")
        request = Request(
            repository=str(Path.cwd()),
            change=candidate,
            base=baseline,
            head=candidate,
            command="",
            only=tuple(options.only),
        )
        return pin_pair(here, baseline, candidate, request, overrides)


def _pin_commits(here: Checkout, options: CheckOptions, overrides: Overrides) -> Plan:
    repository, tip = here.repository, options.head or "HEAD"
    base_ref = options.base or default_branch(repository, tip)
    if options.landed:
        # A first commit is its own base, and so changes nothing.
        base_ref = stood_before(repository, base_ref, repository.commit(tip)) or tip
    base, head = repository.commit(base_ref), repository.commit(tip)
    # The commits alone cannot repeat a check of uncommitted work, or one under a policy file, which
    # may change. Nor can they if an opponent is taken from a ref, as below.
    lasting = (options.head or repository.is_clean) and not Path(options.policy or "").is_file()
    request = Request(
        repository=repository.identity(),
        change=options.head or repository.branch() or "HEAD",
        base=_labelled(base_ref, base),
        head=_labelled(options.head or "the working tree", head),
        command=_command(options, base, head) if lasting else "",
        only=tuple(options.only),
        base_commit=base,
    )
    if options.landed:
        plan = pin_landed(here.workspace, repository, base_ref, tip, request)
    else:
        plan = pin_commits(here.workspace, repository, base_ref, options.head, request, overrides)
    request, warnings = plan.request, plan.warnings
    if any(it.ref for each in plan.terms.policy.opponents.values() for it in each):
        request = request.model_copy(update={"command": ""})
    if plan.untouched and not here.workspace.host.gates_merges:
        # Someone who commits straight to the default branch must not read a pass as the commit's.
        advice = (
            "To judge the last commit, run `gatekeeper check --base HEAD~1`. "
            "To judge the bot as a whole, run `gatekeeper release`."
        )
        if repository.changes_nothing(base_ref, options.head):
            what = options.head or "this work"
            raise BadInput(
                f"{base_ref} already holds {what}, so there is nothing to judge. {advice}"
            )
        if repository.holds(base, head):
            warnings = (
                f"The bot is as it is on {base_ref}, so it is not judged. {advice}",
                *warnings,
            )
    return plan.model_copy(update={"request": request, "warnings": warnings})


def _command(options: CheckOptions, base: str, head: str) -> str:
    flags = [
        ("--base", base[:SHORT]),
        ("--head", head[:SHORT]),
        ("--policy", options.policy),
        *(("--switch", switch) for switch in options.switches),
        ("--kpi", options.kpi),
        *(("--only", gate) for gate in options.only),
    ]
    return shlex.join(
        ["gatekeeper", "check", *(word for it in flags if it[1] for word in map(str, it))]
    )


def _labelled(name: str, commit: str) -> str:
    return commit[:SHORT] if commit.startswith(name) else f"{name} at {commit[:SHORT]}"


def _claim(options: CheckOptions) -> dict[str, object]:
    settings = (switch.partition("=") for switch in options.switches)
    switches = {name: parse_switch_value(value) if value else None for name, _, value in settings}
    given = {"switch": switches, "target": options.kpi}
    return {key: value for key, value in given.items() if value}
