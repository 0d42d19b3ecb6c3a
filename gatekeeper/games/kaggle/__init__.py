"""Kaggle's simulations, as files that describe them by commands.

Gatekeeper never imports kaggle-environments. `survey.py` and `referee.py` run in the user's Python.
"""

import subprocess
from importlib import resources

from gatekeeper.errors import BadInput
from gatekeeper.values import Value

MAIN_FILES = ("main.py", "submission.py")
USUAL_PLAYERS = (4, 2, 3, 5, 6, 7, 8)
"""Of the numbers of players that an environment allows, the first in this order is chosen."""

_HERE = resources.files(__package__)


class Environment(Value):
    name: str
    version: str
    """The version of kaggle-environments."""
    player_counts: tuple[int, ...]
    agents: tuple[str, ...]
    """The names of its built-in agents."""
    viewer: str

    @classmethod
    def installed(cls, name: str) -> "Environment":
        """Asks the `python3` on the PATH, which is the one that will play. Raises BadInput."""
        command = ["python3", str(_HERE / "survey.py"), name]
        answer = subprocess.run(command, capture_output=True, text=True)
        if answer.returncode:
            said = answer.stderr.strip().splitlines()
            why = [line for line in said[:-1] if f"environment {name} " in line]
            raise BadInput("\n".join([*said[-1:], *why]))
        return cls.model_validate_json(answer.stdout.splitlines()[-1])

    @property
    def players(self) -> int:
        for count in USUAL_PLAYERS:
            if count in self.player_counts:
                return count
        raise BadInput(f"{self.name} is not a game for 2 to 8 players.")

    def game_files(self) -> dict[str, str]:
        return {
            "referee.py": (_HERE / "referee.py").read_text("utf-8"),
            "requirements.txt": f"kaggle-environments=={self.version}\n",
            "viewer.html": self.viewer,
        }

    def built_in(self, agent: str) -> str:
        """Returns the source of an agent that is one of the built-in ones."""
        return (
            "from kaggle_environments import environments\n\n"
            f'agent = environments["{self.name}"]["agents"]["{agent}"]\n'
        )

    def starter(self) -> str:
        """Returns the source of a first agent, which plays as a built-in one if there is any."""
        if not self.agents:
            return "def agent(observation, configuration):\n    return None\n"
        first = "random" if "random" in self.agents else self.agents[0]
        return f'''\
from kaggle_environments import environments

built_in = environments["{self.name}"]["agents"]["{first}"]


def agent(observation, configuration):
    """Kaggle calls the last function in this file. Put your own play here."""
    return built_in(*[observation, configuration][: built_in.__code__.co_argcount])
'''
