"""`gatekeeper switches`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gatekeeper.cli.output import JsonOption, print_json, say
from gatekeeper.cli.play import BOT_HELP
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.games.bots import Switch, SwitchValue
from gatekeeper.wording import shortened

MAX_VALUE_WIDTH = 32


def switches(
    bot: Annotated[
        str | None, typer.Argument(help=BOT_HELP, show_default="the policy's bot")
    ] = None,
    json: JsonOption = False,
) -> None:
    """List a bot's switches and knobs, with their values and the lines that define them."""
    from gatekeeper.change.bots import main_bot
    from gatekeeper.change.names import usable_bot
    from gatekeeper.change.terms import declared_policy
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.games.bots import BadBot
    from gatekeeper.report.templating import printable

    with Checkout(Workspace.open()) as here:
        if not bot:
            # The policy is not validated, since this list is needed just when it misspells a
            # switch.
            policy = declared_policy(here.top)
            bot = here.top.label(main_bot(here.workspace.game, here.tree, policy))
        pinner, pinned = here.workspace.pinner, usable_bot(here, bot)
    try:
        found = pinner.game.list_switches(pinner.files(pinned))
    except BadBot as error:
        raise BadInput(f"The bot {bot} cannot be used: {error}") from error
    if json:
        print_json(found)
    elif found:
        print("\n".join(map(printable, _table(found))))
    else:
        say(f"The bot {bot} has no constant, field or entry that can be set.")


def _table(found: list["Switch"]) -> list[str]:
    rows = [(it.name, _shown(it.value), f"{it.file}:{it.line}") for it in found]
    names, values = (max(len(row[column]) for row in rows) for column in (0, 1))
    return [f"{name:{names}}  {value:{values}}  {place}" for name, value, place in rows]


def _shown(value: "SwitchValue") -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    text = " ".join(str(value).split())
    return shortened(text, MAX_VALUE_WIDTH)
