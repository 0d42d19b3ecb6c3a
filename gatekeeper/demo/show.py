"""The demo: three pull requests, from webhook to check run, through the real service."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from gatekeeper.arena.results import Verdict
from gatekeeper.change.scaffold import registration_file
from gatekeeper.check import history
from gatekeeper.check.history import Report
from gatekeeper.demo import examples
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.demo.standin.github import StandIn
from gatekeeper.demo.standin.repository import Json
from gatekeeper.games.bots import Files
from gatekeeper.gates.registration import CHANGES_FOLDER
from gatekeeper.jobs.background import POLL_SECONDS
from gatekeeper.jobs.loop import Progress
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.service.changes import CHECK_NAME, pull_ref
from gatekeeper.service.coordinator import Coordinator, coordinate
from gatekeeper.web.app import create_app
from gatekeeper.web.server import LOOPBACK, listen, serving


@dataclass(frozen=True)
class Act:
    change: examples.Change
    story: str
    gate: str
    verdict: Verdict

    def went_as_expected(self, report: Report | None) -> bool:
        last = report.gates[-1] if report else None
        return last is not None and (last.name, last.verdict) == (self.gate, self.verdict)


ACTS = (
    Act(examples.GAIN, "a real gain, which should pass", "census", "pass"),
    Act(examples.HARM, "a harmful change, which should fail", "census", "fail"),
    Act(examples.LEAK, "it leaks with its switch off, and should fail", "equivalence", "fail"),
)


class Stage:
    def __init__(self, github: StandIn, service: Coordinator):
        self._github = github
        self._service = service
        policy = Path(__file__).with_name("policy.yaml").read_text()
        files = {
            POLICY_PATH: f"{policy}maps: [{', '.join(examples.MAPS)}]\n".encode(),
            **_within("bot", examples.example("forager")),
            **_within("sparring/grazer", examples.example("grazer")),
            **_within("sparring/rammer", examples.example("rammer")),
        }
        self._repository = github.create_repository("demo/dragons", files)

    def propose(
        self, change: examples.Change, watch: Callable[[Progress], None]
    ) -> tuple[Json, Report | None]:
        """Opens the pull request, waits for its check run, and returns that with its report."""
        claim = registration_file([change.switch], change.target, pattern=change.pattern)
        edits = _within("bot", change.files)
        edits[f"{CHANGES_FOLDER}/{change.branch}.yaml"] = claim.encode()
        pull = self._github.open_pull(self._repository, edits)
        while True:
            for posted in self._repository.checks_on(pull.head_sha, CHECK_NAME):
                if posted["conclusion"]:
                    return posted, self._report(pull.number)
            for progress in self._service.judging.progress.copy().values():
                watch(progress)
            time.sleep(POLL_SECONDS)

    def _report(self, number: int) -> Report | None:
        [standing] = self._service.checks.standing(ref=pull_ref(number))
        run, store = standing.check.subject, self._service.workspace.store
        return history.get(store, run).report if isinstance(run, int) else None


@contextmanager
def stage(jobs: int | None) -> Iterator[Stage]:
    # Everything runs on loopback, which the user's proxy could not reach.
    os.environ["no_proxy"] = LOOPBACK
    with (
        TemporaryDirectory(prefix="gatekeeper-demo-") as scratch,
        stand_in(Path(scratch, "github")) as github,
        coordinate(
            github.service_settings(Path(scratch, "home"), retry_seconds=0.1), jobs
        ) as service,
        serving(create_app(service), listen()) as url,
    ):
        github.webhook_url = f"{url}/webhook"
        yield Stage(github, service)


def _within(folder: str, files: Files) -> dict[str, bytes]:
    return {f"{folder}/{name}": contents for name, contents in files.items()}
