"""How fast each page answers with 100,000 stored games: python -m benchmarks.pages

One real check, league, trial and ablation are played. The store is then filled with copies of the
check and its games, since a page's time depends on how many there are, and not on who won.
"""

import random
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import httpx
import sqlalchemy as sa

from gatekeeper.demo import examples
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.runs import history, listing
from gatekeeper.service.coordinator import coordinate
from gatekeeper.store.store import Store
from gatekeeper.store.tables import records
from gatekeeper.values import digest
from gatekeeper.web.app import create_app
from gatekeeper.web.server import listen, serving
from tests.repositories import Gatekeeper, Repo

GAMES, RUNS, TWINS, BATTLES = 100_000, 300, 1_000, 2_000
TOKEN = "the token of the benchmark"
POLICY = f"extends: standard\nbot: bot\nmaps: [{', '.join(examples.MAPS)}]\nunseen: {{maps: 2}}\n"
PAGES = (
    *("/", "/runs/1", "/runs/1/games", "/runs/1/games?outcome=lost&page=2", "/runs/1/games/40"),
    *("/runs/1/games.csv", "/api/v1/runs/1", "/releases", "/league", "/studies", "/studies/1"),
    "/policy",
)
PARTS = "/runs/1/profile", "/runs/1/games/41/parting", "/releases/2", "/policy/curve?run=1"


def play(gatekeeper, folder):
    def within(bot, files):
        return {f"{bot}/{name}": contents for name, contents in files.items()}

    files = within("bot", examples.example("forager")) | within("old", examples.example("grazer"))
    repo = Repo(folder, files | {".gatekeeper/policy.yaml": POLICY})
    repo.write(within("bot", examples.GAIN.files))
    dice = random.Random(1)
    wins = (dice.randint(0, 3) for _ in range(BATTLES))
    rows = [f"{n},r{1 + 2 * n // BATTLES},1500,{won},{3 - won}" for n, won in enumerate(wins)]
    repo.write({"b.csv": "\n".join(["battle,release,opponent_rating,wins,losses", *rows])})
    for command in (
        f"check --switch {examples.GAIN.switch} --kpi {examples.GAIN.target}",
        *("trial record old", "trial record bot", "trial import b.csv", "league run --releases"),
        f"ablate {examples.GAIN.switch} --twins 16",
    ):
        done = gatekeeper.run(folder, *command.split())
        assert done.returncode in (0, 1, 3), done.stdout + done.stderr


def fill(store):
    with store.db.begin() as connection:
        played = records.select().where(records.c.job.contains('"play"'))
        real = connection.execute(played).mappings().all()
        for start in range(len(real), GAMES, len(real)):
            copies = [{**row, "key": digest(start, row["key"])} for row in real[: GAMES - start]]
            connection.execute(records.insert(), copies)
        stored = connection.scalar(sa.select(sa.func.count()).select_from(played.subquery()))
    run = history.get(store, 1)
    listed = listing.load(store.blobs, run.report.listing)
    many = enumerate(islice(cycle(listed.games), TWINS), 1)
    games = tuple(game.model_copy(update={"number": number}) for number, game in many)
    blob = store.blobs.put(listed.model_copy(update={"games": games}).model_dump_json().encode())
    for number in [1, *(history.start(store, run.plan).id for _ in range(RUNS - 1))]:
        history.finish(store, run.report.model_copy(update={"run": number, "listing": blob}))
    print(f"{stored:,} games in {RUNS} runs of {TWINS:,} twins, and {BATTLES:,} ladder battles")
    return run.plan.request.repository


def milliseconds(client, path, repository):
    address = httpx.URL(path).copy_add_param("repository", repository)
    wall, cpu = time.perf_counter(), time.process_time()
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def measure(scratch, repository):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        stand_in(scratch / "github") as github,
        coordinate(github.service_settings(scratch / "home", access_token=TOKEN), 1) as service,
        serving(create_app(service), listen()) as url,
        httpx.Client(base_url=url, headers=headers, timeout=600) as client,
    ):
        for title, paths in ("Pages", PAGES), ("Parts that load after their page", PARTS):
            print(f"{title:36}   first    (CPU)   worst of 10 more, in ms")
            for path in paths:
                first, *later = (milliseconds(client, path, repository) for _ in range(11))
                print(f"  {path:34} {first[0]:7.0f} {first[1]:8.0f} {max(later)[0]:7.0f}")


def main(scratch):
    play(Gatekeeper(scratch / "home"), scratch / "repo")
    measure(scratch, fill(Store.open(scratch / "home")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
