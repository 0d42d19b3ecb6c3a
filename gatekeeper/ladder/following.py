"""One look at the ladder, and the rollback that a policy may ask for."""

from collections.abc import Iterator

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.ladder.control import roll_back
from gatekeeper.ladder.polling import poll
from gatekeeper.runs.releases.trial import History
from gatekeeper.runs.workspace import Workspace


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
