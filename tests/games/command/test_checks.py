"""Whole checks of the scripted game, through the real loop and a real child process."""

import shlex
from contextlib import chdir

import pytest

from gatekeeper.arena.schedules import FIRST_FRESH_SEED
from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, listing, runner
from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import JOB, Play
from gatekeeper.gates.census.gate import CLAIM_CENSUS
from gatekeeper.gates.parts import PartCensus
from gatekeeper.jobs.steps import CutShort
from gatekeeper.settings import Settings
from gatekeeper.store.tables import records
from tests.games.command import dice
from tests.games.command.dice import BOOST, POLICY, POLICY_PATH
from tests.repositories import Gatekeeper, Repo

FIX = {".gatekeeper/changes/tidy.yaml": "kind: fix\n"}
REFACTOR = {".gatekeeper/changes/tidy.yaml": "kind: refactor\n"}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """These games keep notes outside their folders, which a confined game cannot."""
    # With the shared cache, a game that is played alone would wait for other tests' games.
    home, cache = map(tmp_path_factory.mktemp, ("home", "cache"))
    return Workspace.open(Settings(home=home, cache=cache, confine=False))


@pytest.fixture(scope="module")
def check(workspace):
    def run(repo, change=None, **options):
        repo.write(change or {})
        with chdir(repo.path):
            plan = pin_check(workspace, CheckOptions(**options))
        started = history.start(workspace.store, plan)
        report = runner.execute(started, workspace, executor, secret="seeded")
        most = plan.terms.most_games()
        most += 0 if plan.terms.policy.census else CLAIM_CENSUS.most_games(plan.terms)
        assert report.games.played + report.games.reused <= most
        return report

    with workspace.local_executor(1) as executor:
        yield run


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", dice.files())


def gate(report, name):
    return next(result for result in report.gates if result.name == name)


def test_a_game_whose_replay_is_damaged_is_played_again_once(workspace, check, tmp_path):
    """It does not repeat, so its new record must take the old one's place."""
    noise = dice.counting(tmp_path / "tally")
    repo, blobs = Repo(tmp_path / "repo", dice.files(noise)), workspace.store.blobs
    replay = listing.load(blobs, check(repo, BOOST).listing).games[-1].candidate.replay
    blobs.path(replay).write_bytes(b"damaged")
    with pytest.raises(MachineFault, match="run this again"):
        blobs.get(replay)
    assert check(repo).games.played > 0
    again = check(repo)
    assert again.games.played == 0
    assert blobs.get(listing.load(blobs, again.listing).games[-1].candidate.replay)


def test_a_gain_passes_and_a_second_change_shares_the_baseline_arm(check, repo):
    report = check(repo, BOOST)
    assert (report.verdict, report.warnings) == ("pass", ())
    assert "has the baseline's SHA-256" in gate(report, "equivalence").summary
    census = gate(report, "census")
    assert census.rules[0].summary.startswith("pips improves: it rises by 40.0")
    assert {"class narrow", "class wide"} <= {row.label for row in census.tables[1].rows}
    assert check(repo).games.played == 0

    other = Repo(repo.path.with_name("other"), dice.files())
    harm = check(other, {"bot/skill.txt": "0\n", **FIX})
    assert harm.verdict == "fail"
    assert harm.games.reused >= 60


def test_replays_prove_a_refactor_and_show_where_one_parts(check, repo):
    same = check(repo, {"bot/skill.txt": "20 tidied\n", **REFACTOR})
    assert same.verdict == "pass"
    assert "event-identical" in same.reason
    parted = check(repo, {"bot/skill.txt": "21\n"})
    assert parted.verdict == "fail"
    assert "candidate: line 2: A rolls" in parted.gates[0].details[0].text


def test_a_reported_fault_of_the_candidate_fails_the_run(check, repo):
    report = check(repo, {"bot/skill.txt": "13\n", **FIX})
    assert report.verdict == "fail"
    assert "unlucky" in report.gates[0].details[0].text


def test_two_bots_that_always_crash_are_not_shown_to_play_alike(check, tmp_path):
    both = """[ $a = 20 ] && faults='{"side": "A", "kind": "crash"}'
    [ $b = 20 ] && faults="${faults:+$faults,}"'{"side": "B", "kind": "crash"}'"""
    script = dice.files()["game/play.sh"].replace("printf 'dice", f"{both}\nprintf 'dice")
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/play.sh": script})
    report = check(repo, {"bot/skill.txt": "20 tidied\n", **REFACTOR})
    assert (report.verdict, "an old fault in every game" in report.reason) == ("inconclusive", True)


def test_bad_output_ends_the_run_as_an_error_that_shows_it(check, tmp_path):
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/play.sh": "echo A won > $5; echo bye"})
    report = check(repo, BOOST)
    assert report.verdict == "error"
    assert "the play command wrote a bad result: it is not JSON" in report.reason
    assert report.gates[0].details[0].text == "It wrote:\nA won\n\nIt printed:\nbye"


def test_an_error_names_its_game_and_a_command_that_meets_it_again(workspace, check, tmp_path):
    picky = f'grep -q tidied "$2/skill" && echo "seed $4" && exit 3\n{dice.files()["game/play.sh"]}'
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/play.sh": picky})
    report = check(repo, {"bot/skill.txt": "20 tidied\n", **REFACTOR})
    [detail] = report.gates[0].details
    _, _, board, a, b, _, seed, *_ = command = shlex.split(detail.command)
    assert detail.text == f"It printed:\nseed {seed}"
    assert f"status 3 (map {board}, seed {seed}, {a} against {b})" in report.reason
    again = Gatekeeper(workspace.settings.home).run(repo.path, *command[1:])
    assert (again.returncode, detail.command in again.stderr) == (4, True)


def test_a_timeout_that_does_not_happen_again_is_not_held_against_the_bot(check, tmp_path):
    late = """faults='{"side": "A", "kind": "timeout"}'"""
    once = f'grep -q tidied "$1/skill" && mkdir {tmp_path}/late && {late}\nprintf \'dice'
    script = dice.files()["game/play.sh"].replace("printf 'dice", once)
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/play.sh": script})
    assert check(repo, {"bot/skill.txt": "20 tidied\n", **REFACTOR}).verdict == "pass"
    assert (tmp_path / "late").exists()


def test_a_second_try_is_reported(check, tmp_path):
    late = """faults='{"side": "A", "kind": "timeout"}'"""
    once = f"[ $a = 60 ] && echo >> {tmp_path}/n && [ $(wc -l < {tmp_path}/n) = 20 ]"
    script = dice.files()["game/play.sh"].replace("printf 'dice", f"{once} && {late}\nprintf 'dice")
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/play.sh": script})
    first = check(repo, BOOST)
    told = "A timeout led to a second try in 1 game, 1 of them with the candidate."
    assert (first.verdict, told in gate(first, "census").notes) == ("pass", True)


def test_a_gain_in_one_game_is_no_evidence_once_the_game_has_changed(check, repo):
    """The mended engine no longer counts a bot's skill among its pips."""
    assert check(repo, BOOST).verdict == "pass"
    repo.write(dict.fromkeys(BOOST))
    mended = dice.files()["game/play.sh"].replace('"$faults" $x $y', '"$faults" $((x-a)) $((y-b))')
    repo.commit({"game/play.sh": mended})
    second = check(repo, BOOST)
    assert (second.verdict, second.attempt.number) == ("fail", 2)


def test_no_fresh_seed_is_listed_until_the_attempt_is_spent(workspace, check, repo, monkeypatch):
    """The run is cut short after one claim's census has ended."""
    claims = {**BOOST, **FIX, "bot/skill.txt": "50\n"}

    def run(gate, case, real=PartCensus.run):
        if gate.part.name == "tidy":
            raise CutShort("the budget ran out")
        return (yield from real(gate, case))

    monkeypatch.setattr(PartCensus, "run", run)
    report = check(repo, claims)
    assert (report.gates[-2].name, report.attempt) == ("census of boost", None)
    games = listing.load(workspace.store.blobs, report.listing).games
    assert max(game.seed for game in games) < FIRST_FRESH_SEED


def test_a_command_that_fails_once_is_not_hidden_by_another_try(check, tmp_path):
    flaky = f"mkdir {tmp_path}/once && exit 1\n{dice.files()['game/play.sh']}"
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/play.sh": flaky})
    assert check(repo, {"bot/skill.txt": "20 tidied\n", **REFACTOR}).verdict == "error"
    assert check(repo).verdict == "pass"


def test_a_change_without_its_registration_costs_no_game(check, repo):
    report = check(repo, {"bot/skill.txt": "22\n"})
    assert (report.verdict, report.games.played + report.games.reused) == ("fail", 0)


def test_a_failed_build_shows_its_output_and_is_not_remembered(check, tmp_path):
    tool = tmp_path / "compiler"
    needy = f"[ -e {tool} ] || {{ echo no compiler; exit 1; }}\n{dice.BUILD}"
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/build.sh": needy})
    report = check(repo, {"bot/notes.txt": "Not built.\n"}, base="main")
    assert (report.verdict, report.gates[0].details[0].text) == ("fail", "no compiler")
    tool.touch()
    assert check(repo, base="main").verdict == "pass"


def test_the_commands_and_their_files_come_from_the_base(check, repo, tmp_path):
    trap = f"touch {tmp_path}/ran"
    policy = POLICY.replace("[sh, game/build.sh", f"[sh, -c, {trap}")
    edits = {"game/play.sh": trap, POLICY_PATH: policy, "bot/skill.txt": "20 tidied\n"}
    report = check(repo, {**edits, **REFACTOR})
    assert report.verdict == "pass"
    assert "game.build goes from" in gate(report, "policy").notes[0]
    assert "It edits game, and is judged with the base's." in report.needs_approval
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("path", ["game/play.sh", "maps/sixty.txt"])
def test_a_game_is_played_again_once_a_file_that_defines_it_changes(check, repo, path):
    change = {"bot/skill.txt": "20 tidied\n", **REFACTOR}
    check(repo, change)
    repo.write({"bot/skill.txt": "20\n", ".gatekeeper/changes/tidy.yaml": None})
    repo.commit({path: dice.files()[path] + "\n"})
    assert check(repo, change).games.reused == 0


def test_the_sprt_needs_nothing_more(check, tmp_path):
    policy = POLICY.partition("census:")[0] + "sprt: {batch: 20, games: 40}\n"
    repo = Repo(tmp_path / "repo", dice.files(policy=policy))
    assert gate(check(repo, BOOST), "sprt").summary.startswith("accepted")


@pytest.mark.parametrize("repeats", ["true", "false"])
def test_a_game_that_ignores_its_seed_proves_nothing(check, tmp_path, repeats):
    policy = POLICY.replace("game:\n", f"game:\n  repeats: {repeats}\n")
    repo = Repo(tmp_path / "repo", dice.files("- $4 % 1000003", policy))
    report = check(repo, BOOST)
    assert report.verdict == "error"
    assert "another seed changed none of 8 games" in report.reason


def test_a_game_that_does_not_repeat_shares_nothing_and_keeps_its_verdict(
    check, workspace, tmp_path
):
    tally = tmp_path / "tally"
    repo = Repo(tmp_path / "repo", dice.files(dice.counting(tally)))
    report = check(repo, BOOST)
    assert report.verdict == "pass"
    assert "does not repeat: the same bots played two different games" in report.warnings[0]
    assert "differed at all" not in gate(report, "census").notes[0]

    rules = history.get(workspace.store, report.run).plan.terms.game
    with workspace.store.db.connect() as connection:
        jobs = [JOB.validate_json(row.job) for row in connection.execute(records.select())]
    census = [
        j.match for j in jobs if isinstance(j, Play) and j.rules == rules and j.match.seed >> 32
    ]
    mirror = [match for match in census if match.a == match.b]
    assert (len(census), len(mirror), len({match.seed for match in mirror})) == (160, 40, 20)

    again = check(repo)
    assert (again.games.played, again.gates) == (0, report.gates)
    other = Repo(tmp_path / "other", dice.files(dice.counting(tally)))
    second = check(other, {"bot/skill.txt": "70\n", **FIX})
    assert second.attempt.number == report.attempt.number
    assert second.games.played >= 160


@pytest.mark.parametrize(
    ("change", "verdict", "warning"),
    [
        ({**BOOST, "bot/skill.txt": "20 tidied\n"}, "pass", "the change is judged as a whole"),
        ({**BOOST, "bot/skill.txt": "0\n", "bot/switches.json": "{}"}, "fail", "pips is untested"),
        ({"bot/skill.txt": "0\n", **REFACTOR}, "fail", "it is judged as a fix"),
    ],
)
def test_what_cannot_be_proved_idle_is_judged_as_it_ships(
    check, tmp_path, change, verdict, warning
):
    policy = POLICY.replace("game:\n", "game:\n  repeats: false\n")
    report = check(Repo(tmp_path / "repo", dice.files(policy=policy)), change)
    assert (report.verdict, report.gates[-1].name) == (verdict, "census")
    assert "the policy says so" in report.warnings[0]
    assert warning in report.warnings[1]
