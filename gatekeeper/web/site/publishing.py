"""Publishing each view both as a page and as JSON, behind the same guard."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi.responses import HTMLResponse

from gatekeeper.report.html.rendering import Reader, render
from gatekeeper.report.watching import REMOVED
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.repositories import present_names
from gatekeeper.web.site.state import Here

API = "/api/v1"

View = TypeVar("View", bound=Callable[..., object])


class Views:
    def __init__(self, guard: Callable[..., Awaitable[Reader]]):
        self.routes = APIRouter(dependencies=[Depends(guard)])
        self.guard = guard

    def page(self, path: str, template: str, api_path: str | None = None) -> Callable[[View], View]:
        def publish(view: View) -> View:
            def as_html(
                site: Here,
                reader: Annotated[Reader, Depends(self.guard)],
                it: Annotated[object, Depends(view)],
            ) -> Response:
                renamed = present_names(site.store)
                return HTMLResponse(render(template, reader, it=it, renamed=renamed))

            self.routes.get(path, include_in_schema=False)(as_html)
            return self.routes.get(API + (api_path or path))(view)

        return publish

    def file(self, path: str) -> Callable[[View], View]:
        def publish(view: View) -> View:
            self.routes.get(path, include_in_schema=False)(view)
            return self.routes.get(API + path, response_class=Response)(view)

        return publish


def attachment(contents: bytes, name: str, media_type: str) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(contents, media_type=media_type, headers=disposition)


def replay_file(blobs: Blobs, replay: str, names: dict[str, str]) -> Response:
    """`names` has a file name for each replay that the reader may have."""
    if replay not in names:
        raise HTTPException(404, "There is no such replay here.")
    if replay not in blobs:
        raise HTTPException(410, REMOVED)
    return attachment(blobs.get(replay), names[replay], "application/octet-stream")
