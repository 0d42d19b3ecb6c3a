"""Writes all that a repository needs to gate an agent for one of Kaggle's simulations."""

import os
import posixpath
from pathlib import Path

from gatekeeper.change.scaffold import POLICY_OPENING, create_file, refuse_overwriting, yaml_scalar
from gatekeeper.change.tree import Tree
from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games.kaggle import MAIN_FILES, Environment
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.wording import listed, some_of

FOLDER = ".gatekeeper/kaggle"
STARTER = "agent/main.py"


def write_kaggle_policy(here: Checkout, game: str, bot: Path | None) -> dict[Path, str]:
    """Returns each file or folder that it wrote, with a few words on what it is."""
    kind, _, name = game.partition(":")
    if kind.lower() != "kaggle" or not name:
        raise BadInput(
            "--game takes kaggle:NAME, such as kaggle:connectx. Leave it out for UNSW Battlecode. "
            "Describe any other game in the policy's `game` section."
        )
    root = here.repository.root
    for path in POLICY_PATH, FOLDER:
        refuse_overwriting(root / path)
    named = os.path.relpath(bot.resolve(), root) if bot else None
    found = _find_agent(here.repository.working_tree(), named)
    environment = Environment.installed(name)
    main = found or STARTER
    folder, manifest = posixpath.split(main)
    policy = _policy_file(environment, folder or ".", manifest)

    wrote = {}
    if not found:
        wrote[create_file(root / main, environment.starter())] = "an agent to start from"
    for file, text in environment.game_files().items():
        create_file(root / FOLDER / file, text)
    for agent in environment.agents:
        create_file(root / FOLDER / "opponents" / agent / manifest, environment.built_in(agent))
    opponents = f", and the opponents {listed(environment.agents)}" if environment.agents else ""
    return wrote | {
        create_file(root / POLICY_PATH, policy): (
            f"it gates {main} in {name}, with {environment.players} players"
        ),
        Path(os.path.relpath(root / FOLDER)): (
            f"the referee and the viewer for kaggle-environments {environment.version}{opponents}"
        ),
    }


def _find_agent(tree: Tree, folder: str | None) -> str | None:
    """Returns the path of the agent's main file, or None if the repository has no agent."""
    found: dict[str, str] = {}
    for file in MAIN_FILES:
        for place in tree.folders_with(file):
            found.setdefault(place, posixpath.normpath(f"{place}/{file}"))
    if folder and folder not in found:
        raise BadInput(f"--bot: Git has no {' or '.join(MAIN_FILES)} in {folder}.")
    if not folder and len(found) > 1:
        raise BadInput(
            f"There are several agents: {some_of(sorted(found.values()), 8)}. "
            "Say which one is gated with --bot FOLDER."
        )
    return found[folder] if folder else next(iter(found.values()), None)


def _policy_file(environment: Environment, bot: str, manifest: str) -> str:
    referee = f"python3, -P, {FOLDER}/referee.py"
    counts = ", ".join(str(count) for count in environment.player_counts if count > 1)
    panel = "".join(f"\n    - {FOLDER}/opponents/{agent}" for agent in environment.agents)
    return f"""\
{POLICY_OPENING}

bot: {yaml_scalar(bot)}

# The agent always plays the baseline itself. Add stronger rivals to this panel as you find them.
opponents:{f"{chr(10)}  panel:{panel}" if panel else " {}"}

# A change without a registration is taken as a fix, which claims no gain.
registration: optional

census:
  confirm: {{twins: 400, look_every: 100}}
  rules:
    - improves: target  # the KPI that the registration names
    - no_worse: {{metric: score, by: 50 elo}}

game:
  players: {environment.players}  # {environment.name} allows {counts}
  manifest: {manifest}
  switches: source
  kpis: {{reward: higher, steps: neither}}
  # A map is a JSON file with settings of the environment. Without any, its defaults are played.
  # maps: {{custom: [maps/*.json]}}
  files: [{FOLDER}/referee.py, {FOLDER}/requirements.txt]
  viewer: {FOLDER}/viewer.html
  ready: [{referee}, ready]
  build: [{referee}, build, {manifest}, "{{source}}", "{{artifact}}"]
  # Sets keep their order from game to game, and each game keeps to one core.
  engine: [env, PYTHONHASHSEED=0, OMP_NUM_THREADS=1,
    {referee}, serve, {yaml_scalar(environment.name)}]
  play: [{manifest}, "{{map}}", "{{seed}}", "{{result}}", "{{replay}}", "{{bots}}"]
  limits: {{seconds: 1500, memory: 6GiB}}
"""
