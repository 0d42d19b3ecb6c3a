"""The app's commands and routes, and which of them a case measures."""

import re

import typer.main
from fastapi.routing import iter_route_contexts

from benchmarks.growth.places import Place
from gatekeeper.cli.main import app
from gatekeeper.service.coordinator import coordinate
from gatekeeper.web.app import create_app
from gatekeeper.web.site.app import create_site

NO_SIZE = {
    "demo": "it takes no input",
    "fetch-native": "it downloads the same tools",
    "doctor": "it builds and plays the same two example bots",
    "policy schema": "it takes no input",
    "app create": "it waits for a person in a browser",
    "view": "it serves the same routes as `serve`",
    "worker": "it does one job at a time in each slot; benchmarks.service measures a fleet",
}


def commands(group=None):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from (f"{name} {inner}" for inner in commands(command))
        else:
            yield name


def routes(folder):
    with (
        Place(folder) as place,
        coordinate(place.github.service_settings(place.home), 1) as service,
    ):
        apps = create_app(service), create_site(service.workspace, service)
    return [
        f"{method} {route.path}"
        for each in apps
        for route in iter_route_contexts(each.routes)
        for method in route.methods or ()
    ]


def name_of(line, names):
    """The command or route that a case's line calls."""
    patterns = {
        name: re.sub(r"\\{\w+\\}", "[^/?]+", re.escape(name)) + "([ ?].*)?" for name in names
    }
    return next(name for name, pattern in patterns.items() if re.fullmatch(pattern, line, re.S))
