"""What is wrong with an installation, and how to mend it."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from gatekeeper.arena.building import build_all, play_all
from gatekeeper.arena.pinned import Bot
from gatekeeper.change.git import git
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet.broker import Broker
from gatekeeper.fleet.client import ServiceClient, Unreachable
from gatekeeper.fleet.permission import worker_access
from gatekeeper.fleet.wire import worker_token
from gatekeeper.games.bots import Files, pack
from gatekeeper.games.jobs import Match
from gatekeeper.games.registry import confinement_problem, load_game, native_code, prove_toolkit
from gatekeeper.github import setup
from gatekeeper.github.app import GitHubApp, GitHubError
from gatekeeper.jobs.executor import LocalExecutor
from gatekeeper.jobs.guarded import GIB
from gatekeeper.jobs.loop import Loop
from gatekeeper.service.changes import CHECK_NAME
from gatekeeper.settings import Settings
from gatekeeper.store import damage
from gatekeeper.store.store import Store
from gatekeeper.wording import listed

LEAST_FREE_BYTES = 2 * GIB
OLDEST_GIT = 2, 38

State = Literal["ok", "problem", "unknown", "unused"]
Findings = Iterator[tuple[State, str]]


@dataclass(frozen=True)
class Finding:
    topic: str
    state: State
    text: str


def examine(settings: Settings, bots: Sequence[Files]) -> Iterator[Finding]:
    """Examines each part of the installation.

    The two `bots` are built and played, which also compiles what later runs need.
    """
    topics: dict[str, Callable[[Settings], Findings]] = {
        "storage": _storage,
        "git": _git,
        "toolkit": partial(_toolkit, bots=bots),
        "native": lambda _: iter([native_code(settings.cache)]),
        "commands": _commands,
        "GitHub": _github,
        "broker": _broker,
        "service": _service,
    }
    for topic, look in topics.items():
        try:
            yield from (Finding(topic, *found) for found in look(settings))
        except (BadInput, MachineFault, GitHubError, OSError) as error:
            yield Finding(topic, "problem", str(error))


def prove(settings: Settings, watch: Callable[[int, int], None]) -> Finding:
    """Plays the differential probes, and accepts the installed toolkit if they all agree."""
    try:
        return Finding("probes", "ok", prove_toolkit(settings.cache, watch))
    except BadInput as error:
        return Finding("probes", "problem", str(error))


def _storage(settings: Settings) -> Findings:
    store = Store.open(settings.home, settings.database_url)
    try:
        if problem := damage.find(store.db):
            yield "problem", problem
    finally:
        store.db.dispose()
    free = shutil.disk_usage(settings.home).free
    found = f"{free / GIB:.1f} GiB are free in {settings.home}"
    if free < LEAST_FREE_BYTES:
        yield "problem", f"Only {found}. Run `gatekeeper gc`, or enlarge the disk."
    elif not problem:
        yield "ok", f"The {store.db.dialect.name} database is whole, and {found}."


def _git(_: Settings) -> Findings:
    version = git(Path(), "version").split()[2]
    if tuple(map(int, version.split(".")[:2])) < OLDEST_GIT:
        yield "problem", f"Version {version} cannot merge in memory. Install 2.38 or newer."
    else:
        yield "ok", f"Version {version}."


def _toolkit(settings: Settings, bots: Sequence[Files]) -> Findings:
    game = load_game(settings.cache)
    rules = game.rules_version()
    smallest = min((game_map.text for game_map in game.bundled_maps().values()), key=len)
    with TemporaryDirectory(prefix="gatekeeper-doctor-") as scratch:
        store = Store.open(Path(scratch))
        sources = [store.blobs.put(pack(game.upload(files))) for files in bots]
        with LocalExecutor(store, settings.cache, 1) as executor:
            examples = [Bot(spec="the example", source=source, code=source) for source in sources]
            a, b = Loop(executor).run(build_all(game, examples))
            match = Match(map=store.blobs.put(smallest.encode()), a=a, b=b, seed=1)
            [record] = Loop(executor).run(play_all(game, [match], ("A", "B")))
    yield "ok", f"Two example bots built, and played {record.rounds} rounds by the rules {rules}."


def _commands(settings: Settings) -> Findings:
    if access := worker_access(settings):
        folders = listed(["the system", *map(str, access.folders or ())])
        yield "ok", f"A worker here confines a game's commands, and lets them read {folders}."
    elif problem := confinement_problem():
        yield "unknown", f"A game that is described by commands would run unconfined: {problem}."
    elif not settings.confine:
        yield "unknown", "A game's commands run unconfined, because GATEKEEPER_CONFINE is off."
    else:
        yield "ok", "Bubblewrap can confine a game that is described by commands."


def _github(settings: Settings) -> Findings:
    if not (settings.github_app_id or settings.github_private_key_file or settings.webhook_secret):
        yield "unused", "No App is set. Only `serve` needs one: `gatekeeper app create`."
        return
    if not settings.webhook_secret:
        yield "problem", "GATEKEEPER_WEBHOOK_SECRET is not set. Use the one in the App's settings."
    github = GitHubApp(settings)
    try:
        app = github.description()
    except GitHubError as error:
        yield "problem", f"{error}. Check the App's id and private key, and the API's address."
        return
    if lacking := setup.shortfalls(app):
        advice = "Add that in the App's settings, and accept it on the installation."
        yield "problem", f"The App {app['slug']} lacks {', '.join(lacking)}. {advice}"
        return
    yield "ok", f"The App {app['slug']} has every permission and event."
    if not (repositories := github.repositories()):
        yield "problem", "The App is installed nowhere. Install it from its page on GitHub."
    for repository, branch in repositories.items():
        yield _protection(github, app["id"], repository, branch)


def _protection(github: GitHubApp, app_id: int, repository: str, branch: str) -> tuple[State, str]:
    where, current = f"{branch} of {repository}", "'Require branches to be up to date'"
    try:
        requirement = setup.requirement(github, repository, branch, CHECK_NAME)
    except setup.NotOnThisPlan:
        return "unknown", (
            f"On GitHub's free plan a private repository cannot require a check, so on {where} "
            f"`{CHECK_NAME}` is only advice, and a change that fails can be merged. To require it, "
            "make the repository public, or move to GitHub Pro or Team."
        )
    except GitHubError as error:
        return "unknown", f"The rules for {where} cannot be read ({error}). Check them yourself."
    if not requirement.required:
        return "problem", f"{where} merges without `{CHECK_NAME}`. Require it, with {current}."
    if requirement.sources and app_id not in requirement.sources:
        source = "any source" if requirement.sources <= {None, -1} else "another App"
        return (
            "problem",
            f"{where} takes `{CHECK_NAME}` from {source}. Choose this App in the rule.",
        )
    if requirement.up_to_date is None:
        return "unknown", f"{where} requires the check. See for yourself that {current} is on."
    if not requirement.up_to_date:
        return "problem", f"{where} can merge on a pass against an old base. Turn on {current}."
    return "ok", f"{where} requires this App's check, on up-to-date branches."


def _broker(settings: Settings) -> Findings:
    if not settings.broker_url:
        yield "unused", "None is set, so games are played on this machine."
        return
    with Broker(settings.broker_url) as broker:
        broker.require()
    yield "ok", "Redis answers."


def _service(settings: Settings) -> Findings:
    if not (settings.public_url or settings.broker_url):
        yield "unused", "GATEKEEPER_PUBLIC_URL is not set."
        return
    if not (settings.worker_token or settings.broker_url):
        yield "unknown", "It can be asked only with GATEKEEPER_WORKER_TOKEN, which is not set."
        return
    url = settings.require("public_url", "It is the address of the service.")
    with closing(ServiceClient(url, worker_token(settings))) as client:
        try:
            status = client.status()
        except Unreachable as error:
            yield "problem", f"{error}. Start `gatekeeper serve`, and check the proxy before it."
            return
    yield "ok", f"It answers at {url}, and accepts the token."
    for name, reason in status.banned.items():
        yield "unknown", f"The worker {name} is banned: {reason}. Check that machine."
    if status.workers:
        yield "ok", "Workers: " + ", ".join(f"{w.name} (×{w.slots})" for w in status.workers) + "."
    elif status.broker:
        yield "problem", "No worker is alive, so no game is played. Start `gatekeeper worker`."
    if willing := [it.name for it in status.workers if it.runs_commands]:
        yield "ok", f"Games that are described by commands may be played on {listed(willing)}."
    elif settings.command_repositories:
        advice = "Start one with GATEKEEPER_RUN_COMMANDS=true."
        yield "problem", f"No worker plays the games of GATEKEEPER_COMMAND_REPOSITORIES. {advice}"
