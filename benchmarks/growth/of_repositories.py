"""What grows in a team's repository and its policy. Most of it is judged on a game of dice."""

import json
import subprocess
from itertools import cycle

from benchmarks.growth.cases import FLAT, LINEAR, SQUARE, Command, Request
from tests.games.command import dice
from tests.releases.standin import Ladder
from tests.repositories import GAIN, baseline_files, params, small_map, walker

CHECK = "check --jobs 1"
AGAIN = "all games stored"


def _from_init_to_release(place, power):
    place.run(CHECK)
    yield Command(CHECK, power, AGAIN, most_seconds=2)
    yield Command("policy validate", power)
    base, head = place.repo.git("rev-parse", "main"), place.repo.branch("change", {})
    event = place.folder / "event.json"
    event.write_text(json.dumps({"merge_group": {"base_sha": base, "head_sha": head}}))
    place.variables |= {
        "GITHUB_EVENT_NAME": "merge_group",
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_STEP_SUMMARY": str(place.folder / "summary.md"),
        "GATEKEEPER_SEED_SECRET": "the usual seeds",
    }
    yield Command("action", power)
    yield Command("trial record", power)
    place.repo.write(dict.fromkeys([dice.POLICY_PATH, *dice.BOOST]) | walker("dragon"))
    yield Command("init", power)
    yield Command("register hungry --switch HUNGRY --kpi score", power)


def files_in_the_repository(place, size):
    notes = {f"notes/{n // 50}/{n}.txt": f"note {n}\n" for n in range(size)}
    place.begin(dice.files() | notes, dice.BOOST)
    yield from _from_init_to_release(place, LINEAR)


def commits(place, size):
    place.begin(dice.files())
    head = "commit refs/heads/main\ncommitter A <a@example.invalid> {0} +0000\ndata 0\n"
    stream = "".join(
        head.format(1_700_000_000 + n)
        + "from refs/heads/main^0\n" * (n == 0)
        + f"M 644 inline notes.txt\ndata 8\n{n:8}\n"
        for n in range(size)
    )
    import_ = ["git", "fast-import", "--quiet"]
    subprocess.run(import_, input=stream.encode(), cwd=place.repo.path, check=True)
    place.repo.git("reset", "--quiet", "--hard")
    place.repo.write(dice.BOOST)
    yield from _from_init_to_release(place, FLAT)


def files_in_the_bot(place, size):
    def header(n):
        lines = (f"static int step_{n}_{i}(int x) {{ return x * {i}; }} // step" for i in range(30))
        return "\n".join(["#pragma once", *lines, ""])

    headers = {f"bot/part_{n}.h": header(n) for n in range(size)}
    includes = "".join(f'#include "part_{n}.h"\n' for n in range(size))
    files = baseline_files() | headers
    files["bot/main.c"] = includes + files["bot/main.c"]
    place.begin(files, GAIN)
    yield Command(CHECK, remark="with its builds")
    yield Command(CHECK, remark=AGAIN, most_seconds=2)
    place.set(**place.enter_context(Ladder()).settings)
    place.run("trial record bot", "trial upload --force")
    place.repo.write({"bot/params.h": params(CAUTION=199)})
    yield Command("trial record bot")
    yield Command("trial upload --force")
    yield Command("trial rollback")


def _under_the_policy():
    yield Command("policy validate")
    yield Command("policy explain")
    yield Command(CHECK)
    yield Command(CHECK, remark=AGAIN)
    yield Request("GET /runs/1")
    yield Request("GET /policy")
    yield Request("GET /policy/curve?run=1")


def _dice_under(policy_edits):
    policy = dice.POLICY
    for old, new in policy_edits.items():
        assert old in policy, old
        policy = policy.replace(old, new)
    return dice.files(policy=policy)


def maps(place, size):
    """A lap has a block on each, so the twins grow with them."""
    wide = {f"maps/wide/{n}.txt": f"{100 + n}\n" for n in range(size - 2)}
    place.begin(dice.files() | wide, dice.BOOST)
    yield from _under_the_policy()
    place.repo = None
    yield Command(f"maps generate --count {size // 10} --out made")
    yield Command("maps list made")


def tiles_of_a_map(place, size):
    place.begin(baseline_files() | {"maps/large.map": small_map(round(size**0.5))})
    yield Command("maps list maps/large.map")
    yield Command("policy validate")


def opponents(place, size):
    rivals = {f"rivals/{n}/skill.txt": f"{30 + n}\n" for n in range(size)}
    panel = ", ".join(name.removesuffix("/skill.txt") for name in rivals)
    edits = {"panel: rival": f"panel: [{panel}]", "twins: 80": "twins: 240"}
    place.begin(_dice_under(edits) | rivals, dice.BOOST)
    yield from _under_the_policy()


def rules(place, size):
    margins = (f"no_worse: {{metric: score, by: {100 + n} elo}}" for n in range(size // 2))
    guards = (f"no_harm: {{metric: score, per: {per}}}" for per in cycle(["class", "set"]))
    more = "".join(f"    - {a}\n    - {b}\n" for a, b in zip(margins, guards, strict=False))
    files = _dice_under({"  rules:\n": f"  rules:\n{more}"})
    place.begin(files, dice.BOOST)
    yield from _under_the_policy()
    place.repo.write({dice.POLICY_PATH: files[dice.POLICY_PATH].replace("100 elo", "90 elo")})
    yield Command(CHECK, remark="of a change that edits the policy", most_seconds=2)


def twins_in_a_run(place, size):
    files = baseline_files()
    files[dice.POLICY_PATH] = files[dice.POLICY_PATH].replace("twins: 80", f"twins: {size}")
    place.begin(files, GAIN)
    yield Command(CHECK)
    yield Command(CHECK, remark=AGAIN, most_seconds=2)
    yield Command(f"{CHECK} --html ../run.html", remark=f"{AGAIN}, with --html")
    yield Command("policy what-if")
    yield Command("policy explain")
    yield Command("review --run 1 --jobs 1")
    yield Command("runs show 1", FLAT)


def games_of_an_sprt(place, size):
    """Its exact behaviour takes a table of wins and losses after each pair."""
    sprt = f"sprt: {{elo: [0, 10], games: {size}, batch: 20}}\ncensus:"
    place.begin(_dice_under({"census:": sprt}))
    yield Command("policy explain", SQUARE)


def seeds_to_play(place, size):
    place.begin(baseline_files())
    play = "play maps/ten.map bot sparring --jobs 1 --replays ../replays --seed"
    place.run(f"{play} 0")
    yield Command(f"{play} {' '.join(map(str, range(size)))}")
    yield Command("kpis ../replays", remark="of their replays")
    yield Command("review ../replays --bot bot --jobs 1", remark="of their replays")


def _study_pages():
    for path in "/studies/1", "/api/v1/studies/1":
        yield Request(f"GET {path}")


def _dice_with(switches):
    """Each setting of the switches builds another artifact, and so needs games of its own."""
    build = dice.BUILD + 'cp "$2" "$3/switches.json"\n'
    return dice.files() | {"game/build.sh": build, "bot/switches.json": json.dumps(switches)}


def switches(place, size):
    names = [f"MODULE_{n}" for n in range(size)]
    place.begin(_dice_with(dict.fromkeys(names, True)))
    yield Command(f"ablate {' '.join(names)} --twins 8 --jobs 1")
    yield from _study_pages()


def values_to_sweep(place, size):
    place.begin(dice.files())
    values = ",".join(map(str, range(1, size + 1)))
    yield Command(f"sweep EXTRA={values} --kpi pips --twins 8 --finalists 1 --jobs 1")
    yield from _study_pages()


def knobs(place, size):
    names = ["EXTRA", *(f"KNOB_{n}" for n in range(1, size))]
    place.begin(_dice_with(dict.fromkeys(names, 20)))
    ranges = " ".join(f"{name}=0..40" for name in names)
    yield Command(f"tune {ranges} --kpi pips --games {264 + 40 * size} --jobs 1")
    yield from _study_pages()


def league_bots(place, size):
    bots = {f"bots/{n}/skill.txt": f"{20 + n}\n" for n in range(size)}
    place.begin(_dice_under({", wide: maps/wide/*": ""}) | bots)
    folders = " ".join(name.removesuffix("/skill.txt") for name in bots)
    yield Command(f"league run {folders} --laps 1 --jobs 1", SQUARE)
    yield Command("league run --laps 1 --jobs 1", SQUARE, AGAIN)
    yield Command("league score", SQUARE)
    yield Request("GET /league", SQUARE)
    yield Request("GET /api/v1/league", SQUARE)


INPUTS = {
    files_in_the_repository: 2_500,
    commits: 1_000,
    files_in_the_bot: 30,
    maps: 40,
    tiles_of_a_map: 4_000,
    opponents: 3,
    rules: 4,
    twins_in_a_run: 80,
    games_of_an_sprt: 200,
    seeds_to_play: 30,
    switches: 3,
    values_to_sweep: 4,
    knobs: 3,
    league_bots: 3,
}
