"""The names by which commands take bots and maps, and which reports print.

A bot is `FOLDER[@REF]`, `run:N` or `run:N:baseline`, followed by any `,SWITCH=VALUE`. A map is
`FILE[@REF]`, a bundled map, or a generated `FAMILY-SEED`. In place of a ref, `saved:HASH` names
what was on disk when a report was made. The CPU scenarios' bots and maps have their game's names.
"""

import io
import re
import zipfile
from pathlib import Path

import sqlalchemy as sa

from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.change.bots import bot_or_broken
from gatekeeper.change.plan import Plan
from gatekeeper.change.terms import bundled_map
from gatekeeper.change.tree import SAVED, Disk, Tree, joined, read_file
from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import unpack
from gatekeeper.games.jobs import Broken
from gatekeeper.games.maps import GameMap
from gatekeeper.reading.fields import SWITCH_NAME, parse_switch_value
from gatekeeper.store.store import Store
from gatekeeper.store.tables import runs
from gatekeeper.wording import unknown

_OF_A_RUN = re.compile(r"run:(\d{1,9})(?::(baseline|candidate))?", re.IGNORECASE)


def find_bot(here: Checkout, name: str, pinner: Pinner) -> Bot | Broken:
    """Find a named bot. It is Broken if its files cannot be used, and BadInput if it is absent."""
    place, *settings = [name] if Path(name).exists() else re.split(f",(?={SWITCH_NAME}=)", name)
    pairs = (setting.split("=", 1) for setting in settings)
    switches = {switch: parse_switch_value(value) for switch, value in pairs}
    return pinner.switched(_unswitched(here, place, pinner), switches)


def usable_bot(here: Checkout, name: str) -> Bot:
    if isinstance(bot := find_bot(here, name, here.workspace.pinner), Broken):
        raise BadInput(f"The bot {name} cannot be used: {bot.problem}")
    return bot


def find_map(here: Checkout, name: str) -> GameMap:
    game = here.workspace.game
    if Path(name).is_file():
        return game.read_map(Path(name).stem, read_file(Path(name)))
    if known := bundled_map(game, name) or (game.safety and game.safety.maps().get(name)):
        return known
    family, _, seed = name.rpartition("-")
    if family in game.map_families() and seed.isdecimal():
        return game.generate_map(family, int(seed))
    path, versioned, ref = name.rpartition("@")
    contents = _saved(here, name, ref) or (versioned and here.at(ref).read(Path(path).as_posix()))
    if not contents:
        raise BadInput(f"There is no such file, and {unknown('map', name, game.bundled_maps())}")
    return game.read_map(Path(path).stem, contents)


def _unswitched(here: Checkout, name: str, pinner: Pinner) -> Bot | Broken:
    game, (folder, versioned, ref) = pinner.game, name.rpartition("@")
    if game.safety and (files := game.safety.bots().get(name)):
        return pinner.bot(files, name)
    if of_run := _OF_A_RUN.fullmatch(name):
        plan = stored_plan(here.workspace.store, int(of_run[1]))
        return plan.baseline if str(of_run[2]).lower() == "baseline" else plan.candidate
    tree: Tree
    if not game.selects_files and Path(name).resolve() == here.top.root.resolve():
        # What Git ignores at the top, such as a virtual environment, is no part of the bot.
        tree, folder = here.tree, "."
    elif Path(name).exists() or not versioned:
        tree, folder = Disk(Path(name)), "."
    elif packed := _saved(here, name, ref):
        if not zipfile.is_zipfile(io.BytesIO(packed)):
            raise BadInput(f"{name} is not a bot.")
        return pinner.bot(unpack(packed), name)
    else:
        tree, folder = here.at(ref), Path(folder).as_posix()
    if tree.entry(joined(folder, game.manifest)) is None:
        raise BadInput(f"There is no {game.manifest} in {tree.label(folder)}. Name a bot's folder.")
    return bot_or_broken(pinner, tree, folder)


def _saved(here: Checkout, name: str, ref: str) -> bytes | None:
    if not re.fullmatch(f"{SAVED}[0-9a-f]{{10,64}}", ref):
        return None
    blobs = here.workspace.store.blobs
    if not (blob := blobs.starting_with(ref.removeprefix(SAVED))):
        raise BadInput(
            f"{name} was never committed, and this store has no copy of it. Run the command where "
            "its report was made, with the same GATEKEEPER_HOME."
        )
    return blobs.get(blob)


def stored_plan(store: Store, run: int) -> Plan:
    with store.db.connect() as connection:
        if not (plan := connection.scalar(sa.select(runs.c.plan).filter_by(id=run))):
            raise BadInput(f"There is no run {run}. See `gatekeeper runs list`.")
    return Plan.model_validate_json(plan)
