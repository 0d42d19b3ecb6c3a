"""Repositories that `init --game` has set up, around one small agent for each of two games."""

import os
import re
from pathlib import Path

from tests.repositories import Gatekeeper, Repo

ENGINE = Path(__file__).parents[3] / ".tools" / "kaggle"
"""`make kaggle` installs kaggle-environments here."""
PATH = f"{ENGINE / 'bin'}:{os.environ['PATH']}"
POLICY = ".gatekeeper/policy.yaml"

CONNECTX = """\
import random

from kaggle_environments.envs.connectx.connectx import is_win

TAKE_WINS = True
BLOCK = False
SKIPPED_DRAWS = 0

for _ in range(SKIPPED_DRAWS):
    random.random()


def agent(observation, configuration):
    board, ours = observation.board, observation.mark
    free = [column for column in range(configuration.columns) if not board[column]]
    for mark in [ours] * TAKE_WINS + [3 - ours] * BLOCK:
        for column in free:
            if is_win(board, column, mark, configuration, has_played=False):
                return column
    return random.choice(free)
"""
GEESE = """\
import random

from kaggle_environments.envs.hungry_geese.hungry_geese import Action, translate

AVOID_BODIES = True
AVOID_HEADS = False
SKIPPED_DRAWS = 0

for _ in range(SKIPPED_DRAWS):
    random.random()
moves = []


def agent(observation, configuration):
    def beside(tile):
        return {it: translate(tile, it, configuration.columns, configuration.rows) for it in Action}

    ours = observation.geese[observation.index]
    rivals = [goose for goose in observation.geese if goose and goose is not ours]
    bodies = {tile for goose in observation.geese for tile in goose}
    contested = {tile for goose in rivals for tile in beside(goose[0]).values()}
    risks = {
        move: 4 * (AVOID_BODIES and (tile in bodies or move.opposite() in moves[-1:]))
        + 2 * (AVOID_HEADS and tile in contested)
        - (tile in observation.food)
        + random.random()
        for move, tile in beside(ours[0]).items()
    }
    moves.append(min(risks, key=risks.get))
    return moves[-1].name
"""
AGENTS = {"connectx": CONNECTX, "hungry_geese": GEESE}
CRAMPED = '{"rows": 5, "columns": 5, "episodeSteps": 20}'


def command_line(home):
    gatekeeper = Gatekeeper(home)
    gatekeeper.env["PATH"] = PATH
    return gatekeeper


def set_up(gatekeeper, folder, game):
    """The policy is as `init` writes it, but with shorter games and without the slowest rival."""
    repo = Repo(folder, {"agent/main.py": AGENTS[game]})
    done = gatekeeper.run(repo.path, "init", "--game", f"kaggle:{game}")
    assert done.returncode == 0, done.stderr
    policy = re.sub(r".*/negamax\n", "", (repo.path / POLICY).read_text())
    if game == "hungry_geese":
        repo.write({"maps/cramped.json": CRAMPED})
        policy = policy.replace("# maps:", "maps:")
    repo.commit({POLICY: policy})
    return repo


def with_value(game, name, value):
    return {"agent/main.py": re.sub(f"(?m)^{name} = .*", f"{name} = {value}", AGENTS[game])}


def claim(switch):
    return {".gatekeeper/changes/gain.yaml": f"switch: {switch}\ntarget: score\n"}
