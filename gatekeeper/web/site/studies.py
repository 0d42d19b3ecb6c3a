"""Reviews, ablations, sweeps and tunings."""

from typing import Annotated

from fastapi import HTTPException, Path, Response

from gatekeeper.errors import BadInput
from gatekeeper.report.studies import parts, replay_name
from gatekeeper.studies import results
from gatekeeper.studies.results import Study
from gatekeeper.values import Value
from gatekeeper.web.site.access import team
from gatekeeper.web.site.publishing import Views, replay_file
from gatekeeper.web.site.state import MAX_NUMBER, Here

LATEST = 50

Number = Annotated[int, Path(ge=1, le=MAX_NUMBER)]

views = Views(team)


class StudiesView(Value):
    studies: list[Study]


@views.page("/studies", "studies.html")
def studies(site: Here) -> StudiesView:
    """The latest studies of all repositories."""
    return StudiesView(studies=results.latest(site.store, LATEST))


@views.page("/studies/{number}", "study.html")
def study(site: Here, number: Number) -> Study:
    """One study's result."""
    try:
        return results.get(site.store, number)
    except BadInput as error:
        raise HTTPException(404, str(error)) from None


@views.file("/studies/{number}/replays/{replay}")
def study_replay(site: Here, number: Number, replay: str) -> Response:
    """A replay that the study gives as an example."""
    examples = (example for part in parts(study(site, number)) for example in part.examples)
    return replay_file(site.store.blobs, replay, {it.replay: replay_name(it) for it in examples})
