"""Reading what a pull request's run of the Action has uploaded, with the job's own token."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from gatekeeper.github.app import API_VERSION, GitHubError

TIMEOUT_SECONDS = 30


def merged_as(repository_url: str, token: str, commit: str) -> int | None:
    """The pull request whose merge has made that commit, if one has."""
    with _asking(repository_url, token) as api:
        pulls = api.get(f"commits/{commit}/pulls").raise_for_status().json()
        merged = (it for it in pulls if it["merged_at"] and it["merge_commit_sha"] == commit)
        return next((int(it["number"]) for it in merged), None)


def of_pull(repository_url: str, token: str, number: int, name: str) -> bytes | None:
    """The one file of the newest artifact NAME-COMMIT, for the pull request's head commit."""
    with _asking(repository_url, token) as api:
        head = api.get(f"pulls/{number}").raise_for_status().json()["head"]["sha"]
        listed = api.get("actions/artifacts", params={"name": f"{name}-{head}"})
        # Any run may choose any name, so only one on that very commit is believed.
        own = [
            it["id"]
            for it in listed.raise_for_status().json()["artifacts"]
            if not it["expired"] and it["workflow_run"]["head_sha"] == head
        ]
        if not own:
            return None
        packed = api.get(f"actions/artifacts/{max(own)}/zip").raise_for_status().content
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            return archive.read(archive.namelist()[0])


@contextmanager
def _asking(repository_url: str, token: str) -> Iterator[httpx.Client]:
    headers = {"Authorization": f"Bearer {token}", "X-GitHub-Api-Version": API_VERSION}
    try:
        with httpx.Client(
            base_url=repository_url, headers=headers, timeout=TIMEOUT_SECONDS, follow_redirects=True
        ) as api:
            yield api
    except httpx.HTTPStatusError as error:
        advice = "The workflow needs the permissions `actions: read` and `pull-requests: read`."
        raise GitHubError(f"GitHub answered {error.response.status_code}. {advice}") from None
    except (httpx.HTTPError, zipfile.BadZipFile, LookupError, TypeError, ValueError) as error:
        raise GitHubError(f"GitHub's answer cannot be read: {error!r}") from None
