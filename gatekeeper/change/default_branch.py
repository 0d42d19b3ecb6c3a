"""Which branch a local check is judged against, where it names none."""

from gatekeeper.change.git import Repository
from gatekeeper.errors import BadInput

USUAL_NAMES = "main", "master", "trunk"
HOLDERS = "upstream/", "origin/", ""


def default_branch(repository: Repository, head: str) -> str:
    """Its most advanced copy. Raises BadInput if the work starts from another main line."""
    tip = repository.commit(head)
    known, in_hand = repository.branches(), repository.branch() if head == "HEAD" else head

    def copies(name: str) -> list[str]:
        return [holder + name for holder in HOLDERS if holder + name in known]

    names = [name for name in (repository.remote_default(), *USUAL_NAMES) if copies(name)]
    if not names:
        hint = repository.shallow_hint() or "Name the baseline with --base REF."
        raise BadInput(f"No default branch (main, master or origin/HEAD) was found. {hint}")
    best, *rest = [copy for copy in copies(names[0]) if copy != in_hand] or [in_hand]
    for copy in rest:
        behind, ahead = repository.commit(best), repository.commit(copy)
        if behind != ahead and repository.holds(ahead, behind):
            best = copy

    # Against a stale baseline, a change that undoes newer work can look like a gain, or like none.
    others = (name for name in (*names[1:], "develop") if name != in_hand)
    for other in *rest, *(copy for name in others for copy in copies(name) if copy != in_hand):
        fork = repository.fork_point(tip, other)
        if fork and not repository.holds(best, fork):
            raise BadInput(
                f"The default branch seems to be {best}, but this work starts from {other}. "
                f"Name the baseline: gatekeeper check --base {other}"
            )
    return best
