"""An operator's commands: `gatekeeper serve`, `worker`, `app create`, `doctor` and the like."""

import gc
import shlex
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from gatekeeper.cli.output import JobsOption, JsonOption, answer, print_json, say

MARKS = {"ok": "✓", "problem": "✗", "unknown": "?", "unused": "-"}

github_app = typer.Typer(help="Set up the GitHub App.", no_args_is_help=True)


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port to listen on.")
    ] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on.")
    ] = "127.0.0.1",
    jobs: JobsOption = None,
    pages_only: Annotated[
        bool, typer.Option("--pages-only", help="Serve only the web pages, with no GitHub App.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Check pull requests as a GitHub App. With no broker set, it plays the games itself."""
    import logging

    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.service.coordinator import coordinate
    from gatekeeper.service.logs import start_logging
    from gatekeeper.settings import Settings
    from gatekeeper.upkeep.retention import pruning
    from gatekeeper.web.app import create_app
    from gatekeeper.web.server import listen, serving
    from gatekeeper.web.site.app import create_site

    settings = Settings()
    start_logging(settings)
    # A webhook changes threads a few times, and each time waits this long behind a busy one.
    sys.setswitchinterval(0.001)
    with suppress(KeyboardInterrupt), listen(host, port) as listener, ExitStack() as running:
        if pages_only:
            settings.require("access_token", "Choose 20 characters or more, and sign in with them.")
            app = create_site(Workspace.open(settings, host=READER))
        else:
            app = create_app(service := running.enter_context(coordinate(settings, jobs)))
            running.enter_context(pruning(service.workspace))
        url = running.enter_context(serving(app, listener))
        logging.getLogger(__name__).info("the service is ready", extra={"url": url})
        if json:
            print_json({"url": url})
        # Otherwise each full garbage collection walks every library's objects, and delays a
        # webhook.
        gc.freeze()
        threading.Event().wait()


def worker(
    name: Annotated[
        str | None,
        typer.Option(help="A name that no other worker has.", show_default="the host's name"),
    ] = None,
    jobs: JobsOption = None,
    json: JsonOption = False,
) -> None:
    """Build bots and play games for a service.

    Set GATEKEEPER_PUBLIC_URL, GATEKEEPER_BROKER_URL and GATEKEEPER_WORKER_TOKEN.
    """
    from gatekeeper.service.logs import start_logging
    from gatekeeper.settings import Settings
    from workers.app import work

    settings = Settings()
    start_logging(settings)
    work(settings, name, jobs)
    if json:
        print_json({"state": "stopped"})


@github_app.command()
def create(
    org: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The organisation that owns the App.", show_default="your account"
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port of the local setup page.")
    ] = 8001,
    json: JsonOption = False,
) -> None:
    """Create the App in a browser, and save its credentials. Set GATEKEEPER_PUBLIC_URL first."""
    from gatekeeper.github.setup import SETTINGS_FILE
    from gatekeeper.settings import Settings
    from gatekeeper.web.creation import create_github_app

    def invite(page: str) -> None:
        say(f"Open {page}\nFrom another machine, first: ssh -L {port}:127.0.0.1:{port} THIS-HOST")

    settings = Settings()
    url = settings.require("public_url", "It is the address at which GitHub reaches the service.")
    app = create_github_app(settings.github_api_url, url, org, port, settings.home, invite)
    text = (
        f"Created the App, and saved its credentials in {settings.home}.\n\n"
        "Next:\n"
        f"  1. Install it on your repositories: {app.page}/installations/new\n"
        f"  2. set -a; . {shlex.quote(str(settings.home / SETTINGS_FILE))}; set +a\n"
        "  3. gatekeeper serve\n"
        "  4. gatekeeper doctor"
    )
    answer({"page": app.page, "settings": settings.home / SETTINGS_FILE}, text, json)


def doctor(
    prove: Annotated[
        bool,
        typer.Option("--prove", help="Accept an untested toolkit if its games match Gatekeeper's."),
    ] = False,
    json: JsonOption = False,
) -> None:
    """Test the installation, and say how to fix what is wrong."""
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.demo.examples import example
    from gatekeeper.jobs.loop import Progress
    from gatekeeper.jobs.steps import Position
    from gatekeeper.report.terminal import wrapped
    from gatekeeper.settings import Settings
    from gatekeeper.upkeep import doctor

    settings, findings = Settings(), []

    def healthy(found: doctor.Finding) -> bool:
        findings.append(found)
        if not json:
            print(wrapped(found.text, f"{MARKS[found.state]} {found.topic:<8} "), flush=True)
        return found.state != "problem"

    well = True
    if prove:
        with ProgressBar() as bar:
            proof = doctor.prove(
                settings, lambda done, of: bar.show(Progress(Position("probes", done, of), None))
            )
        well = healthy(proof)
    bots = [example("forager"), example("forager_py")]
    well = well and all([*map(healthy, doctor.examine(settings, bots))])
    if json:
        print_json(findings)
    raise typer.Exit(0 if well else 1)


def fetch_native(json: JsonOption = False) -> None:
    """Download the tools that compile heavy C and C++ bots to native code."""
    from gatekeeper.games.registry import native_code
    from gatekeeper.settings import Settings

    say("Fetching wasm2c and clang from conda-forge, unless they are here.")
    state, text = native_code(Settings().cache, fetch=True)
    answer({"native": state == "ok"}, text, json)


def collect_garbage(
    days: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Keep everything from the last N days.",
            show_default="GATEKEEPER_KEEP_DAYS, or 30",
        ),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Remove old games, replays and compiled bots. It keeps the evidence against a change."""
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.upkeep.retention import collect
    from gatekeeper.wording import counted

    workspace = Workspace.open()
    days = workspace.settings.keep_days if days is None else days
    done = collect(workspace.store, workspace.settings.cache, days)
    text = (
        f"Removed {counted(done.games, 'game')}, {done.blob_bytes / 2**20:,.1f} MiB of replays and "
        f"builds, and {done.cache_bytes / 2**20:,.1f} MiB of the cache.\n"
        f"Kept {counted(done.spared, 'old game')}, as evidence or for a league."
    )
    answer(done, text, json)


def backup(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The backup's folder, best on another disk.")
    ],
    json: JsonOption = False,
) -> None:
    """Copy the store into a folder, or update that copy. The service may keep running."""
    from gatekeeper.settings import Settings
    from gatekeeper.upkeep.backup import back_up

    copied = back_up(Settings(), folder)
    answer(copied, f"Backed up and verified {copied.summary}", json)


def restore(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder that holds the backup.")
    ],
    json: JsonOption = False,
) -> None:
    """Replace the store with a backup. Stop the service first."""
    from gatekeeper.settings import Settings
    from gatekeeper.upkeep import backup

    copied = backup.restore(Settings(), folder)
    answer(copied, f"Verified and restored {copied.summary}", json)
