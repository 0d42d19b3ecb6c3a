"""Finding merge groups from their branches, since GitHub's API does not list them."""

import re
from collections import defaultdict

from gatekeeper.change.workspace import Workspace
from gatekeeper.github import mirror
from gatekeeper.github.events import QueueChanged
from gatekeeper.service.pinning import mirror_of

_GROUP = re.compile(
    r"refs/heads/gh-readonly-queue/(?P<branch>.+)/pr-(?P<pull>\d+)-(?P<base>[0-9a-f]+)"
)


def pull_of(ref: str) -> int | None:
    """The number of a merge group's pull request, or None if the ref is not a merge group."""
    return int(group["pull"]) if (group := _GROUP.fullmatch(ref)) else None


def groups(workspace: Workspace, repository: str) -> list[QueueChanged]:
    """The merge groups at the last fetch. Each is based on its branch's tip or on another group.

    A group with any other base is left out, because a part of a change could pass for the whole.
    """
    found: list[QueueChanged] = []
    with mirror.read(mirror_of(workspace, repository)) as copy:
        on_base = defaultdict[tuple[str, str | None], list[str]](list)
        for name in copy.branches():
            if group := _GROUP.fullmatch(f"refs/heads/{name}"):
                on_base[group["branch"], group["base"]].append(group[0])
        bases = [(it, copy.find(f"refs/heads/{it}")) for it in {branch for branch, _ in on_base}]
        for branch, base in bases:
            for ref in on_base.pop((branch, base), []):
                head = copy.commit(ref)
                bases.append((branch, head))
                found.append(
                    QueueChanged(repository=repository, head_ref=ref, head_sha=head, base_sha=base)
                )
    return found
