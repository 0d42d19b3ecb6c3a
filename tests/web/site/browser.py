"""Headless Chromium, which `scripts/get-browser` provides, and what every page owes its reader."""

import base64
import csv
import io
import re
import shutil
from collections import Counter
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.web.site.names import TOKEN

PHONE = 390

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
OUT_OF_REACH = """(width) => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  const parts = document.querySelectorAll("table:not(.matrix) :is(th, td), a, button, input");
  return [...parts].filter((it) => {
    const box = it.getBoundingClientRect();
    const cut = it.matches("th, td") && it.scrollWidth > it.clientWidth + 1;
    const outside = !it.closest(".matrix") && (box.left < 0 || box.right > width);
    return it.type !== "hidden" && (!it.checkVisibility() || cut || outside);
  }).map((it) => it.outerHTML.slice(0, 200));
}"""
PROSE = """() => {
  const main = document.querySelector("main").cloneNode(true);
  for (const code of main.querySelectorAll("pre")) code.remove();
  return main.textContent;
}"""
expect.set_options(timeout=120_000)


@contextmanager
def chromium():
    """Where none is on PATH, it is Playwright's own."""
    names = "chromium", "chromium-browser", "google-chrome"
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, names)), None)
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def tab(browser, home, width=PHONE):
    """A script error, a blocked style or a request that leaves `home` fails the test."""
    size = {"width": width, "height": 800}
    context = browser.new_context(base_url=home, viewport=size, ignore_https_errors=True)
    context.set_default_timeout(120_000)
    page, problems, own = context.new_page(), [], (home, "file:", "data:")
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda it: "Content Security" in it.text and problems.append(it.text))
    page.on("request", lambda it: it.url.startswith(own) or problems.append(it))
    yield page
    context.close()
    assert problems == []


def sign_in(page, token=TOKEN):
    page.get_by_label("Access token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def visit(page, address):
    """The text of a page that has loaded whole, fits a phone, and made no markup of a name."""
    assert page.goto(address).ok, address
    expect(page.locator("[data-part]:has-text('…'), [data-moment]:empty")).to_have_count(0)
    assert page.locator("body > header nav").count() == 1, address
    assert page.locator("[data-part], img, main script").count() == 0, address
    assert not (lost := page.evaluate(OUT_OF_REACH, PHONE)), f"{address}: {lost}"
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE, address
    assert not re.search("`|did not load", page.evaluate(PROSE)), address
    return " ".join(page.locator("main").text_content().split())


def crawl(page, start, unread="/viewer"):
    """Follows every link. Of the pages that differ only in numbers, it reads the first.

    Those that match `unread` are only fetched. Returns how many of each shape it has followed.
    """
    waiting, seen, shapes = [start], {start}, Counter()
    while waiting:
        address = waiting.pop(0)
        shapes[shape := _shape(address)] += 1
        answer = page.request.get(address)
        assert answer.ok, address
        if answer.headers["content-type"].startswith("text/csv"):
            _check_figures(answer.body(), labels=8)
        elif answer.headers["content-type"].startswith("text/html"):
            assert answer.text().startswith("<!doctype html>"), address
            if shapes[shape] == 1 and not re.search(unread, shape):
                visit(page, address)
                links = page.locator("a:not(a[href='/'].end)").evaluate_all(
                    "(links) => links.map((it) => new URL(it.getAttribute('href'), location))"
                    ".map((it) => it.href.split('#')[0])"
                )
                for link in (it for it in dict.fromkeys(links) if it not in seen):
                    seen.add(link)
                    if link.startswith("data:"):
                        _check_figures(base64.b64decode(link.partition(",")[2]), labels=1)
                    elif urlsplit(link).netloc == urlsplit(address).netloc:
                        waiting.append(link)
                    else:
                        # It leads to GitHub, whose pages are not ours to judge.
                        assert page.request.get(link).ok, link
    return shapes


def _shape(address):
    """Each run and each study has a shape of its own, as their pages differ by their results."""
    parts = urlsplit(address)
    path = re.sub(r"(?<=games/)\d+|[0-9a-f]{64}", "N", parts.path)
    return " ".join([path, *sorted({name for name, _ in parse_qsl(parts.query)} - {"key"})])


def _check_figures(saved, labels):
    """After its labels, a cell that starts as a number does is one."""
    _, *rows = csv.reader(io.StringIO(saved.decode("utf-8-sig")))
    assert rows
    for cell in (cell for row in rows for cell in row[labels:]):
        if re.match(r"'?[-+\d]", cell):
            float(cell)


@contextmanager
def viewing(gatekeeper, folder, *arguments):
    """Yields the address that the command prints."""
    with gatekeeper.start(folder, "view", *arguments) as process:
        try:
            yield process.stdout.readline().strip() or process.stderr.read()
        finally:
            process.terminate()
