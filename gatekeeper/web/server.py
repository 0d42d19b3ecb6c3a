"""Running a web application for the length of a `with` block."""

import html
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from gatekeeper.errors import BadInput

LOOPBACK = "127.0.0.1"
DRAIN_SECONDS = 5
KEEP_ALIVE_SECONDS = 75
"""This outlasts clients' and proxies' own limits, so no connection closes under a request."""


def listen(host: str = LOOPBACK, port: int = 0) -> socket.socket:
    """Port 0 stands for any free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise BadInput(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port."
        ) from error
    # Connections inherit it. Without it a small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(app: FastAPI, listener: socket.socket) -> Iterator[str]:
    """Yields the address. At the end, requests that are under way may finish."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="http", daemon=True)
    url = address(listener)
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def browsing(url: str) -> Iterator[None]:
    """Opens the address through a private file, since any user can read a command line."""
    with tempfile.NamedTemporaryFile("w", prefix="gatekeeper-", suffix=".html") as page:
        page.write(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        page.flush()
        webbrowser.open(Path(page.name).as_uri())
        yield
