"""The files that `init` and `register` write."""

import json
import re
from collections.abc import Sequence

from gatekeeper.gates.registration import GAINS


def _scalar(text: str) -> str:
    """JSON's quoting is valid YAML, and keeps anything unusual as text."""
    plain = re.fullmatch(r"[A-Za-z][\w./ -]*\w", text) and text.lower() not in (
        "true",
        "false",
        "null",
    )
    return text if plain else json.dumps(text, ensure_ascii=False)


def _listed(names: Sequence[str]) -> str:
    joined = ", ".join(map(_scalar, names))
    return f"[{joined}]" if names[1:] else joined


def _switches(typed: Sequence[str]) -> str:
    """From NAME or NAME=ON, as `check --switch` takes them."""
    if not any("=" in switch for switch in typed):
        return _listed(typed)
    settings = (
        f"{_scalar(name)}: {on if re.fullmatch(r'-?[0-9.]+', on) else _scalar(on or 'on')}"
        for name, _, on in (switch.partition("=") for switch in typed)
    )
    return f"{{{', '.join(settings)}}}"


def policy_file(preset: str, bot: str, other_bots: Sequence[str]) -> str:
    panel = ", ".join(map(_scalar, other_bots[:4])) or "sparring/grazer"
    return f"""\
# The rules that a change to the bot must pass. They are read from the base branch,
# so a pull request cannot loosen its own gate. To read them as sentences, with
# their cost: gatekeeper policy explain
version: 1
extends: {preset}
bot: {_scalar(bot)}

# The bot always plays the baseline itself. Self-play misleads, so add others:
# opponents:
#   panel: [{panel}]
#   earlier: [{{path: {_scalar(bot)}, ref: v1.0}}]

# An edit to a bot that this file does not name is refused. To leave some unjudged:
# ungated: [experiments/*]

# Anything that the preset sets can be changed here, for example:
# maps: [bundled, maps/*.map, {{generate: 10}}]
"""


def registration_file(
    switches: Sequence[str],
    target: str | None,
    kind: str = "feature",
    pattern: str | None = None,
    classes: Sequence[str] = (),
) -> str:
    def line(key: str, value: str | None, example: str, meaning: str) -> str:
        return f"{f'{key}: {value}' if value else f'# {key}: {example}':<38}  # {meaning}\n"

    text = line("pattern", pattern and _scalar(pattern), "queen killed head-on", "what goes wrong")
    text += line("kind", kind, "", "or retune, fix, revert, refactor...")
    if kind != "refactor" or switches:
        text += line("switch", _switches(switches), "AVOID_HEADS", "off must equal the baseline")
    if kind in GAINS or target:
        text += line("target", target and _scalar(target), "score", "the KPI that must move")
        text += line("classes", _listed(classes), "[confined]", "where it must move")
    return text
