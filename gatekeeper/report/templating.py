"""The templates, and the escaping that keeps a user's text as text in each format."""

import re
from collections.abc import Callable

import jinja2

from gatekeeper.report import phrases

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """The text without escape sequences and bidirectional overrides, which could disguise it."""
    return _CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n"))


def template(
    name: str, finalize: Callable[[object], str], **filters: Callable[..., object]
) -> jinja2.Template:
    """Loads a template. Every value that it prints passes through `finalize`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=finalize,
    )
    environment.filters.update(
        filters,
        headline=phrases.headline,
        setbacks=phrases.setbacks,
        finding=phrases.finding,
        facts=phrases.facts,
        cells=phrases.cells,
    )
    return environment.get_template(name)
