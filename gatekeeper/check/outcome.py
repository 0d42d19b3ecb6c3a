"""The report of a run: the one value behind the terminal's text, the check and the JSON."""

from gatekeeper.arena.results import GateResult, Verdict
from gatekeeper.change.plan import Request
from gatekeeper.check.ledger import Attempt
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.loop import Games
from gatekeeper.values import Value


class Report(Value):
    verdict: Verdict
    reason: str
    partial: bool
    """Some gates were left out on request, so a pass is not a pass of the policy."""
    gates: tuple[GateResult, ...]
    not_run: tuple[str, ...]
    games: Games
    run: int
    request: Request
    policy: str
    policy_digest: str
    registration: Registration | None
    registration_name: str | None
    attempt: Attempt | None
    out_of_attempts: bool
    needs_approval: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    listing: str | None = None
    """The blob that lists its games."""
