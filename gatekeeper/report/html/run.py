"""What a run's page shows, on the service and as a file."""

from collections.abc import Mapping

from gatekeeper.change.plan import Request
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import figures, history, listing
from gatekeeper.check.figures import Figures
from gatekeeper.check.history import Report, Run
from gatekeeper.check.listing import ListedGame
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.loop import Progress
from gatekeeper.report.games import most_telling
from gatekeeper.report.html.rendering import Reader, render
from gatekeeper.report.inspection import Inspector, Profile
from gatekeeper.store.store import Store
from gatekeeper.studies.results import reviews_of
from gatekeeper.values import Value

TELLING_GAMES = 6

UnderWay = Mapping[int, Progress | None]
"""The progress of each run under way. One that has only just started has none."""


class RunSummary(Value):
    id: int
    name: str
    state: str
    """A verdict, `running`, `cancelled` or `unfinished`."""
    reason: str
    created_at: float
    request: Request
    progress: Progress | None

    @classmethod
    def of(cls, run: Run, under_way: UnderWay) -> "RunSummary":
        state = "running" if run.id in under_way and run.state == "unfinished" else run.state
        return cls(
            id=run.id,
            name=run.plan.registration_name or run.plan.request.change,
            state=state,
            reason=run.report.reason if run.report else "",
            created_at=run.created_at,
            request=run.plan.request,
            progress=under_way.get(run.id) if state == "running" else None,
        )


class RunView(Value):
    run: RunSummary
    report: Report | None
    so_far: Figures | None
    """The figures of a run that has no verdict yet."""
    registration: Registration | None
    policy: str
    games: int
    target: str | None
    telling: tuple[ListedGame, ...]
    """The games whose twins differ most."""
    numbers: dict[str, int]
    """By its replay, the number of each listed game that a detail is about."""
    reviews: tuple[int, ...]
    """The studies that have reviewed its games."""


def view(run: Run, store: Store, under_way: UnderWay) -> RunView:
    listed = listing.load(store.blobs, run.report.listing if run.report else None)
    gates = run.report.gates if run.report else ()
    named = {detail.replay for gate in gates for detail in gate.details}
    return RunView(
        run=RunSummary.of(run, under_way),
        report=run.report,
        so_far=figures.load(store, run.id),
        registration=run.plan.registration,
        policy=run.plan.terms.origin,
        games=len(listed.games),
        target=listed.target,
        telling=most_telling(listed.games)[:TELLING_GAMES],
        numbers={
            it.candidate.replay: it.number for it in listed.games if it.candidate.replay in named
        },
        reviews=[study.id for study in reviews_of(store, run.id)],
    )


class ProfileView(Value):
    profile: Profile
    max_points: int | None


def profile_view(run: Run, inspector: Inspector) -> ProfileView:
    terms = run.plan.terms
    return ProfileView(
        profile=inspector.profile(terms.game, run.report.listing if run.report else None),
        max_points=terms.policy.cpu.max_points if terms.policy.cpu else None,
    )


def as_file(workspace: Workspace, run_id: int) -> str:
    run = history.get(workspace.store, run_id)
    profile = profile_view(run, Inspector(workspace.games, workspace.store))
    return render("run.html", Reader(), it=view(run, workspace.store, {}), saved_profile=profile)
