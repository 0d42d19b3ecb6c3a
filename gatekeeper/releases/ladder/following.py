"""One look at the ladder, and the rollback that a policy may ask for."""

from collections.abc import Iterator

from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.releases.ladder.control import roll_back
from gatekeeper.releases.ladder.polling import poll
from gatekeeper.releases.trial import History


def look(workspace: Workspace, repository: str, act: bool) -> Iterator[str]:
    """Yields what a person should hear. Trouble is only told, as the next look may mend it."""
    try:
        poll(workspace, repository)
    except MachineFault as error:
        yield f"Not all battles are fetched yet. {error}"
    history = History.read(workspace.store, repository)
    release = history.active
    if not (act and release and release.rule.rollback == "auto"):
        return
    try:
        if history.trial(release).wants_rollback:
            yield roll_back(workspace, repository, release.name)
    except (BadInput, MachineFault) as error:
        yield f"{release.name} could not be rolled back. {error}"
