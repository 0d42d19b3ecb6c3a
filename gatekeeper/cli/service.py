"""`gatekeeper serve` and `gatekeeper worker`."""

import gc
import sys
import threading
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from gatekeeper.cli.output import JobsOption


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    jobs: JobsOption = None,
    pages_only: Annotated[
        bool, typer.Option("--pages-only", help="Only show what is stored. Needs no GitHub App.")
    ] = False,
) -> None:
    """Check pull requests as a GitHub App. With no broker set, it plays the games itself."""
    import logging

    from gatekeeper.change.plan import READER
    from gatekeeper.change.workspace import Workspace
    from gatekeeper.service.coordinator import coordinate
    from gatekeeper.service.logs import start_logging
    from gatekeeper.settings import Settings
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
            app = create_app(running.enter_context(coordinate(settings, jobs)))
        url = running.enter_context(serving(app, listener))
        logging.getLogger(__name__).info("the service is ready", extra={"url": url})
        # Or each full collection would walk every library's objects, and hold up a webhook.
        gc.freeze()
        threading.Event().wait()


def worker(
    name: Annotated[
        str | None, typer.Option(help="Unique in the fleet.", show_default="the host's name")
    ] = None,
    jobs: JobsOption = None,
) -> None:
    """Build and play for a service.

    Set GATEKEEPER_PUBLIC_URL, GATEKEEPER_BROKER_URL and GATEKEEPER_WORKER_TOKEN.
    """
    from gatekeeper.service.logs import start_logging
    from gatekeeper.settings import Settings
    from workers.app import work

    settings = Settings()
    start_logging(settings)
    work(settings, name, jobs)
