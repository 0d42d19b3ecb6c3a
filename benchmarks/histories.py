"""Whether `history` and progress find what is there: python -m benchmarks.histories [PART]"""

import statistics
import sys
import tempfile
from pathlib import Path

from gatekeeper.demo.examples import MAPS, example
from gatekeeper.games.registry import load_game
from gatekeeper.settings import Settings
from tests.repositories import Gatekeeper, Repo
from tests.studies.histories import TERMS, WITH_PANEL, Line, alarms, planted

HISTORIES = 310
"""Ten for each place that the step can have."""
DECLINES, LEVEL_BRANCHES = 100, 60
SETTINGS = {
    "no opponents": (TERMS, {}),
    "a lopsided panel, and half of the commits inert": (WITH_PANEL, {"rivals": -500, "alike": 0.5}),
}
POLICY = f"extends: quick\nmaps: [{', '.join(MAPS)}]\n"


def steps():
    for name, (terms, options) in SETTINGS.items():
        right, games = 0, []
        for seed in range(HISTORIES):
            line, commit = planted(seed, **options)
            step = line.history(terms).largest_step
            right += bool(step and step.commit == commit)
            games.append(len(line.played))
        flat = (Line(seed, [0] * 32, **options).history(terms) for seed in range(HISTORIES))
        false = sum(bool(it.largest_step) for it in flat)
        print(
            f"With {name}: a step of -150 Elo is named in {right} of {HISTORIES} histories, in "
            f"{statistics.mean(games):.0f} games and at most {max(games)}. Flat ones: {false} named"
        )
        yield right >= 0.9 * HISTORIES and false <= 0.05 * HISTORIES and max(games) <= 1500


def declines():
    for name, before in ("from the start", [0]), ("after a gain of 150", [-150, -75, 0]):
        elos = [*before, -30, -60, -90, -120, -150]
        caught = sum(
            any(alarms(Line(seed, elos), idle_after=len(elos))) for seed in range(DECLINES)
        )
        print(f"Five merges of -30 Elo {name}: caught in {caught} of {DECLINES}")
        yield caught >= 0.95 * DECLINES


def level():
    false = sum(any(alarms(Line(seed, [0] * 51))) for seed in range(LEVEL_BRANCHES))
    print(f"Fifty level merges: a false alarm in {false} of {LEVEL_BRANCHES}")
    yield false <= 0.05 * LEVEL_BRANCHES


def real():
    """Each commit changes every game. One also takes away most of the fear of dead ends."""
    game, planted_at = load_game(Settings().cache), 7

    def files(number):
        values = {"PEARL": 24 + number, "DEAD_END": -500 if number < planted_at else 2}
        bot = game.set_switches(example("grazer"), values)
        return {f"bot/{path}": contents for path, contents in bot.items()}

    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"), files(0) | {".gatekeeper/policy.yaml": POLICY})
        commits = [repo.commit(files(number)) for number in range(1, 12)]
        gatekeeper = Gatekeeper(Path(folder, "home"))
        found = gatekeeper.json(repo.path, "history", "HEAD~11..HEAD", "--jobs", 1)
    right = (found["largest_step"] or {}).get("commit") == commits[planted_at - 1]
    print(f"Twelve grazers, in {found['games']['played']} games: {found['summary']} Right: {right}")
    yield right


if __name__ == "__main__":
    parts = {it.__name__: it for it in (steps, declines, level, real)}
    met = [target for name in sys.argv[1:] or parts for target in parts[name]()]
    sys.exit(0 if all(met) else "A target is missed.")
