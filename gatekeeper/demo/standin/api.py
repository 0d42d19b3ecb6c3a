"""The stand-in's HTTP side."""

import gzip
import itertools
import secrets
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jwt
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from gatekeeper.demo.standin.github import APP_ID, INSTALLATION, Call, StandIn
from gatekeeper.demo.standin.repository import HostedRepository, Json
from gatekeeper.web.server import address, listen, serving

MAX_JWT_SECONDS = 600
_CONCLUSIONS = {
    *("success", "neutral", "skipped"),
    *("failure", "cancelled", "timed_out", "action_required"),
}
_ACTION_LENGTHS = {"label": 20, "identifier": 20, "description": 40}


@contextmanager
def stand_in(folder: Path) -> Iterator[StandIn]:
    listener = listen()
    github = StandIn(folder, address(listener))
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_Watcher(github))
    app.add_exception_handler(HTTPException, _as_github_does)
    for routes in _app_routes, _repository_routes, _check_routes, _comment_routes, _git_routes:
        app.include_router(routes(github))

    @app.get("/{owner}/{name}/pull/{number}")
    @app.get("/{owner}/{name}/commit/{number}")
    def page() -> Response:
        return HTMLResponse("<title>GitHub</title><h1>A stand-in for GitHub</h1>")

    with github.http, serving(app, listener):
        yield github


def _as_github_does(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"message": error.detail}, error.status_code)


class _Watcher:
    """Records every request, and answers some with an error that a test has asked for."""

    def __init__(self, github: StandIn):
        self._github = github

    async def __call__(
        self, request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        body, path, troubles = await request.body(), request.url.path, self._github.troubles
        fitting = (t for t in troubles if t.method in ("", request.method) and t.path in path)
        if trouble := next(fitting, None):
            troubles.remove(trouble)
            if trouble.after_effect:
                await answer(request)
            response: Response = JSONResponse(
                {"message": trouble.message}, trouble.status, trouble.headers
            )
        else:
            response = self._redirect(request) or await answer(request)
        version = request.headers.get("x-github-api-version")
        self._github.calls.append(
            Call(time.time(), request.method, path, body, response.status_code, version)
        )
        return response

    def _redirect(self, request: Request) -> Response | None:
        for old, repository in self._github.renamed.items():
            if f"/repos/{old}/" in request.url.path and old not in self._github.repositories:
                url = str(request.url).replace(old, repository.name, 1)
                status = 301 if request.method == "GET" else 307
                return JSONResponse({"message": "Moved", "url": url}, status, {"Location": url})
        return None


def _credential(request: Request) -> str:
    return request.headers.get("authorization", "").partition(" ")[2]


def _app_routes(github: StandIn) -> APIRouter:
    def signed_by_app(request: Request) -> None:
        try:
            claims = jwt.decode(_credential(request), github.key.public_key(), ["RS256"])
        except jwt.PyJWTError as error:
            raise HTTPException(401, f"A JSON web token could not be decoded: {error}") from error
        if str(claims["iss"]) != str(APP_ID) or claims["exp"] > time.time() + MAX_JWT_SECONDS:
            raise HTTPException(401, "The token's issuer or lifetime is wrong")

    routes, as_app = APIRouter(), [Depends(signed_by_app)]
    installation = {"id": INSTALLATION, "suspended_at": None}

    @routes.get("/app", dependencies=as_app)
    def app() -> Json:
        return github.app

    @routes.get("/app/installations", dependencies=as_app)
    def installations() -> list[Json]:
        return [installation]

    @routes.get("/repos/{owner}/{name}/installation", dependencies=as_app)
    def installation_on(owner: str, name: str) -> Json:
        _hosted(github, owner, name)
        return installation

    @routes.post(
        f"/app/installations/{INSTALLATION}/access_tokens", status_code=201, dependencies=as_app
    )
    def mint(body: Json) -> Json:
        if not body["permissions"].items() <= github.app["permissions"].items():
            raise HTTPException(422, "The permissions requested are not granted")
        token = f"ghs_{secrets.token_hex(20)}"
        github.tokens[token] = body["permissions"]
        expiry = datetime.now(UTC) + timedelta(hours=1)
        return {"token": token, "expires_at": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}

    @routes.post("/app-manifests/{code}/conversions", status_code=201)
    def convert(code: str) -> Json:
        if code not in github.manifest_codes:
            raise HTTPException(404, "Not Found")
        github.manifest_codes.remove(code)
        made = {"pem": github.key_file.read_text(), "webhook_secret": github.webhook_secret}
        return github.app | made | {"html_url": f"{github.url}/apps/{github.app['slug']}"}

    return routes


def _needing(github: StandIn, permission: str) -> APIRouter:
    def holds_token(request: Request) -> None:
        if (granted := github.tokens.get(_credential(request))) is None:
            raise HTTPException(401, "Bad credentials")
        if granted.get(permission) not in ("write", "read" if request.method == "GET" else "write"):
            raise HTTPException(403, "Resource not accessible by integration")

    return APIRouter(dependencies=[Depends(holds_token)])


def _hosted(github: StandIn, owner: str, name: str) -> HostedRepository:
    if not (repository := github.repositories.get(f"{owner}/{name}")):
        raise HTTPException(404, "Not Found")
    return repository


def _repository_routes(github: StandIn) -> APIRouter:
    routes = _needing(github, "pull_requests")

    @routes.get("/installation/repositories")
    def repositories() -> Json:
        listed = [repository.json() for repository in list(github.repositories.values())]
        return {"total_count": len(listed), "repositories": listed}

    @routes.get("/repos/{owner}/{name}")
    def described(owner: str, name: str) -> Json:
        return _hosted(github, owner, name).json()

    @routes.get("/repos/{owner}/{name}/pulls")
    def pulls(owner: str, name: str, state: str) -> list[Json]:
        repository = _hosted(github, owner, name)
        return [
            repository.pull_json(p) for p in list(repository.pulls.values()) if p.state == state
        ]

    @routes.get("/repos/{owner}/{name}/pulls/{number}")
    def pull(owner: str, name: str, number: int) -> Json:
        repository = _hosted(github, owner, name)
        if number not in repository.pulls:
            raise HTTPException(404, "Not Found")
        return repository.pull_json(repository.pulls[number])

    @routes.get("/repos/{owner}/{name}/collaborators/{login}/permission")
    def permission(login: str) -> Json:
        return {"permission": github.permissions.get(login, "read")}

    @routes.get("/repos/{owner}/{name}/rules/branches/{branch}")
    def rules(owner: str, name: str) -> list[Json]:
        return _hosted(github, owner, name).rules

    @routes.get("/repos/{owner}/{name}/branches/{branch}")
    def branch() -> Json:
        return {"protected": False}

    return routes


def _check_routes(github: StandIn) -> APIRouter:
    routes, ids = _needing(github, "checks"), itertools.count(2**33)

    def apply(run: Json, body: Json) -> Json:
        if broken := broken_limits(body):
            raise HTTPException(422, f"Validation Failed: {broken}")
        # As on GitHub, annotations add up. `statuses` is the stand-in's own.
        run["annotations"] += body.get("output", {}).get("annotations", [])
        run["statuses"].append(body.get("status", "queued"))
        run.update(body)
        return run

    @routes.post("/repos/{owner}/{name}/check-runs", status_code=201)
    def create(owner: str, name: str, body: Json) -> Json:
        run = apply({"id": next(ids), "conclusion": None, "annotations": [], "statuses": []}, body)
        _hosted(github, owner, name).check_runs.append(run)
        return run

    @routes.patch("/repos/{owner}/{name}/check-runs/{run_id}")
    def update(owner: str, name: str, run_id: int, body: Json) -> Json:
        for run in _hosted(github, owner, name).check_runs:
            if run["id"] == run_id:
                return apply(run, body)
        raise HTTPException(404, "Not Found")

    @routes.get("/repos/{owner}/{name}/commits/{sha}/check-runs")
    def listed(owner: str, name: str, sha: str, check_name: str, filter: str = "latest") -> Json:
        runs = _hosted(github, owner, name).checks_on(sha, check_name)
        runs = runs if filter == "all" else runs[-1:]
        return {"total_count": len(runs), "check_runs": runs}

    return routes


def _comment_routes(github: StandIn) -> APIRouter:
    routes, ids = _needing(github, "pull_requests"), itertools.count(1)

    @routes.get("/repos/{owner}/{name}/issues/{number}/comments")
    def listed(owner: str, name: str, number: int) -> list[Json]:
        return _hosted(github, owner, name).pulls[number].comments

    @routes.post("/repos/{owner}/{name}/issues/{number}/comments", status_code=201)
    def create(owner: str, name: str, number: int, body: Json) -> Json:
        comment_id = next(ids)
        url = f"{github.url}/repos/{owner}/{name}/issues/comments/{comment_id}"
        listed(owner, name, number).append(comment := {"id": comment_id, "url": url, **body})
        return comment

    @routes.patch("/repos/{owner}/{name}/issues/comments/{comment_id}")
    def update(owner: str, name: str, comment_id: int, body: Json) -> Json:
        for pull in _hosted(github, owner, name).pulls.values():
            for comment in (found for found in pull.comments if found["id"] == comment_id):
                comment.update(body)
                return comment
        raise HTTPException(404, "Not Found")

    return routes


def _git_routes(github: StandIn) -> APIRouter:
    def holds_token(request: Request) -> None:
        readers = (
            token for token, granted in github.tokens.copy().items() if "contents" in granted
        )
        accepted = {b64encode(f"x-access-token:{token}".encode()).decode() for token in readers}
        if _credential(request) not in accepted:
            raise HTTPException(401, "Bad credentials")

    routes = APIRouter(dependencies=[Depends(holds_token)])

    @routes.get("/{owner}/{name}.git/info/refs")
    def refs(owner: str, name: str) -> Response:
        listing = b"001e# service=git-upload-pack\n0000" + _hosted(github, owner, name).upload_pack(
            None
        )
        return Response(listing, media_type="application/x-git-upload-pack-advertisement")

    @routes.post("/{owner}/{name}.git/git-upload-pack")
    async def pack(owner: str, name: str, request: Request) -> Response:
        body = await request.body()
        if request.headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        packed = _hosted(github, owner, name).upload_pack(body)
        return Response(packed, media_type="application/x-git-upload-pack-result")

    return routes


def broken_limits(body: Json) -> list[str]:
    output, actions = body.get("output", {}), body.get("actions", [])
    annotations = output.get("annotations", [])
    completed = body.get("status") == "completed"
    rules = {
        "a completed run needs a conclusion": not completed
        or body.get("conclusion") in _CONCLUSIONS,
        "output needs a title and a summary": not output or {"title", "summary"} <= output.keys(),
        "summary is over 65535 bytes": len(output.get("summary", "").encode()) <= 65_535,
        "text is over 65535 bytes": len(output.get("text", "").encode()) <= 65_535,
        "there are over 50 annotations": len(annotations) <= 50,
        "lines start at 1": all(found["start_line"] >= 1 for found in annotations),
        "an annotation is over 64 KB": all(
            len(a["message"].encode()) <= 64_000 for a in annotations
        ),
        "there are over 3 actions": len(actions) <= 3,
        "an action's text is too long": all(
            len(action[key]) <= most for action in actions for key, most in _ACTION_LENGTHS.items()
        ),
    }
    return [rule for rule, kept in rules.items() if not kept]
