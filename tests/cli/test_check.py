"""`gatekeeper check` on real repositories, with the real compiler and engine."""

import shlex
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.repositories import GAIN, HARM, LEAK, POLICY, Gatekeeper, Repo, params, small_map, walker

POLICY_FILE = ".gatekeeper/policy.yaml"
CLAIM = ".gatekeeper/changes/claim.yaml"
MAIN = walker()["bot/main.c"]


def verdicts(report):
    return {gate["name"]: gate["verdict"] for gate in report["gates"]}


def gate(report, name):
    return next(gate for gate in report["gates"] if gate["name"] == name)


def total_games(report):
    return report["games"]["played"] + report["games"]["reused"]


def test_a_real_gain_passes_and_a_repeat_plays_nothing(gatekeeper, repo):
    repo.branch("gain", GAIN)
    first = gatekeeper.json(repo.path, "check")
    assert verdicts(first) == {"equivalence": "pass", "census": "pass"}
    assert "has the baseline's SHA-256" in gate(first, "equivalence")["summary"]
    pearls, score, *_ = gate(first, "census")["tables"][0]["rows"]
    assert pearls["candidate"] - pearls["baseline"] > 5 * pearls["se"] > 0
    assert score["label"] == "score"

    again = gatekeeper.json(repo.path, "check", "--jobs", "1")
    assert (again["games"]["played"], again["games"]["reused"]) == (0, 70 + 140)
    assert (again["gates"], again["attempt"]["number"]) == (first["gates"], 1)

    done = gatekeeper.run(repo.path, "check")
    assert done.returncode == 0
    assert done.stdout.startswith("Pass: pearls_by_100 improves: it rises")
    assert max(map(len, done.stdout.splitlines())) <= 80 and done.stdout.count("\n") <= 24
    assert (
        "deaths_hit_wall_rate by map"
        in gatekeeper.run(repo.path, "runs", "show", first["run"]).stdout
    )
    assert repo.git("status", "--porcelain") == ""

    listed = gatekeeper.json(repo.path, "runs", "games", first["run"], "--outcome", "Better")
    assert all(it["candidate"]["score"] > it["baseline"]["score"] for it in listed["games"])
    shown = gatekeeper.run(repo.path, "runs", "games", first["run"], "--outcome", "better").stdout
    assert shown.endswith(f"gatekeeper show {first['run']}/{listed['games'][0]['number']}\n")
    refused = gatekeeper.json(repo.path, "runs", "games", first["run"], "--map", "tem")
    assert "Did you mean 'ten'" in refused["error"]


def test_a_harmful_change_fails(gatekeeper, repo):
    repo.branch("harm", HARM)
    done = gatekeeper.run(repo.path, "check")
    assert (done.returncode, done.stdout[:30]) == (1, "Fail: score is worse: it falls")


def test_a_header_only_leak_fails_equivalence_and_can_be_replayed(gatekeeper, repo, game):
    repo.branch("leak", LEAK)
    report = gatekeeper.json(repo.path, "check", "--head", "leak")
    assert (verdicts(report), report["not_run"]) == ({"equivalence": "fail"}, ["census"])
    assert "outside its switch" in gate(report, "equivalence")["notes"][0]
    event, hashes = gate(report, "equivalence")["details"]
    assert len({line.split()[1] for line in hashes["text"].splitlines()}) == 3

    repo.git("switch", "--quiet", "main")
    commands = [shlex.split(command)[1:] for command in event["command"].splitlines()]
    paths = [gatekeeper.json(repo.path, *command)[0]["replay"] for command in commands]
    found = game.first_difference(*((repo.path / path).read_bytes() for path in paths))
    assert f"round {found.round}, dragon {found.unit}" in event["text"]


@pytest.mark.parametrize(("replays", "verdict"), [("true", "pass"), ("false", "fail")])
def test_a_refactor_with_another_hash_needs_the_policy_to_allow_replays(
    gatekeeper, repo, replays, verdict
):
    repo.commit({POLICY_FILE: POLICY.replace("twins: 8}", f"twins: 8, replays: {replays}}}")})
    repo.branch("tidy", {"bot/main.c": MAIN.replace("third 7", "3rd"), CLAIM: "kind: refactor"})
    report = gatekeeper.json(repo.path, "check")
    assert verdicts(report) == {"equivalence": verdict}
    assert ("event-identical" in report["reason"]) == (verdict == "pass")


def test_the_same_artifact_passes_with_no_game(gatekeeper, repo):
    repo.write({"bot/main.c": "// A comment.\n" + MAIN, "README.md": "Hello"})
    report = gatekeeper.json(repo.path, "check")
    assert (report["verdict"], total_games(report)) == ("pass", 0)


def test_a_claimed_gain_that_leaves_the_artifact_alone_is_called_untested(gatekeeper, repo):
    repo.write({"bot/main.c": MAIN + "#if 0\nint idea;\n#endif\n", CLAIM: "target: score"})
    report = gatekeeper.json(repo.path, "check")
    assert (report["verdict"], total_games(report)) == ("pass", 0)
    assert report["warnings"][0].startswith("The claim about score is untested")


@pytest.mark.parametrize("replays", ["true", "false"])
def test_a_comment_that_changes_the_artifact_needs_no_registration(gatekeeper, repo, replays):
    repo.commit({POLICY_FILE: POLICY.replace("twins: 8}", f"twins: 8, replays: {replays}}}")})
    asserting = MAIN.replace("third 7", "3rd") + "#include <assert.h>\n"
    asserting += "__attribute__((used)) void sure(int it) { assert(it); }\n"
    repo.commit({"bot/main.c": asserting})
    repo.write({"bot/main.c": "// A comment.\n" + asserting})
    report = gatekeeper.json(repo.path, "check")
    assert verdicts(report) == {"equivalence": "pass"}
    assert "event-identical" in report["reason"]


def test_a_change_cannot_loosen_its_own_gate(gatekeeper, repo):
    loose = POLICY.replace("100 elo", "900 elo")
    repo.branch("notes", {"README.md": "Notes"})
    repo.branch("sly", {**HARM, POLICY_FILE: loose, "sparring/params.h": params(CAUTION=0)})
    report = gatekeeper.json(repo.path, "check")
    assert verdicts(report) == {"policy": "pass", "census": "fail"}
    assert gate(report, "policy")["notes"][0].startswith("Loosened: Its score must be shown")
    assert len(report["needs_approval"]) == 2
    assert not gate(report, "policy")["tables"][0]["folded"]
    assert (
        report["policy_digest"]
        == gatekeeper.json(repo.path, "check", "--head", "notes")["policy_digest"]
    )


def test_a_policy_edit_that_moves_no_figure_folds_its_table(gatekeeper, repo):
    repo.write({POLICY_FILE: POLICY + "attempts: 2\n"})
    [table] = gate(gatekeeper.json(repo.path, "check"), "policy")["tables"]
    assert table["folded"]


def test_an_invalid_policy_edit_fails_on_its_line(gatekeeper, repo):
    repo.branch("typo", {POLICY_FILE: POLICY.replace("metric: score", "metric: scor")})
    report = gatekeeper.json(repo.path, "check")
    [annotation] = gate(report, "policy")["annotations"]
    assert (report["verdict"], annotation["file"], annotation["line"]) == ("fail", POLICY_FILE, 11)


def test_the_first_policy_judges_its_own_change_and_asks_for_approval(gatekeeper, repo):
    repo.commit({POLICY_FILE: None})
    repo.branch("adopt", {**GAIN, POLICY_FILE: POLICY})
    report = gatekeeper.json(repo.path, "check")
    assert report["verdict"] == "pass"
    assert "base has no valid policy" in report["needs_approval"][0]


def test_what_is_tested_is_the_merge_with_the_base(gatekeeper, repo):
    repo.branch("notes", {"README.md": "Notes"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"bot/params.h": params(HUNGRY=1)})
    repo.git("switch", "--quiet", "notes")
    objects = repo.git("count-objects")
    report = gatekeeper.json(repo.path / "bot", "check")
    assert (report["verdict"], total_games(report)) == ("pass", 0)
    assert repo.git("count-objects") == objects


def test_a_changed_bot_is_asked_for_its_registration(gatekeeper, repo):
    repo.write({"bot/params.h": params(HUNGRY=1)})
    done = gatekeeper.run(repo.path, "check")
    assert (done.returncode, "target: KPI" in done.stdout) == (1, True)
    flags = "--switch", "HUNGRY", "--kpi", "pearls_by_100"
    assert gatekeeper.run(repo.path, "register", "hungry", *flags).returncode == 0
    assert gatekeeper.json(repo.path, "check")["verdict"] == "pass"


def test_a_feature_that_stays_off_needs_only_its_kpi(gatekeeper, repo):
    report = gatekeeper.json(repo.path, "check", "--switch", "HUNGRY", "--kpi", "pearls_by_100")
    assert (report["verdict"], len(gate(report, "census")["rules"])) == ("pass", 1)
    assert report["warnings"][0].startswith("HUNGRY is committed off, so the change does not ship")


@pytest.mark.proofs
def test_a_fix_may_reproduce_the_baselines_crash_with_its_switch_off(gatekeeper, repo):
    repo.commit({"bot/params.h": params(CRASH_IN_ROUND=9)})
    tidied = MAIN.replace("third 7", "3rd")
    repo.branch("mend", {"bot/params.h": params(), "bot/main.c": tidied})
    report = gatekeeper.json(repo.path, "check", "--switch", "CRASH_IN_ROUND")
    assert verdicts(report) == {"equivalence": "pass", "census": "pass"}
    proof = gate(report, "equivalence")["summary"]
    assert proof.startswith("with CRASH_IN_ROUND at 9, the bot has another SHA-256, but plays")


def test_a_fix_is_played_even_where_it_is_committed_switched_off(gatekeeper, repo):
    report = gatekeeper.json(repo.path, "check", "--switch", "CRASH_IN_ROUND=5")
    assert (report["verdict"], report["reason"][:22]) == ("fail", "candidate fault: crash")


@pytest.mark.proofs
def test_no_later_check_of_the_same_play_clears_a_failed_release(gatekeeper, repo):
    repo.branch("harm", {**HARM, "bot/params.h": params(CAUTION=9)})
    failed = gatekeeper.json(repo.path, "check")
    repo.branch("idle", {"bot/params.h": params(CAUTION=9, UNUSED=1)}, start="harm")
    assert gatekeeper.json(repo.path, "check", "--base", "harm")["verdict"] == "pass"
    release = gatekeeper.json(repo.path, "trial", "record")
    assert (release["run"], release["verdict"]) == (failed["run"], "fail")

    repo.branch(
        "tidy", {"bot/main.c": MAIN.replace("third 7", "3rd"), CLAIM: "kind: refactor"}, "idle"
    )
    assert gatekeeper.json(repo.path, "check", "--base", "idle")["verdict"] == "pass"
    said = " ".join(gatekeeper.run(repo.path, "trial", "record").stdout.split())
    assert "plays like r1, which was in doubt" in said
    late = gatekeeper.run(repo.path, "trial", "record", "main", "--pull", "1")
    assert (late.returncode, "make an older bot the latest" in late.stderr) == (2, True)


@pytest.mark.parametrize(
    ("files", "switch", "reason"),
    [
        ({"bot/params.h": params(UNUSED=1)}, "UNUSED", "on and off build the same artifact"),
        ({"bot/params.h": params(CRASH_IN_ROUND=900)}, "CRASH_IN_ROUND=5", "neither on nor off"),
    ],
)
def test_a_switch_that_is_not_what_it_claims_fails(gatekeeper, repo, files, switch, reason):
    repo.write(files)
    report = gatekeeper.json(repo.path, "check", "--switch", switch)
    assert verdicts(report) == {"equivalence": "fail"}
    assert reason in report["reason"]


def test_a_switch_that_cannot_be_set_is_bad_input(gatekeeper, repo):
    done = gatekeeper.run(repo.path, "check", "--switch", "HUNGY")
    assert done.returncode == 2
    assert "Did you mean HUNGRY?" in done.stderr


def test_a_crash_fails_whatever_the_score(gatekeeper, repo):
    repo.branch("crash", {**HARM, "bot/params.h": params(HUNGRY=1, CRASH_IN_ROUND=2)})
    done = gatekeeper.run(repo.path, "check")
    assert done.returncode == 1
    assert done.stdout.startswith("Fail: candidate fault: crash on ")
    assert "giving up" in done.stdout


def test_a_candidate_that_does_not_compile_fails_at_its_line(gatekeeper, repo):
    repo.write({"bot/params.h": params() + "int broken = ;\n"})
    report = gatekeeper.json(repo.path, "check")
    [annotation] = gate(report, "build")["annotations"]
    assert (report["verdict"], annotation["file"], annotation["line"]) == (
        "fail",
        "bot/params.h",
        5,
    )


def test_an_opponent_that_does_not_compile_is_an_error(gatekeeper, repo):
    repo.commit({"sparring/main.c": "nonsense"})
    repo.branch("gain", GAIN)
    done = gatekeeper.run(repo.path, "check")
    assert (done.returncode, done.stdout[:43]) == (4, "Error: the opponent sparring does not build")


def test_a_symbolic_link_never_leads_out_of_the_repository(gatekeeper, repo, tmp_path):
    (tmp_path / "secret").write_text("hunter2\n")
    (repo.path / "bot/secret.h").symlink_to(tmp_path / "secret")
    repo.write({"bot/params.h": params() + '#include "secret.h"\n'})
    uncommitted = gatekeeper.run(repo.path, "check")
    repo.branch("link", {})
    for done in uncommitted, gatekeeper.run(repo.path, "check", "--head", "link"):
        assert (done.returncode, "hunter2" in done.stdout + done.stderr) == (1, False)


@pytest.mark.proofs
def test_only_and_budget_never_pass_for_what_they_left_out(tmp_path, repo):
    gatekeeper = Gatekeeper(tmp_path / "home")
    repo.branch("gain", GAIN)
    partial = gatekeeper.json(repo.path, "check", "--only", "equivalence")
    assert (partial["partial"], verdicts(partial)) == (True, {"equivalence": "pass"})
    assert gatekeeper.run(repo.path, "check", "--only", "sprt").returncode == 3
    cut = gatekeeper.json(repo.path, "check", "--budget", "0s")
    assert (cut["verdict"], cut["attempt"]) == ("inconclusive", None)
    assert "budget ran out" in cut["reason"]


@pytest.mark.proofs
def test_new_code_is_the_next_attempt_and_a_comment_is_not(gatekeeper, repo):
    repo.branch("try", HARM)
    first = gatekeeper.json(repo.path, "check")
    repo.commit({"bot/main.c": "// Again.\n" + MAIN})
    assert gatekeeper.json(repo.path, "check")["gates"] == first["gates"]
    repo.commit({"bot/params.h": params(HUNGRY=1)})
    attempt = gatekeeper.json(repo.path, "check")["attempt"]
    assert (attempt["number"], attempt["earlier"][0]["verdict"]) == (2, "fail")


def test_a_new_kpi_is_measured_from_the_stored_replays(gatekeeper, repo):
    repo.branch("gain", GAIN)
    gatekeeper.json(repo.path, "check")
    repo.git("switch", "--quiet", "main")
    repo.commit(
        {POLICY_FILE: POLICY + "show: [units_at_7]\nmarkers: {thirds: {marker: third, take: sum}}"}
    )
    report = gatekeeper.json(repo.path, "check", "--head", "gain")
    rows = {row["label"]: row for row in gate(report, "census")["tables"][0]["rows"]}
    assert report["games"]["played"] == 0
    assert (rows["thirds"]["candidate"], "units_at_7" in rows) == (pytest.approx(7, abs=0.5), True)


def test_two_folders_need_no_repository(gatekeeper, tmp_path):
    files = {**walker("v1"), **walker("v2", HUNGRY=1)}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    folders = "--baseline", "v1", "--candidate", "v2"
    (tmp_path / "sprt.yaml").write_text("maps: [ten.map]\nsprt: {}\nregistration: optional")
    (tmp_path / "ten.map").write_text(small_map(10))
    report = gatekeeper.json(tmp_path, "check", *folders, "--policy", "sprt.yaml")
    assert verdicts(report) == {"sprt": "pass"}


def test_a_folder_for_each_version_compares_the_bots_that_the_policies_name(gatekeeper, repo):
    edit = {**walker("v2", CAUTION=8), POLICY_FILE: POLICY.replace("bot: bot", "bot: v2")}
    repo.branch("v2", {**edit, CLAIM: "kind: fix"})
    assert verdicts(gatekeeper.json(repo.path, "check"))["census"] == "fail"


def stored_games(home):
    if not (home / "gatekeeper.sqlite").exists():
        return 0
    with closing(sqlite3.connect(home / "gatekeeper.sqlite")) as db:
        ready = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'records'").fetchone()
        return db.execute("SELECT count(*) FROM records").fetchone()[0] if ready else 0


@pytest.mark.proofs
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_check_leaves_no_process_and_resumes(tmp_path, stop):
    gatekeeper, repo = Gatekeeper(tmp_path / "home"), Repo(tmp_path / "repo")
    repo.commit({POLICY_FILE: POLICY.replace("twins: 80", "twins: 240")})
    repo.branch("gain", GAIN)
    process = gatekeeper.start(repo.path, "check", "--jobs", "1")
    while stored_games(gatekeeper.home) < 20:
        assert process.poll() is None
        time.sleep(0.02)
    children = psutil.Process(process.pid).children()
    folders = [Path(child.cwd()) for child in children]
    process.send_signal(stop)
    _, said = process.communicate(timeout=60)
    assert stop == signal.SIGKILL or (process.returncode, "to resume" in said) == (130, True)
    _, alive = psutil.wait_procs(children, timeout=10)
    assert children
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert [folder for folder in folders if folder.exists()] == []

    report = gatekeeper.json(repo.path, "check")
    assert (report["verdict"], total_games(report), report["attempt"]["number"]) == ("pass", 490, 1)
    assert 10 < report["games"]["reused"] < 490


def test_an_opponent_in_a_folder_called_baseline_is_not_the_baseline(gatekeeper, repo):
    policy = POLICY.replace("[sparring]", "[baseline]")
    repo.commit({**walker("baseline", CAUTION=8), POLICY_FILE: policy})
    repo.branch("harm", HARM)
    done = gatekeeper.run(repo.path, "check")
    assert (done.returncode, done.stdout[:30]) == (1, "Fail: score is worse: it falls")


@pytest.mark.parametrize(
    ("hungry", "target", "expected"),
    [
        (0, "pearls_by_100", {"census": "pass"}),
        (0, "deaths_hit_wall", {"census": "fail"}),
        (1, "deaths_hit_wall", {"census": "fail"}),
        (1, "pearls_by_100", {"census": "pass", "sprt": "pass"}),
        (1, "score", {"sprt": "pass"}),
    ],
)
def test_a_policy_with_no_census_still_tests_the_claim(gatekeeper, repo, hungry, target, expected):
    repo.commit({POLICY_FILE: "bot: bot\nmaps: [maps/*.map]\nsprt: {}"})
    claim = f"switch: HUNGRY\ntarget: {target}\n"
    repo.branch("claim", {"bot/params.h": params(HUNGRY=hungry), CLAIM: claim})
    assert verdicts(gatekeeper.json(repo.path, "check")) == {"equivalence": "pass", **expected}


def test_a_claimed_gain_must_show_even_where_the_policy_forgot_to_ask(gatekeeper, repo):
    repo.commit({POLICY_FILE: POLICY.replace("    - improves: target\n", "")})
    repo.branch("gain", {"bot/params.h": params(HUNGRY=1), CLAIM: "target: deaths_hit_wall"})
    report = gatekeeper.json(repo.path, "check")
    assert [rule["verdict"] for rule in gate(report, "census")["rules"]] == ["fail", "pass"]
    assert report["reason"].startswith("deaths_hit_wall did not move")
