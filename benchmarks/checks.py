"""Wall times of a repeated check, and of games on two jobs: python -m benchmarks.checks"""

import tempfile
import time
from pathlib import Path

from gatekeeper.demo.examples import example
from tests.repositories import Gatekeeper, Repo

SEEDS = range(160)


def timed(gatekeeper, folder, *arguments):
    started = time.perf_counter()
    done = gatekeeper.run(folder, *arguments)
    assert done.returncode in (0, 1, 3), done.stderr + done.stdout
    return time.perf_counter() - started


def files(folder, name):
    return {f"{folder}/{path}": contents for path, contents in example(name).items()}


def main(scratch):
    gatekeeper = Gatekeeper(scratch / "home")
    repo = Repo(scratch / "repo", files("bot", "forager"))

    play = "play", "default_small", "bot", "bot", "--seed"
    timed(gatekeeper, repo.path, *play, 0)
    one, two = (timed(gatekeeper, repo.path, *play, *SEEDS, "--jobs", jobs) for jobs in (1, 2))
    print(f"{len(SEEDS)} games: {one:.1f} s on one job, {two:.1f} s on two, {one / two:.2f}x")

    repo.write(dict.fromkeys(files("bot", "forager")) | files("bot", "grazer"))
    check = "check", "--kpi", "score", "--policy"
    for policy in "quick", "standard":
        first = timed(gatekeeper, repo.path, *check, policy)
        games = gatekeeper.json(repo.path, *check, policy)["games"]
        again = min(timed(gatekeeper, repo.path, *check, policy) for _ in range(3))
        stored = f"{games['reused']} games stored"
        print(f"check, {policy}: {first:.1f} s, then {again:.2f} s with {stored}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
