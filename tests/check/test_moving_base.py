"""A change's attempt through rebases, base moves, errors and `--more`, with the real command."""

import pytest

from gatekeeper.change.edits import CodeEdit
from gatekeeper.store.store import Store
from gatekeeper.values import sha256
from tests.repositories import BOT_TOML, GAIN, POLICY, Gatekeeper, params, small_map, walker

POLICY_FILE, CLAIM = ".gatekeeper/policy.yaml", ".gatekeeper/changes/claim.yaml"
MAIN = walker()["bot/main.c"]


@pytest.fixture
def gatekeeper(tmp_path):
    return Gatekeeper(tmp_path / "home")


def move_base(repo, files):
    branch = repo.git("branch", "--show-current")
    repo.git("switch", "--quiet", "main")
    repo.commit(files)
    repo.git("switch", "--quiet", branch)


def reshuffled(old="1013904223", new="12345"):
    return {"bot/main.c": MAIN.replace(old, new)}


def games(report):
    return report["games"]["played"] + report["games"]["reused"]


def test_a_rebased_pass_keeps_its_attempt_and_is_only_checked_for_harm(gatekeeper, repo):
    repo.branch("gain", GAIN)
    first = gatekeeper.json(repo.path, "check")
    move_base(repo, reshuffled())
    moved = gatekeeper.json(repo.path, "check")
    repo.git("rebase", "--quiet", "main")
    rebased = gatekeeper.json(repo.path, "check")
    assert (moved["verdict"], moved["reason"]) == ("pass", first["reason"])
    assert games(moved) <= games(first) / 2
    assert (rebased["gates"], rebased["games"]["played"]) == (moved["gates"], 0)
    assert rebased["attempt"]["number"] == 1
    assert [it["verdict"] for it in rebased["attempt"]["earlier"]] == ["pass"]


@pytest.mark.proofs
def test_lost_evidence_is_made_again_on_its_own_base_and_is_an_error_on_another(gatekeeper, repo):
    def check_without(evidence):
        Store.open(gatekeeper.home).blobs.path(evidence).unlink()
        return gatekeeper.json(repo.path, "check")

    repo.branch("gain", GAIN)
    first = gatekeeper.json(repo.path, "check")
    assert check_without(first["gates"][-1]["evidence"])["gates"] == first["gates"]
    move_base(repo, reshuffled())
    lost = check_without(first["gates"][-1]["evidence"])
    assert (lost["verdict"], "are lost from the store" in lost["reason"]) == ("error", True)


@pytest.mark.proofs
def test_a_pass_of_the_last_commit_does_not_stand_for_the_whole_branch(gatekeeper, repo):
    repo.branch("work", {"bot/params.h": params(CAUTION=8)})
    repo.commit({**reshuffled(), CLAIM: "kind: fix"})
    gatekeeper.json(repo.path, "check", "--base", "HEAD~1")
    whole = gatekeeper.json(repo.path, "check")
    assert (whole["attempt"]["number"], whole["reason"][:14]) == (2, "score is worse")


@pytest.mark.proofs
def test_a_useless_change_gets_no_fresh_draw_and_more_keeps_its_games(gatekeeper, repo):
    repo.branch("idle", {**reshuffled("1664525", "1664529"), CLAIM: "target: pearls_by_100"})
    first = gatekeeper.json(repo.path, "check")
    assert "--more" in gatekeeper.run(repo.path, "runs", "show", first["run"]).stdout
    more = gatekeeper.json(repo.path, "check", "--more")
    assert (first["verdict"], more["attempt"]["number"]) == ("inconclusive", 1)
    assert (more["games"]["played"], more["games"]["reused"]) == (games(first), games(first))
    assert gatekeeper.json(repo.path, "check")["gates"] == more["gates"]
    move_base(repo, {"bot/params.h": params(CAUTION=300)})
    moved = gatekeeper.json(repo.path, "check")
    assert (moved["reason"], games(moved)) == (more["reason"], 0)
    assert [it["reason"] for it in moved["attempt"]["earlier"]] == [first["reason"], more["reason"]]


@pytest.mark.proofs
def test_more_says_so_where_there_is_nothing_to_go_on_with(gatekeeper, repo):
    repo.branch("gain", GAIN)
    report = gatekeeper.json(repo.path, "check", "--more")
    assert (report["verdict"], "--more does nothing" in report["warnings"][0]) == ("pass", True)


@pytest.mark.proofs
def test_an_error_after_fresh_seeds_costs_no_attempt(gatekeeper, repo):
    repo.commit({POLICY_FILE: POLICY + "unseen: {maps: 1, families: tiny}"})
    repo.branch("gain", GAIN)
    gatekeeper.json(repo.path, "check", "--only", "equivalence")
    with Store.open(gatekeeper.home).db.begin() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER trouble BEFORE INSERT ON records "
            f"WHEN instr(NEW.job, '{sha256(small_map(10).encode())}') "
            "AND NOT instr(NEW.job, 'until') "
            "BEGIN SELECT RAISE(FAIL, 'no game on this map can be stored'); END"
        )
    broken = gatekeeper.json(repo.path, "check")
    with Store.open(gatekeeper.home).db.begin() as connection:
        connection.exec_driver_sql("DROP TRIGGER trouble")
    assert [it["verdict"] for it in broken["gates"]] == ["pass", "pass", "error"]
    repo.commit({".gatekeeper/changes/hungry.yaml": "target: pearls_by_100"})
    attempt = gatekeeper.json(repo.path, "check")["attempt"]
    assert (broken["attempt"], attempt["number"], attempt["earlier"]) == (None, 1, [])


def with_settings(source, **values):
    header = "".join(f"#define {name} ({value})\n" for name, value in values.items())
    return {"bot/main.c": '#include "use.h"\n' + source, "bot/use.h": header}


@pytest.mark.proofs
def test_identical_play_is_no_pass_for_a_base_on_which_the_change_fires(gatekeeper, repo):
    late = MAIN.replace("value += CAUTION;", "value += round >= FROM ? 200 : CAUTION;")
    repo.commit(with_settings(late, FROM=9999))
    edit = with_settings(late.replace("? 200 :", "? 8 :"), FROM=9999)
    repo.branch("fix", {**edit, CLAIM: "kind: fix"})
    assert "plays the same games" in gatekeeper.json(repo.path, "check")["reason"]
    move_base(repo, {"bot/use.h": "#define FROM 0\n"})
    moved = gatekeeper.json(repo.path, "check")
    assert (moved["reason"][:14], moved["attempt"]["number"]) == ("score is worse", 1)


@pytest.mark.proofs
def test_a_change_that_fires_only_on_other_maps_is_rechecked_there(gatekeeper, repo):
    line = "if (value > best_value)"
    repo.commit(with_settings(MAIN, HOW="value + 50 * pearl[ahead[d]]"))
    wide = MAIN.replace(line, f"if (xs[24] > 40) value = HOW; {line}")
    fix = {"bot/main.c": with_settings(wide)["bot/main.c"], CLAIM: "kind: fix"}
    repo.commit({POLICY_FILE: POLICY.replace("100 elo", "400 elo")})
    repo.branch("fix", fix)
    assert gatekeeper.json(repo.path, "check")["verdict"] == "pass"
    move_base(repo, {"bot/use.h": "#define HOW (300 - value)\n"})
    moved = gatekeeper.json(repo.path, "check")
    assert moved["reason"].startswith("on this base, score is harmed")


@pytest.mark.proofs
def test_a_base_that_edits_only_switched_off_code_costs_no_attempt(gatekeeper, repo):
    repo.commit(with_settings(MAIN.replace("20 * pearl", "WEIGHT * pearl"), WEIGHT=20))
    repo.branch("gain", GAIN)
    gatekeeper.json(repo.path, "check")
    move_base(repo, {"bot/use.h": "#define WEIGHT 21\n"})
    repo.git("rebase", "--quiet", "main")
    attempt = gatekeeper.json(repo.path, "check")["attempt"]
    assert (attempt["number"], [it["verdict"] for it in attempt["earlier"]]) == (1, ["pass"])


def test_an_edit_is_the_same_beside_other_lines_and_not_in_another_place(game):
    def edit(before, after):
        sides = [
            {"bot.toml": BOT_TOML.encode(), "main.c": "".join(f"{c};\n" for c in it).encode()}
            for it in (before, after)
        ]
        return CodeEdit.between(game, *sides)

    first = edit("abcde", "abXcde")
    assert first.is_like(edit("zabcdef", "zabXcdef"))
    assert first.is_like(edit("aBcde", "aBXcde"))
    assert not first.is_like(edit("zabcde", "zabcXde"))
    assert not edit("abc", "aXYbc").is_like(edit("abc", "aYXbc"))
