"""Changing what plays on the ladder. Each function returns what it did, as a sentence."""

import io
import time
import zipfile
from collections.abc import Iterator

from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.bots import Files, unpack
from gatekeeper.releases import release as stored
from gatekeeper.releases.battles import Submission
from gatekeeper.releases.ladder.client import ACTIVE, IDLE, PROCESSING, LadderTrouble
from gatekeeper.releases.ladder.connection import COMMANDING, Connection, connect
from gatekeeper.releases.ladder.polling import poll
from gatekeeper.releases.measuring import measure_ladder
from gatekeeper.releases.release import Release
from gatekeeper.releases.trial import History

ACTIVATION_LOOKS = 12
MEASURED_A_LOOK = 200
"""The most replays measured between two polls, so that a backlog cannot delay a rollback."""


def upload(workspace: Workspace, release: Release, force: bool = False) -> str:
    """Makes a release play. If the server has its files, they are activated and not sent again."""
    undone = f"It was rolled back to r{release.rolled_back_to}." if release.rolled_back_to else None
    if (doubt := release.doubt or undone) and not force:
        raise BadInput(f"{release.name} is not uploaded. {doubt} To send it anyway, add --force.")
    with connect(workspace, release.repository, COMMANDING) as connection:
        known = connection.ladder.submission_of(release)
        if known and known.status == IDLE:
            _activate(connection, known)
            said = f"{release.name} was on the ladder as v{known.version}, and is now active."
        elif known and known.status in (ACTIVE, PROCESSING):
            said = f"{release.name} is on the ladder already, as v{known.version} ({known.status})."
        else:
            sent = _send(connection, release)
            said = f"{release.name} is uploaded as v{sent.version} ({sent.status})."
    return "\n".join(filter(None, [said, release.caveat]))


def roll_back(workspace: Workspace, repository: str, name: str | None) -> str:
    """Activates the predecessor of the named release, or else of the latest.

    The release must be the active one, so that someone else's choice is never overridden.
    """
    with connect(workspace, repository, COMMANDING) as connection:
        history = History.read(workspace.store, repository)
        release = stored.choose(history.releases, name)
        active = connection.ladder.submission(connection.ladder.active)
        if not active or active.code != release.bot.code:
            raise BadInput(
                f"Nothing is rolled back: the active submission is "
                f"{connection.describe(connection.ladder.active)}, and not {release.name}. "
                "To activate a release, use `gatekeeper trial upload RELEASE`."
            )
        previous = _predecessor(history, release)
        target = connection.ladder.submission_of(previous)
        if not target or target.status != IDLE:
            raise BadInput(
                f"No idle submission has the files of {previous.name}. "
                f"Send them with `gatekeeper trial upload {previous.name}`."
            )
        _activate(connection, target)
        _undo(workspace, release, previous)
    return f"{release.name} is rolled back: {previous.name} is active again, as v{target.version}."


def record_rollback(workspace: Workspace, repository: str, name: str | None) -> str:
    """Records a rollback that the team made by hand. The ladder is not asked."""
    history = History.read(workspace.store, repository)
    release = stored.choose(history.releases, name)
    previous = _predecessor(history, release)
    _undo(workspace, release, previous)
    return f"Recorded that {release.name} is rolled back to {previous.name}."


def _predecessor(history: History, release: Release) -> Release:
    if not (previous := history.predecessor(release)[0]):
        raise BadInput(f"{release.name} has no predecessor to go back to.")
    return previous


def _undo(workspace: Workspace, release: Release, previous: Release) -> None:
    stored.update(workspace.store, release.model_copy(update={"rolled_back_to": previous.number}))


def _send(connection: Connection, release: Release) -> Submission:
    files = unpack(connection.workspace.store.blobs.get(release.bot.source))
    name = f"{release.name}-{(release.commit or release.artifact)[:7]}"
    description = f"Pull request {release.pull}" if release.pull else f"Release {release.number}"
    earlier = {submission.id for submission in connection.ladder.submissions}
    connection.change(expected=release.bot.code)
    connection.client.upload(name, description, connection.contest.language(files), _zipped(files))
    connection.read_submissions()
    for submission in connection.ladder.submissions:
        if submission.id not in earlier and submission.code == release.bot.code:
            return submission
    raise LadderTrouble(
        "The ladder took the upload, and lists no submission with its files yet. "
        "See `gatekeeper trial status` before sending it again."
    )


def _activate(connection: Connection, target: Submission) -> None:
    """Activates a submission and waits until the list shows it, since an answer can be lost."""
    connection.change(expected=target.code)
    trouble = ""
    try:
        connection.client.activate(target.id)
    except LadderTrouble as error:
        trouble = f" {error}"
    for _ in range(ACTIVATION_LOOKS):
        connection.read_submissions()
        if connection.ladder.active == target.id:
            return
        time.sleep(connection.workspace.settings.retry_seconds)
    raise LadderTrouble(
        f"v{target.version} has not become active: the active submission is "
        f"{connection.describe(connection.ladder.active)}.{trouble} Try again, or use the site."
    )


def _zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, contents in files.items():
            archive.writestr(path, contents)
    return buffer.getvalue()


def look(workspace: Workspace, repository: str, act: bool) -> Iterator[str]:
    """Polls the ladder and measures its replays. With `act`, it also rolls back if that is due.

    It yields what a person should hear. Trouble is reported and not raised, as the next look may
    mend it.
    """
    try:
        poll(workspace, repository)
    except MachineFault as error:
        yield f"Not all battles are fetched yet. {error}"
    if act:
        yield from _roll_back_if_due(workspace, repository)
    try:
        measure_ladder(workspace, repository, MEASURED_A_LOOK if act else None)
    except MachineFault as error:
        yield f"Not all replays are measured yet. {error}"


def _roll_back_if_due(workspace: Workspace, repository: str) -> Iterator[str]:
    history = History.read(workspace.store, repository)
    release = history.active
    if not (release and release.rule.rollback == "auto"):
        return
    try:
        if history.trial(release).wants_rollback:
            yield roll_back(workspace, repository, release.name)
    except (BadInput, MachineFault) as error:
        yield f"{release.name} could not be rolled back. {error}"
