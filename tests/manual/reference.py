"""The parts of the manual that are generated from the code.

A page marks one with `<!-- generated: NAME -->` and `<!-- end -->`. The meanings are the help texts
of the commands, and the docstrings of the keys.
"""

import inspect
import re
from collections.abc import Iterator
from typing import get_args

import typer

from gatekeeper.cli.main import app
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.unswbc import kpis
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.loading import key_meanings
from gatekeeper.policy.model import GATES, Policy
from gatekeeper.reading.fields import Section

REGION = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
TOP = typer.main.get_command(app)


def regenerated(page: str) -> str:
    return REGION.sub(lambda it: f"{it[1]}\n{_region(it[2])}\n\n{it[3]}", page)


def _region(name: str) -> str:
    match name:
        case "commands":
            return _commands()
        case "kpis":
            return _kpis()
        case "policy keys":
            keys = (_key(Policy, it) for it in Policy.model_fields if it not in GATES)
        case "gate keys":
            keys = (row for it in Policy.model_fields if it in GATES for row in _nested(Policy, it))
        case "trial keys":
            _, *keys = _nested(Policy, "trial")
        case "registration keys":
            keys = (_key(Registration, it) for it in Registration.model_fields)
    return _table(("Key", "Default", "Meaning"), keys)


def _table(heading, rows) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def _key(model, key: str, prefix: str = "") -> tuple[str, str, str]:
    meaning = key_meanings(model).get(key, "")
    return f"`{prefix}{key}`", _default(model, key), _text(meaning)


def _nested(model, key: str, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """A key's row and, if it holds one section, the rows of that."""
    yield _key(model, key, prefix)
    annotation = model.model_fields[key].annotation
    kinds = [annotation, *get_args(annotation)]
    for inner in kinds if ... not in kinds else ():
        if isinstance(inner, type) and issubclass(inner, Section):
            for name in inner.model_fields:
                yield from _nested(inner, name, f"{prefix}{key}.")


def _default(model, key: str) -> str:
    field = model.model_fields[key]
    if field.is_required():
        return "required"
    typed = _typed(field.get_default(call_default_factory=True))
    return typed and f"`{typed}`"


def _typed(value) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int() if value and value % 2**20 == 0:
            return f"{value // 2**20}MiB"
        case int() if value and value % 10**6 == 0:
            return f"{value // 10**6}M"
        case int() | float() | str():
            return str(value)
        case (only,):
            return only.name
        case (_, *_):
            return f"[{', '.join(map(_typed, value))}]"
    return ""


def _kpis() -> str:
    rows = [
        (
            f"`{kpi.name}`",
            kpi.unit,
            kpi.better or "–",
            kpi.description,
            kpi.early_end,
            "yes" if kpi.better and not kpi.can_be_missing else "no",
        )
        for kpi in kpis.declarations(KpiRequest()).values()
    ]
    return _table(("KPI", "Unit", "Better", "Meaning", "If the game ends early", "Can gate"), rows)


def _leaves(name: str, command) -> Iterator[tuple[str, object]]:
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from _leaves(f"{name} {word}".strip(), inner)


def _commands() -> str:
    leaves = dict(_leaves("", TOP))
    index = [
        (f"[`{name}`](#{name.replace(' ', '-')})", _text(command.help.partition("\n\n")[0]))
        for name, command in leaves.items()
    ]
    sections = [_command(name, command) for name, command in leaves.items()]
    return "\n\n".join([_table(("Command", "What it does"), index), *sections])


def _command(name: str, command) -> str:
    shown = [it for it in command.params if not it.hidden and it.opts != ["--json"]]
    arguments = [it for it in shown if it.param_type_name == "argument"]
    usage = [_spelling(it) if it.required else f"[{_spelling(it)}]" for it in arguments]
    parts = [f"### {name}", f"`{' '.join(['gatekeeper', name, *usage])}`"]
    parts.append(inspect.cleandoc(command.help))
    if rows := [(f"`{_spelling(it)}`".replace("|", r"\|"), _help(it)) for it in shown]:
        parts.append(_table(("Argument or option", "Meaning"), rows))
    return "\n\n".join(parts)


def _spelling(parameter) -> str:
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name.upper()).removesuffix("...")
        name = name[1:-1] if name.startswith("[") else name
        return name + ("..." if parameter.nargs == -1 else "")
    flag = " / ".join([max(parameter.opts, key=len), *parameter.secondary_opts])
    return flag if parameter.is_flag else f"{flag} {parameter.metavar or parameter.name.upper()}"


def _help(parameter) -> str:
    described = isinstance(parameter.show_default, str)
    default = parameter.show_default if described else parameter.default
    stated = default is not True and default not in (None, False, (), []) and parameter.show_default
    return _text(f"{parameter.help or ''} {f'Default: {default}.' if stated else ''}")


def _text(help: str) -> str:
    return " ".join(help.split()).replace("|", r"\|")
