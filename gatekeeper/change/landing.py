"""A change that is on the default branch already. It is judged all the same, after the fact."""

from gatekeeper.change.git import Repository
from gatekeeper.change.plan import Plan
from gatekeeper.gates.registration import Registration

UNREGISTERED = (
    "It landed without the registration that the policy asks for, and is judged as a fix."
)


def stood_before(repository: Repository, before: str | None, commit: str) -> str | None:
    """What a push has built on: the branch's last tip, or else the commit's parent.

    After a forced push it is where the two lines part. A first commit has nothing before it.
    """
    known = before and repository.find(before)
    fork = known and repository.fork_point(known, commit)
    return fork if fork and fork != commit else repository.find(f"{commit}^")


def as_landed(plan: Plan) -> Plan:
    """It is too late to ask for a registration, and the team still wants to know what it did."""
    if plan.registration or plan.same_code or plan.terms.policy.registration != "required":
        return plan
    return plan.model_copy(
        update={
            "registration": Registration(kind="fix"),
            "warnings": (UNREGISTERED, *plan.warnings),
            # The commits alone would be refused for want of it.
            "request": plan.request.model_copy(update={"command": ""}),
        }
    )
