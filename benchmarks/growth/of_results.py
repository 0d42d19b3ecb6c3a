"""What piles up: runs, games, replays, studies, releases and battles.

A check under `standard`, two releases, a league and a review are really played. The rest is copies,
since time depends on how many there are, and not on who won.
"""

import random
from functools import cache
from itertools import chain, cycle, islice
from urllib.parse import urlencode

import sqlalchemy as sa

from benchmarks.growth.cases import FLAT, LINEAR, Command, Request, Serve
from benchmarks.growth.places import Place
from benchmarks.workloads import BOTS, bot, parade
from gatekeeper.check import history, listing
from gatekeeper.demo import examples
from gatekeeper.releases import release
from gatekeeper.report.studies import parts
from gatekeeper.store import tables
from gatekeeper.studies import results
from gatekeeper.values import digest

PAGE_SECONDS = 0.3
GAMES_A_RUN = 40
POLICY = f"extends: standard\nbot: bot\nmaps: [{', '.join(examples.MAPS)}]\nunseen: {{maps: 2}}\n"
CHECK = f"check --switch {examples.GAIN.switch} --kpi {examples.GAIN.target}"


def _within(folder, files):
    return {f"{folder}/{name}": contents for name, contents in files.items()}


@cache
def _played(scratch):
    bots = _within("bot", examples.example("forager")) | _within("old", examples.example("grazer"))
    with Place(scratch / "played") as place:
        place.begin(bots | {".gatekeeper/policy.yaml": POLICY}, _within("bot", examples.GAIN.files))
        place.run(CHECK, "trial record old", "trial record bot", "league run --releases")
        place.run("review --run 1", f"trial import {_battles(place, 200, releases=2)}")
    return place


def _copy_played(place):
    place.copy(_played(place.folder.parents[1]))
    return history.get(place.store, 1)


def _battles(place, count, releases):
    dice, path = random.Random(1), place.folder / "battles.csv"
    wins = (dice.randint(0, 3) for _ in range(count))
    rows = (
        f"{count + n},r{1 + releases * n // count},1500,{won},{3 - won}"
        for n, won in enumerate(wins)
    )
    path.write_text("\n".join(["battle,release,opponent_rating,wins,losses", *rows]))
    return path


def _multiply(store, table, total, *conditions, renamed=()):
    """Copies the chosen rows until there are so many. `renamed` columns get new hashes."""
    columns = [column for column in table.c if column.name != "id"]
    with store.db.begin() as connection:
        real = connection.execute(sa.select(*columns).where(*conditions)).mappings().all()
        for start in range(len(real), total, len(real)):
            copies = [
                {**row, **{name: digest(start, row[name]) for name in renamed}}
                for row in real[: total - start]
            ]
            connection.execute(table.insert(), copies)


def _relist(store, run, games):
    numbered = tuple(game.model_copy(update={"number": n}) for n, game in enumerate(games, 1))
    listed = listing.load(store.blobs, run.report.listing).model_copy(update={"games": numbered})
    blob = store.blobs.put(listed.model_dump_json().encode())
    history.finish(store, run.report.model_copy(update={"listing": blob}))


def _both(*paths, **how):
    """Each as a page and from the API."""
    for path in paths:
        yield Request(f"GET {path}", **how)
        yield Request(f"GET /api/v1{'/runs' if path == '/' else path}", **how)


def _trial(run, number, part=""):
    return f"/releases/{number}{part}?{urlencode({'repository': run.plan.request.repository})}"


def _of_one_game(game):
    number, replay = game.number, game.candidate.replay
    return f"/runs/1/games/{number}", f"/runs/1/games/{number}/parting", f"/runs/1/replays/{replay}"


def _watching(game, **how):
    """All that the two players ask for."""
    page, replay = f"/runs/1/games/{game.number}", f"/replays/{game.candidate.replay}"
    reels = f"{page}/candidate", replay
    files = (f"{reel}/{name}" for reel in reels for name in ("film", "moment?unit=0", "replay"))
    yield from _both(replay, *files, **how)
    viewers = (f"{reel}/viewer{file}" for reel in reels for file in ("", "/webview.js"))
    for path in f"{page}/closeup", f"/api/v1{page}/playback", *viewers:
        yield Request(f"GET {path}", **how)


def stored_games(place, size):
    """With a run and an attempt for every 40, and a study for every 400."""
    run, store, runs = _copy_played(place), place.store, size // GAMES_A_RUN
    plays = tables.records.c.job.contains('"play"')
    _multiply(store, tables.records, size, plays, renamed=["key"])
    _multiply(store, tables.runs, runs)
    hashes = "name", "lineage", "candidate", "candidate_code", "head_code"
    _multiply(store, tables.attempts, runs, renamed=hashes)
    _multiply(store, tables.studies, size // 200, renamed=["key"])
    game = next(it for it in listing.load(store.blobs, run.report.listing).games if it.differs)
    example = next(it for part in parts(results.get(store, 1)) for it in part.examples)

    quick = {"power": FLAT, "most_seconds": PAGE_SECONDS}
    yield from _both(
        *("/", "/runs/1", "/runs/1/profile", "/runs/1/games", "/runs/1/games.csv"),
        *_of_one_game(game),
        *("/policy", "/policy/curve?run=1", "/releases", "/league"),
        *(_trial(run, 2, part) for part in ("", "/trial")),
        *("/studies", "/studies/1", f"/studies/1/replays/{example.replay}"),
        **quick,
    )
    yield from _watching(game, **quick)
    for path in "/health", "/api/v1/openapi.json", "/runs", "/sign-in", "/sign-out":
        yield Request(f"GET {path}", **quick)
    yield Request("GET /metrics", LINEAR, "which counts them", PAGE_SECONDS)
    yield Serve("serve", FLAT, "started and stopped")
    yield Command(CHECK, FLAT, "all games stored", most_seconds=2)
    unfinished = history.start(store, run.plan).id
    for line in "runs list", "runs show 1", f"runs cancel {unfinished}", "policy what-if":
        yield Command(line, FLAT)
    for line in "policy explain", "review --run 1", "league score", "trial status":
        yield Command(line, FLAT)
    for line in "runs games 1", "studies list", "studies show 1":
        yield Command(line, FLAT)
    yield Command(example.show.removeprefix("gatekeeper "), FLAT)
    yield Command("trial record old", remark="which searches the last 500 runs")
    yield Command("gc")


def twins_on_the_pages(place, size):
    run = _copy_played(place)
    games = listing.load(place.store.blobs, run.report.listing).games
    census = cycle(game for game in games if game.stage == "census")
    _relist(place.store, run, islice(chain(games, census), size))
    yield from _both("/runs/1", "/runs/1/games?outcome=lost&page=2", "/runs/1/games.csv")
    yield Command("runs games 1 --json")
    # A reader comes to these from the run's page.
    after = (Request("GET /runs/1"),)
    one = next(game for game in games if game.differs)
    for path in "/runs/1/profile", *_of_one_game(one):
        yield Request(f"GET {path}", FLAT, after=after)


def turns_in_a_game(place, size):
    """Of dragons that only go straight on, for all 500 rounds."""
    run, store = _copy_played(place), place.store
    lines = parade(24).text.splitlines()
    dragons = [line for line in lines if line.startswith("DRAGON ")][: size // 500]
    board = [line for line in lines if not line.startswith("DRAGON")]
    text = "\n".join([*board, f"DRAGON_COUNT {len(dragons)}", *dragons, ""])
    source = (BOTS / "minimal.c").read_bytes()
    place.begin(_within("bot", bot("c", {"main.c": source})) | {"parade.map": text})
    play = "play parade.map bot bot --jobs 1 --replays ../replays --seed 1"
    place.run(play)
    yield Command(play)
    yield Command("kpis ../replays")
    yield Command("review ../replays --bot bot --jobs 1")

    [replay] = (place.folder / "replays").iterdir()
    game = next(it for it in listing.load(store.blobs, run.report.listing).games if it.differs)
    arm = game.candidate.model_copy(update={"replay": store.blobs.put(replay.read_bytes())})
    game = game.model_copy(update={"number": 1, "candidate": arm, "baseline": arm})
    _relist(store, run, [game])
    for path in "/runs/1/profile", *_of_one_game(game):
        yield Request(f"GET {path}", remark="of one twin")
    yield Request("GET /runs/1/games/1/candidate/film")
    yield Command("show 1/1")


def releases(place, size):
    """With 50 battles each."""
    run = _copy_played(place)
    last = release.releases_of(place.store, run.plan.request.repository)[-1]
    for number in range(3, size + 1):
        other = last.bot.model_copy(update={"code": digest(number)})
        release.add(place.store, last.model_copy(update={"number": number, "bot": other}))
    place.run(f"trial import {_battles(place, 50 * size, size)}")
    yield Command("trial status")
    yield from _both("/releases", _trial(run, size), "/league")


def ladder_battles(place, size):
    run = _copy_played(place)
    yield Command(f"trial import {_battles(place, size, releases=2)}")
    yield Command("trial status")
    yield from _both(_trial(run, 2), "/league")


def league_battles(place, size):
    dice = random.Random(1)
    pairs = (dice.sample(range(100), 2) for _ in range(size))
    rows = (
        f"bot {a},bot {b},{dice.randint(1, 99 + a)},{dice.randint(1, 99 + b)}" for a, b in pairs
    )
    (place.folder / "battles.csv").write_text("\n".join(["a,b,a_points,b_points", *rows]))
    yield Command("league score battles.csv")


INPUTS = {
    stored_games: 10_000,
    twins_on_the_pages: 1_000,
    turns_in_a_game: 6_000,
    releases: 20,
    ladder_battles: 2_000,
    league_battles: 20_000,
}
