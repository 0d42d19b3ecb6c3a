"""The three places where a change is judged, each entered as its own command enters it."""

from contextlib import chdir
from copy import copy
from types import SimpleNamespace

from gatekeeper.change.git import open_repository
from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.plan import ACTION, LOCAL, SERVICE
from gatekeeper.change.tree import Disk
from gatekeeper.change.workspace import Workspace
from gatekeeper.github.events import PullChanged
from gatekeeper.service.changes import Change
from gatekeeper.service.pinning import _pin
from gatekeeper.settings import Settings

HOSTS = {"local": LOCAL, "action": ACTION, "service": SERVICE}


def workspace_at(home, host=LOCAL):
    return Workspace.open(Settings(home=home), host=host)


def pin(workspace, repo, **options):
    """The plan of the branch that is checked out, against main."""
    if workspace.host == SERVICE:
        head = repo.git("rev-parse", "HEAD")
        event = PullChanged(repository="team/bot", number=1)
        change = Change(event=event, number=1, head_sha=head, author_sha=head, draft=False)
        with open_repository(repo.path) as repository:
            return _pin(workspace, repository, SimpleNamespace(base_branch="main"), change, ())
    if workspace.host == ACTION:
        options = {"base": "main", "head": "HEAD"}
    with chdir(repo.path):
        return pin_check(workspace, CheckOptions(**options))


def read_terms(home, document, folder):
    return workspace_at(home).reader(None).pin(document, "", Disk(folder))


def with_safety(game, safety):
    altered = copy(game)
    altered.safety = safety
    return altered
