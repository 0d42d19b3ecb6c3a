"""The local pages of `gatekeeper app create`. One leads to GitHub, which returns to the other."""

import html
import json
import secrets
import shlex
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from gatekeeper.errors import BadInput
from gatekeeper.github import setup
from gatekeeper.github.setup import KEY_FILE, SETTINGS_FILE
from gatekeeper.settings import variable
from gatekeeper.web.server import address, listen, serving

_FORM = """<!doctype html><meta charset="utf-8"><title>Gatekeeper</title>
<form method="post" action="{action}"><input type="hidden" name="manifest" value="{manifest}">
<p>GitHub will ask for a name, and show what the App may do.</p>
<button>Create the GitHub App</button></form>"""


def create_github_app(
    api_url: str,
    public_url: str,
    organization: str | None,
    port: int,
    folder: Path,
    invite: Callable[[str], None],
) -> setup.NewApp:
    """`invite` is told the page to open. The credentials are saved in `folder`."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder / KEY_FILE, folder / SETTINGS_FILE:
        if path.exists():
            raise BadInput(f"{path} is already there. To create another App, move it away first.")
    state, listener, pages = secrets.token_urlsafe(24), listen(port=port), FastAPI(openapi_url=None)
    code: Future[str] = Future()

    @pages.get(f"/{state}")
    def leave() -> Response:
        described = json.dumps(setup.manifest(public_url, f"{address(listener)}/created"))
        action = setup.form_address(api_url, organization, state)
        return HTMLResponse(
            _FORM.format(action=html.escape(action), manifest=html.escape(described))
        )

    @pages.get("/created")
    async def come_back(request: Request) -> Response:
        query = request.query_params
        if code.done() or not secrets.compare_digest(
            query.get("state", "").encode(), state.encode()
        ):
            return PlainTextResponse("This is not the App that was asked for.", 403)
        code.set_result(query.get("code", ""))
        return PlainTextResponse("GitHub has created the App. Go back to the terminal.")

    with serving(pages, listener) as url:
        invite(f"{url}/{state}")
        app = setup.convert(api_url, code.result())
    _save(app, api_url, public_url, folder)
    return app


def _save(app: setup.NewApp, api_url: str, public_url: str, folder: Path) -> None:
    values = {
        "public_url": public_url,
        "github_api_url": api_url,
        "github_app_id": str(app.id),
        "github_private_key_file": str(folder / KEY_FILE),
        "webhook_secret": app.webhook_secret,
        "worker_token": secrets.token_hex(32),
        "access_token": secrets.token_hex(32),
        "redis_password": secrets.token_hex(32),
    }
    _write_secret(folder / KEY_FILE, app.private_key)
    lines = (f"{variable(name)}={shlex.quote(value)}\n" for name, value in values.items())
    _write_secret(folder / SETTINGS_FILE, "".join(lines))


def _write_secret(path: Path, text: str) -> None:
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(text, encoding="utf-8")
