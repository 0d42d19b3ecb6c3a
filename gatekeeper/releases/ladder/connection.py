"""One process's turn at the ladder: the client, and the stored state that it keeps current."""

import io
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from filelock import FileLock

from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Files
from gatekeeper.games.protocol import Contest
from gatekeeper.releases.battles import (
    Ladder,
    Notice,
    NoticeKind,
    Submission,
    ladder_of,
    minute,
    save_ladder,
)
from gatekeeper.releases.ladder.client import (
    ACTIVE,
    Allowance,
    LadderClient,
    LadderTrouble,
    Missing,
)
from gatekeeper.releases.release import Release, releases_of

POLLING, COMMANDING = 80, 115
"""The requests allowed in a minute. Polling leaves room for a rollback and for other users."""
NEWEST_LINKED = 20
"""The zips of this many submissions are fetched, and older ones only if active or played."""
MAX_UNZIPPED_BYTES = 64 * 2**20


@dataclass
class Connection:
    workspace: Workspace
    repository: str
    contest: Contest
    client: LadderClient
    ladder: Ladder

    @property
    def releases(self) -> list[Release]:
        return releases_of(self.workspace.store, self.repository)

    def change(self, **fields: object) -> None:
        self.ladder = self.ladder.model_copy(update=fields)
        save_ladder(self.workspace.store, self.repository, self.ladder)

    def notice(self, kind: NoticeKind, text: str) -> tuple[Notice, ...]:
        """The notices, with a new one for the release that was active and for the latest."""
        releases = self.releases
        touched = [self.ladder.release_of(self.ladder.active, releases), *releases[-1:]]
        dated = f"{minute(time.time())}: {text}"
        numbers = sorted({release.number for release in touched if release})
        return *self.ladder.notices, *(Notice(kind=kind, release=n, text=dated) for n in numbers)

    def read_submissions(self) -> None:
        listed = sorted(self.client.submissions(), key=lambda found: -found.id)
        known = {found.id: dict(found) for found in self.ladder.submissions}
        self.change(submissions=tuple(Submission(**known.get(s.id, {}) | dict(s)) for s in listed))
        active = next((found.id for found in listed if found.status == ACTIVE), None)
        self.link(active)
        for found in listed[:NEWEST_LINKED]:
            # An idle one that cannot be fetched must not hold up a poll or a rollback.
            with suppress(LadderTrouble):
                self.link(found.id)
        if active != self.ladder.active:
            self.change(notices=self._after_switch(active), active=active, expected=None)
        self.change(polled_at=time.time())

    def link(self, id: int | None) -> None:
        """Fetches a submission's files, since they are what ties it to a release."""
        if not (submission := self.ladder.submission(id)) or submission.fetched:
            return
        try:
            files = self.workspace.game.upload(_unzipped(self.client.files(submission.id)))
            code = self.workspace.pinner.bot(files, "").code
        except Missing:
            return
        except BadBot:
            code = None
        linked = submission.model_copy(update={"fetched": True, "code": code})
        self.change(submissions=tuple(linked if s.id == id else s for s in self.ladder.submissions))

    def describe(self, id: int | None) -> str:
        if not (submission := self.ladder.submission(id)):
            return "none"
        release = self.ladder.release_of(id, self.releases)
        return f"v{submission.version} ({release.name if release else 'not a release'})"

    def _after_switch(self, active: int | None) -> tuple[Notice, ...]:
        """The notices after a change of active submission. A move to a newer release adds none."""
        ladder, releases = self.ladder, self.releases
        old, new = (ladder.release_of(id, releases) for id in (ladder.active, active))
        asked = new and new.bot.code == ladder.expected
        onward = new and new.rolled_back_to is None and new.number >= (old.number if old else 0)
        if asked or onward or not ladder.polled_at:
            return ladder.notices
        change = f"from {self.describe(ladder.active)} to {self.describe(active)}"
        return self.notice("switch", f"someone else changed the active submission {change}.")


@contextmanager
def connect(workspace: Workspace, repository: str, a_minute: int) -> Iterator[Connection]:
    if not (contest := workspace.game.contest):
        raise BadInput("This game has no contest server. Use `gatekeeper trial import`.")
    with FileLock(workspace.settings.home / "ladder.lock"):
        ladder = ladder_of(workspace.store, repository)
        allowance = Allowance(a_minute, list(ladder.requests), ladder.held_until)
        with closing(LadderClient(workspace.settings, contest.user_agent, allowance)) as client:
            connection = Connection(workspace, repository, contest, client, ladder)
            try:
                if ladder.team not in (None, team := client.team()):
                    raise BadInput(
                        f"GATEKEEPER_LADDER_KEY is of team {team}, and the stored battles are of "
                        f"team {ladder.team}. Use that team's key, or another GATEKEEPER_HOME."
                    )
                connection.change(team=team)
                connection.read_submissions()
                yield connection
            finally:
                connection.change(requests=tuple(allowance.sent), held_until=allowance.held_until)


def _unzipped(archive: bytes) -> Files:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            files = [entry for entry in opened.infolist() if not entry.is_dir()]
            if sum(entry.file_size for entry in files) <= MAX_UNZIPPED_BYTES:
                return {entry.filename.replace("\\", "/"): opened.read(entry) for entry in files}
    except Exception as error:  # The errors of `zipfile` have no common base.
        # Uploads are checked, so this is a bad download, and must not be remembered.
        raise LadderTrouble(f"A submission's zip did not arrive whole: {error}.") from None
    raise BadBot("it is too large")
