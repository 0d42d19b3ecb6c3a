"""Headless Chromium, which `scripts/get-browser` provides, and `gatekeeper view` to point it at."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@contextmanager
def chromium():
    """Where none is on PATH, it is Playwright's own."""
    names = "chromium", "chromium-browser", "google-chrome"
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, names)), None)
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def viewing(gatekeeper, folder, *arguments):
    """Yields the address that the command prints."""
    with gatekeeper.start(folder, "view", *arguments) as process:
        try:
            yield process.stdout.readline().strip() or process.stderr.read()
        finally:
            process.terminate()
