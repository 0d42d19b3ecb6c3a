"""Whether the studies find what is there, and nothing else: python -m benchmarks.studies"""

import statistics
import tempfile
import time
from pathlib import Path

from gatekeeper.demo.examples import MAPS, example
from gatekeeper.games.registry import load_game
from gatekeeper.settings import Settings
from gatekeeper.studies.tune.optimisers import OPTIMISERS
from tests.repositories import Gatekeeper, Repo
from tests.studies.made_up import Bench, Bowl, equal_sweep

SWEEPS = 1000
BOWLS = (1, 1000), (4, 2000), (30, 8000)
SEARCHES = 10

MISTUNED = {"PEARL": -6, "DEAD_END": 2}
"""As shipped, they are 30 and -500."""
KNOBS = "PEARL=-20..40", "DEAD_END=-100..20"
POLICY = f"extends: quick\nmaps: [{', '.join(MAPS)}]\n"


def sweeps():
    winners = sum(bool(equal_sweep(seed).winner) for seed in range(SWEEPS))
    print(f"Eight equal variants: {winners} of {SWEEPS} sweeps name a winner")
    settings = [{"X": value} for value in range(8)]
    found = [
        Bench(seed, edge=lambda values: 0.2 * (values["X"] == 5)).sweep(settings).winner
        for seed in range(100)
    ]
    print(f"One of eight gains 0.2 in score: it wins {found.count({'X': 5})} of 100 sweeps")


def bowls():
    for size, games in BOWLS:
        bowl = Bowl(size)
        for optimiser in OPTIMISERS:
            ends = [bowl.tuned(optimiser, games, seed).tuned.values for seed in range(SEARCHES)]
            left = [bowl.regret(end) for end in ends]
            print(
                f"{size} knobs, {games} games, {optimiser}: {statistics.median(left):.1%} "
                f"of the loss is left in the median search, and {max(left):.1%} in the worst"
            )


def grazer_in(folder, switches):
    bot = load_game(Settings().cache).set_switches(example("grazer"), switches)
    files = {f"bot/{path}": contents for path, contents in bot.items()}
    return Repo(folder, files | {".gatekeeper/policy.yaml": POLICY})


def planted_weakness(gatekeeper, scratch):
    repo = grazer_in(scratch / "planted", {})
    for name, bot in ("never-splitting", "bot,MAX_DRAGONS=1"), ("shipped", "bot"):
        games = "Colosseum", bot, "bot", "--replays", name, "--seed", *range(100)
        gatekeeper.run(repo.path, "play", *games)
        review = gatekeeper.json(repo.path, "review", name, "--bot", "A")["result"]
        print(f"The {name} grazer: {review['summary']}")


def real_tuning(gatekeeper, scratch):
    repo = grazer_in(scratch / "mistuned", MISTUNED)
    patch, started = scratch / "tuned.patch", time.perf_counter()
    study = gatekeeper.json(repo.path, "tune", *KNOBS, "--games", 800, "--patch", patch)
    result = study["result"]
    print(
        f"The mistuned grazer: {result['tuned']['name']} after {result['points']} points, "
        f"{study['games']['played']} games and {time.perf_counter() - started:.0f} s\n"
        f"  {result['summary']}"
    )
    repo.git("apply", str(patch))
    report = gatekeeper.json(repo.path, "check")
    print(f"  check: {report['verdict']}; {report['reason']}")
    assert report["verdict"] == "pass"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        command = Gatekeeper(Path(folder, "home"))
        planted_weakness(command, Path(folder))
        real_tuning(command, Path(folder))
    bowls()
    sweeps()
