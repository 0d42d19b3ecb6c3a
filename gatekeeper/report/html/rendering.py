"""Rendering a template as a page that needs no other file."""

import base64
import hashlib
import re
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import groupby
from operator import attrgetter
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape

from gatekeeper.arena.results import plus_minus
from gatekeeper.releases.battles import minute
from gatekeeper.report import league, phrases, progress, studies, trial
from gatekeeper.report.html import plots, spreadsheet
from gatekeeper.report.templating import printable
from gatekeeper.report.terminal import MARKS
from gatekeeper.wording import counted

STYLE, SCRIPT = (
    "\n".join((resources.files(__package__) / name).read_text("utf-8") for name in names)
    for names in (("style.css", "player.css"), ("page.js", "player.js"))
)


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


CONTENT_POLICY = (
    f"default-src 'none'; style-src {_allowed(STYLE)}; script-src {_allowed(SCRIPT)}; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'"
)


@dataclass(frozen=True)
class Reader:
    """Who a page is for. The default reader gets no links, as a saved file needs."""

    signed_in: bool = False
    key: str | None = None
    """The key of the link that they came by. Every address on the page carries it."""
    owner: bool = False
    """Whether that is the link of `gatekeeper view`, which needs no signing in or out."""

    @property
    def online(self) -> bool:
        return self.signed_in or bool(self.key)

    def url(self, *parts: object, **query: object) -> str:
        given = {
            name: it for name, it in {**query, "key": self.key}.items() if it not in (None, "")
        }
        return "/" + "/".join(map(str, parts)) + (f"?{urlencode(given)}" if given else "")


def render(template: str, reader: Reader, **values: object) -> str:
    return _environment().get_template(template).render(values, reader=reader, url=reader.url)


def _prose(text: str) -> Markup:
    """Turns what is between backticks into code, since sentences are written for a terminal too."""
    return Markup(re.sub("`([^`\n]+)`", r"<code>\1</code>", escape(printable(text))))


@jinja2.pass_context
def _repository(page: jinja2.runtime.Context, key: str) -> str:
    """A repository's present name, from the key that it is stored under."""
    return str(page.get("renamed", {}).get(key) or key).removesuffix("/.git")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.do"],
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.globals.update(
        style=Markup(STYLE),
        script=Markup(SCRIPT),
        content_policy=CONTENT_POLICY,
        marks=MARKS,
        plots=plots,
        phrases=phrases,
        spreadsheet=spreadsheet,
        branches=progress,
        leagues=league,
        studies=studies,
        trials=trial,
        plus_minus=plus_minus,
    )
    environment.filters.update(
        counted=counted,
        prose=_prose,
        stretches=lambda items, by: [
            (key, [*same]) for key, same in groupby(items, attrgetter(by))
        ],
        number=lambda value: "-" if value is None else f"{value:z,.{0 if value % 1 == 0 else 2}f}",
        when=minute,
        repository=_repository,
    )
    return environment
