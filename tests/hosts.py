"""The three places where a change is judged, each entered as its own command enters it."""

from contextlib import chdir
from types import SimpleNamespace

from gatekeeper.change.git import open_repository
from gatekeeper.change.local import CheckOptions, pin_check
from gatekeeper.change.workspace import Workspace
from gatekeeper.check.action import pin_unapproved
from gatekeeper.github.events import PullChanged
from gatekeeper.service.changes import Change
from gatekeeper.service.pinning import _pin
from gatekeeper.settings import Settings


def pin_locally(home, repo):
    with chdir(repo.path):
        return pin_check(Workspace.open(Settings(home=home)).installed, CheckOptions())


def pin_in_action(home, repo):
    with chdir(repo.path):
        options = CheckOptions(base="main", head="HEAD")
        return pin_unapproved(Workspace.open(Settings(home=home)).installed, options)


def pin_on_service(home, repo):
    head = repo.git("rev-parse", "HEAD")
    event = PullChanged(repository="team/bot", number=1)
    change = Change(event=event, number=1, head_sha=head, author_sha=head, draft=False)
    pull = SimpleNamespace(base_branch="main")
    with open_repository(repo.path) as repository:
        return _pin(
            Workspace.open(Settings(home=home), native=False).pins, repository, pull, change, ()
        )
