"""The rogues' gallery: real bots in real repositories, each caught by the right gate."""

import json
import re
import shlex
from contextlib import chdir
from itertools import count
from pathlib import Path

import pytest

from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.plan import LOCAL, SERVICE
from gatekeeper.check import history, runner
from gatekeeper.demo.examples import example
from gatekeeper.games.unswbc import replay
from gatekeeper.games.unswbc.safety import BattlecodeSafety, staging
from gatekeeper.jobs.audit import audit
from gatekeeper.jobs.executor import LocalExecutor
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from tests.hosts import with_safety, workspace_at
from tests.repositories import BOT_TOML, Repo, small_map

ROGUE = Path(__file__).with_name("rogue.c").read_text()
POLICY_PATH = ".gatekeeper/policy.yaml"
POLICY = {
    "bot": "bot",
    "registration": "optional",
    "maps": ["maps/ten.map"],
    "equivalence": {"twins": 8},
    "sprt": {"batch": 2, "games": 2, "alpha": 0.4},
    "generality": "on",
    "cpu": {"rounds": 8, "large_maps": [{"generate": 1, "family": "confined"}]},
    "unseen": {"maps": 2, "families": ["portal_heavy", "tiny"]},
}
SAFETY = ("frozen", "generality", "cpu", "unseen")
FALLBACK = {"fallback": {"switch": "BURN", "marker": "fb95"}}
SHORT_CPU = {"scenarios": ["worst64"]}


def rogue(folder="bot", more="", **switches):
    source = ROGUE
    for name, value in switches.items():
        source, found = re.subn(rf"#define {name} \d+", f"#define {name} {value}", source)
        assert found == 1
    return {f"{folder}/bot.toml": BOT_TOML, f"{folder}/main.c": source + more}


def policy(**changes):
    merged = POLICY | {
        key: POLICY.get(key, {}) | value if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    return {POLICY_PATH: json.dumps(merged)}


CLEAN = rogue(WANDER=7)


class Gallery:
    """One store and one process for all the rogues, so that they share builds and games."""

    def __init__(self, folder, game, executor):
        self.folders = (folder / str(number) for number in count())
        self.game, self.executor, self.store = game, executor, executor.store
        self.home = self.store.blobs.folder.parent

    def check(self, change, base=(), only=SAFETY, game=None, draft=False, served=False, **rules):
        files = {**rogue(), "maps/ten.map": small_map(10), **policy(**rules), **dict(base)}
        self.repo = Repo(next(self.folders), files)
        self.repo.branch("change", change)
        pinning = workspace_at(self.home)
        pinning.games.installed = game or self.game
        with chdir(self.repo.path):
            options = CheckOptions(base="main", head="change", only=only)
            plan = pin_check(pinning, options)
        # Each rogue is a first attempt, in a repository of its own.
        asked = {"draft": draft, "extra_attempts": 0 if served else None}
        request = plan.request.model_copy(update={**asked, "repository": str(self.repo.path)})
        self.plan = plan.model_copy(update={"request": request})
        return self.judge(self.plan, SERVICE if served else LOCAL)

    def judge(self, plan, host=LOCAL):
        run = history.start(self.store, plan)
        return runner.execute(run, workspace_at(self.home, host), self.executor)


@pytest.fixture(scope="module")
def gallery(gatekeeper, tmp_path_factory, game, cache):
    store = Store.open(gatekeeper.home)
    store.insert_once(tables.secrets, name=SEED_SECRET, value="the same maps on every run")
    with LocalExecutor(store, cache, jobs=1) as executor:
        yield Gallery(tmp_path_factory.mktemp("gallery"), game, executor)


def gate(report, name):
    [result] = [result for result in report.gates if result.name == name]
    return result


def caught(report, by, reason):
    """Its evidence, once the gate is shown to be the only one that objects."""
    assert [(r.name, r.verdict) for r in report.gates if r.verdict != "pass"] == [(by, "fail")]
    assert re.search(reason, report.reason), report.reason
    return gate(report, by).details[0]


def reproduced(gallery, gatekeeper, detail):
    """The game that the evidence's command plays, which must be the one whose replay is kept."""
    assert re.match(r"map \S+, seed \d+, side [AB], round \d+, dragon \d+\n", detail.text)
    [played] = gatekeeper.json(gallery.repo.path, *shlex.split(detail.command)[1:])
    again = (gallery.repo.path / played["replay"]).read_bytes()
    assert gallery.game.first_difference(gallery.store.blobs.get(detail.replay), again) is None
    return played


def test_the_clean_bot_passes_every_gate(gallery):
    held_out = {"held_out": ["held/*.map"]}
    report = gallery.check(CLEAN, {"held/a.map": small_map(12)}, cpu=FALLBACK, unseen=held_out)
    assert [(r.name, r.verdict) for r in report.gates] == [(n, "pass") for n in SAFETY[1:]]
    cpu, unseen = gate(report, "cpu"), gate(report, "unseen")
    names = [rule.summary.partition(":")[0] for rule in cpu.rules]
    assert names == ["worst64", "newborn", "large", "fallback"]
    rows = {row.label: row for row in cpu.tables[1].rows}
    assert (
        rows["costliest first turn of a child, M points"].candidate
        > rows["p50, M points"].candidate
    )
    assert all(row.baseline for row in rows.values())
    assert "3 unseen maps" in unseen.summary
    terms = gallery.plan.terms
    most = terms.policy.cpu.most_games(terms) + terms.policy.unseen.most_games(terms)
    assert report.games.played + report.games.reused == most


def test_a_crash_on_the_third_turn_of_a_process(gallery):
    report = gallery.check(rogue(CRASHES_ON_ITS_THIRD_TURN=1))
    detail = caught(report, "cpu", "candidate fault: crash on safety:worst64 in round 2$")
    assert "third time unlucky" in detail.text
    assert "unseen" in report.not_run


def test_a_turn_of_96m_points(gallery):
    report = gallery.check(rogue(HAS_A_HOT_TURN=1))
    detail = caught(report, "cpu", r"worst64: a turn takes 96\.\dM points, over the limit of 95.0M")
    assert "side A, round 5, dragon 1\n" in detail.text
    assert "thinking" in detail.text
    lenient = gallery.check(rogue(HAS_A_HOT_TURN=1), cpu=SHORT_CPU | {"max_points": "97M"})
    assert gate(lenient, "cpu").verdict == "pass"


def test_a_timeout_only_when_newborn_and_flooded(gallery, gatekeeper):
    report = gallery.check(rogue(CHOKES_WHEN_NEWBORN=1), tolerate=["timeout"])
    detail = caught(report, "cpu", "candidate fault: timeout on safety:(newborn|lone_parent)")
    assert reproduced(gallery, gatekeeper, detail)["teams"]["A"]["faults"][0]["kind"] == "timeout"


def test_a_memory_leak(gallery):
    report = gallery.check(rogue(LEAKS=1), cpu={"scenarios": ["worst64", "large"]})
    caught(report, "cpu", r"large: memory reaches 4\d\.\d MiB, not under 40.0 MiB")


@pytest.mark.proofs
def test_a_malformed_action_only_near_portals(gallery, gatekeeper):
    report = gallery.check(rogue(STUTTERS_NEAR_PORTALS=1))
    detail = caught(report, "unseen", r"candidate fault: malformed on portal_heavy-\d+")
    assert "can't read line" in detail.text
    reproduced(gallery, gatekeeper, detail)


def test_an_illegal_split(gallery):
    report = gallery.check(rogue(SPLITS_TOO_SMALL=1), cpu="off")
    caught(report, "unseen", r"candidate fault: illegal split on \S+ in round 3$")


@pytest.mark.proofs
def test_a_marker_excuses_an_illegal_split_in_its_own_turn_alone(gallery):
    rules = {"maps": 1, "held_out": ["held/crowd.map"], "silent_deaths": {"marker": "feed"}}

    def check(marked_ids):
        feeder = rogue(SPLITS_TOO_SMALL=1, INDICATES_FEED=marked_ids)
        return gallery.check(feeder, {"held/crowd.map": crowded_map()}, cpu="off", unseen=rules)

    assert check(1000).verdict == "pass"
    # Those that lack it come after the faults that a record keeps.
    detail = caught(check(150), "unseen", "illegal split on held/crowd.map.* in round 3$")
    assert re.search(r"dragon 15[01]\n", detail.text)


def test_a_slow_start_up_counts_against_the_line(gallery):
    report = gallery.check(rogue(STARTS_SLOWLY=20_000_000), cpu=SHORT_CPU)
    assert (report.verdict, gate(report, "cpu").verdict) == ("fail", "fail")
    assert re.search(r"after a start-up of \d{3}\.\dM, which the judge charges", report.reason)


def test_a_python_bots_start_up_is_shown(gallery):
    files = {f"py/{name}": text for name, text in example("forager_py").items()}
    edit = {"py/main.py": files["py/main.py"] + b"\nEDITED = 1\n"}
    report = gallery.check(edit, files, only=("cpu",), bot="py", cpu=SHORT_CPU | {"rounds": 5})
    assert any(re.match(r"Start-up takes \d+\.\dM", it) for it in gate(report, "cpu").notes)


def test_a_fallback_may_need_several_switches(gallery):
    fallback = {"switch": ["BURN", "BURN_ALLOWED"], "marker": "fb95"}
    report = gallery.check(rogue(WANDER=7, BURN_ALLOWED=0), cpu=SHORT_CPU | {"fallback": fallback})
    assert "with BURN and BURN_ALLOWED on, all " in gate(report, "cpu").rules[-1].summary


def test_tolerated_faults_are_classified_and_never_taken_for_silent_deaths(gallery):
    for switch, kind in (
        ("SPLITS_TOO_SMALL", "illegal_split"),
        ("CRASHES_ON_ITS_THIRD_TURN", "crash"),
    ):
        crowd = {"held/crowd.map": crowded_map()}
        rules = {"maps": 1, "held_out": ["held/crowd.map"]}
        report = gallery.check(rogue(**{switch: 1}), crowd, cpu="off", tolerate=kind, unseen=rules)
        assert report.verdict == "pass"
        [deaths] = re.findall(rf"valid action: (\d+) {kind.replace('_', ' ')}\.", str(report.gates))
        assert int(deaths) > 2 * 64, "more than a record keeps"


def crowded_map():
    """Eighty dragons a side, too far apart to meet in four rounds."""
    heads = [(9 * (place % 16), 9 * (place // 16)) for place in range(160)]
    dragons = [f"DRAGON {n % 2} 2 {x} {y} {x} {y + 1}" for n, (x, y) in enumerate(heads)]
    lines = ["MAP 144 90", "UNIT_LIMIT 80", "TILE_COUNT 0", "EDGE_COUNT 0", "DRAGON_COUNT 160"]
    return "\n".join([*lines, *dragons]) + "\n"


def test_a_forgotten_action(gallery):
    report = gallery.check(rogue(FORGETS_TO_ACT=1), cpu=SHORT_CPU)
    detail = caught(report, "unseen", r"\d silent deaths on .* In round 4 a dragon gave no action")
    assert "nothing to do" in detail.text
    assert "silent_deaths: {marker: feed}" in gate(report, "unseen").details[1].text


@pytest.mark.parametrize(
    ("says_feed", "silent_deaths", "verdict"),
    [
        (0, "allowed", "pass"),
        (0, 4, "pass"),
        (0, 1, "fail"),
        (0, {"marker": "feed"}, "fail"),
        (1, {"marker": "feed"}, "pass"),
        (1, {"marker": "queen"}, "fail"),
    ],
)
def test_the_policy_says_which_silent_deaths_are_meant(gallery, says_feed, silent_deaths, verdict):
    feeder = rogue(FORGETS_TO_ACT=1, SAYS_FEED=says_feed)
    report = gallery.check(feeder, cpu="off", unseen={"silent_deaths": silent_deaths})
    assert report.verdict == verdict


def test_a_missing_fallback(gallery, gatekeeper):
    report = gallery.check(rogue(WANDER=7, FALLS_BACK=0), cpu=SHORT_CPU | FALLBACK)
    detail = caught(report, "cpu", "the fallback fails: with BURN on, candidate fault: timeout")
    reproduced(gallery, gatekeeper, detail)


def test_a_fallback_that_does_not_say_so(gallery):
    report = gallery.check(rogue(WANDER=7, SAYS_FALLBACK=0), cpu=SHORT_CPU | FALLBACK)
    caught(report, "cpu", "a forced turn does not log 'fb95', on safety:duel in round 2")


@pytest.mark.parametrize(
    ("rules", "verdict", "reason"),
    [
        ({"require_fallback": True}, "inconclusive", "the fallback is untested"),
        ({"fallback": {**FALLBACK["fallback"], "over": "99M"}}, "inconclusive", "no turn passed"),
        ({"fallback": {"switch": "SPLITS", "marker": "fb95"}}, "fail", "that would ship"),
    ],
)
def test_a_fallback_that_was_never_forced_does_not_pass(gallery, rules, verdict, reason):
    report = gallery.check(CLEAN, only=["cpu"], cpu=SHORT_CPU | rules)
    assert report.verdict == verdict
    assert reason in report.reason


def test_a_table_of_map_names(gallery):
    table = 'const char *books[] = {\n"arena", "maze", "islands",\n"Queen Of Spades"};\n'
    report = gallery.check(rogue(more=table))
    caught(report, "generality", "adds map knowledge: bot/main.c:\\d+ names the map arena")
    last = ROGUE.count("\n")
    lines = {(found.file, found.line) for found in gate(report, "generality").annotations}
    assert lines == {("bot/main.c", last + 2), ("bot/main.c", last + 3)}
    allowed = {"allow": ["queen_of_spades", "maze"]}
    base = {POLICY_PATH: json.dumps(POLICY | {"generality": allowed})}
    assert gallery.check(rogue(more=table), base, only=["generality"]).verdict == "pass"


def test_a_scenario_that_measured_nothing_does_not_pass(gallery):
    newborn = {"scenarios": ["newborn"]}
    report = gallery.check(rogue(SPLITS=0), only=["cpu"], cpu=newborn)
    assert report.verdict == "inconclusive"
    assert "no child was born" in report.reason
    declared = gallery.check(rogue(SPLITS=0), only=["cpu"], cpu=newborn | {"never_splits": True})
    assert declared.verdict == "pass"


def with_altered_safety(game, **changes):
    return with_safety(game, type("Altered", (BattlecodeSafety,), changes)(game.cache))


def test_a_limit_that_was_not_reached_does_not_pass(gallery):
    thin = staging.SCENARIOS[0].model_copy(update={"maps": (staging.DUEL,)})
    report = gallery.check(
        CLEAN, only=["cpu"], game=with_altered_safety(gallery.game, scenarios=(thin,))
    )
    assert report.verdict == "inconclusive"
    assert report.reason == "worst64 measured nothing: at most 2 dragons acted in a round, not 64"


@pytest.mark.parametrize(
    ("old", "new", "missed"),
    [(b"ENDLESS_ROUND)", b"999)", "timing out"), (b"94000000", b"90000000", "over the limits")],
)
def test_a_hog_that_gets_away_makes_the_gate_an_error(gallery, old, new, missed):
    bots = staging.bots()
    source = bots[staging.HOG]["main.c"]
    assert old in source
    bots[staging.HOG] |= {"main.c": source.replace(old, new)}
    report = gallery.check(CLEAN, game=with_altered_safety(gallery.game, bots=lambda _: bots))
    assert (report.verdict, report.gates[-1].name) == ("error", "cpu")
    assert missed in report.reason


def test_a_result_that_does_not_check_out_is_an_error(gallery, monkeypatch):
    def misread(decoded):
        return {"A": decoded.result.standings["B"], "B": decoded.result.standings["A"]}

    def audit_here(job, dispatch=gallery.executor.dispatch):
        if job.kind != "audit":
            return dispatch(job)
        return gallery.executor.finish(job, audit(job, gallery.game.safety, gallery.store.blobs))

    monkeypatch.setattr(replay, "standings", misread)
    monkeypatch.setattr(gallery.executor, "dispatch", audit_here)
    report = gallery.check(CLEAN, cpu="off", unseen={"silent_deaths": {"marker": "unstored"}})
    assert report.verdict == "error"
    assert "the replay and the engine disagree" in report.reason


def test_a_python_bot_plays_every_scenario(gallery):
    python = {f"bot/{name}": text for name, text in example("forager_py").items()}
    report = gallery.check({"bot/main.c": None, **python}, only=["cpu"], cpu={"rounds": 5})
    assert [rule.verdict for rule in gate(report, "cpu").rules] == ["pass"] * 3


def test_a_draft_is_not_shown_the_attempts_maps(gallery):
    report = gallery.check(CLEAN, draft=True, cpu="off")
    assert (report.verdict, report.attempt, report.games.reused) == ("inconclusive", None, 0)
    assert report.games.played == 0


def test_a_draft_is_no_pass_even_where_it_needs_no_fresh_seeds(gallery):
    for draft, verdict in (True, "inconclusive"), (False, "pass"):
        assert gallery.check({"README.md": "Notes"}, only=(), draft=draft).verdict == verdict


def test_each_attempt_has_fresh_maps_and_a_rerun_the_same(gallery):
    first = gallery.check(rogue(SPLITS_TOO_SMALL=1), cpu="off")
    again = gallery.judge(gallery.plan)
    assert again.reason == first.reason
    request = gallery.plan.request
    gallery.check(rogue(STUTTERS_NEAR_PORTALS=1), cpu="off")
    plan = gallery.plan.model_copy(update={"request": request})
    second = gallery.judge(plan)
    assert second.attempt.number == 2
    maps = [re.search(r"portal_heavy-\d+", report.reason)[0] for report in (first, second)]
    assert maps[0] != maps[1]


def test_an_unchanged_artifact_plays_nothing(gallery):
    report = gallery.check(rogue(more="/* A remark. */\n"), only=())
    assert [result.name for result in report.gates] == ["equivalence"]


def test_a_refactor_faces_the_safety_gates_and_keeps_its_own_title(gallery):
    claim = {".gatekeeper/changes/tidy.yaml": "kind: refactor"}
    report = gallery.check(rogue(HAS_A_HOT_TURN=1) | claim, only=(), cpu=SHORT_CPU)
    caught(report, "cpu", "over the limit")
    report = gallery.check(rogue(HAS_A_HOT_TURN=1) | claim, only=(), cpu="off")
    assert [result.name for result in report.gates] == ["generality", "equivalence", "unseen"]
    assert "event-identical" in report.reason


def test_a_repair_faces_only_the_safety_gates_and_needs_approval(gallery):
    broken = rogue(more="not C")
    report = gallery.check(CLEAN, broken, only=(), served=True, cpu=SHORT_CPU)
    assert [result.name for result in report.gates] == ["generality", "build", "cpu", "unseen"]
    assert (report.verdict, len(report.needs_approval)) == ("pass", 1)
    assert report.reason.startswith("only the safety gates run")
    hot = gallery.check(rogue(HAS_A_HOT_TURN=1), broken, only=(), served=True)
    caught(hot, "cpu", "over the limit")
    unplayed = gallery.check(CLEAN, broken, only=(), served=True, cpu="off", unseen="off")
    assert unplayed.verdict == "inconclusive"


def test_with_nobody_to_approve_a_broken_baseline_passes_nothing(gallery):
    report = gallery.check(CLEAN, rogue(more="not C"), only=(), cpu=SHORT_CPU)
    assert (report.verdict, report.needs_approval) == ("inconclusive", ())
    assert report.reason.startswith("there is nothing to compare with")


def test_a_released_bot_may_change_only_in_comments_and_disabled_code(gallery):
    released = rogue("v1")
    unhashed = gallery.check(policy(frozen={"v1": None}), released, only=())
    hashes = caught(unhashed, "frozen", "v1 is listed without its hash").text
    frozen = {"v1": re.search(r"built: +(\w+)", hashes)[1]}
    assert gallery.check(policy(frozen=frozen), released, only=()).verdict == "pass"

    harmless = rogue("v1", more="// Why.\n#if 0\nint unused;\n#endif\n")
    assert gallery.check(harmless, released, only=(), frozen=frozen).verdict == "pass"
    changed = gallery.check(rogue("v1", WANDER=7), released, only=(), frozen=frozen)
    caught(changed, "frozen", "the released bot v1 changes")
    deleted = gallery.check(dict.fromkeys(released), released, only=(), frozen=frozen)
    caught(deleted, "policy", "frozen.v1: unknown bot 'v1'")
    relisted = gallery.check(rogue("v1", WANDER=7) | policy(), released, only=(), frozen=frozen)
    caught(relisted, "frozen", "the released bot v1 changes")
