"""Ablations on made-up games, whose candidate is the bot with its module switched off."""

from dataclasses import replace

from gatekeeper.arena.results import plus_minus
from gatekeeper.arena.schedules import fixed_seeds, lay_out, seeded, whole_laps
from gatekeeper.games.jobs import Build, Built, Compared
from gatekeeper.games.kpis import Reading
from gatekeeper.games.play import SIDES, Difference
from gatekeeper.jobs.loop import drive
from gatekeeper.policy.model import Module
from gatekeeper.studies.ablation import ablate
from gatekeeper.studies.lab import Lab, Variant
from gatekeeper.values import digest
from tests.simulated import BASELINE, CANDIDATE, OPPONENTS, World, terms_of

TERMS = terms_of(maps=10)


def diagnose(world, module=Module(switch="FLEE"), artifact=CANDIDATE, target="pearls"):  # noqa: B008
    def gather(need):
        parting = Compared(difference=Difference(round=5, unit=2, first="east", second="west"))
        known = {"build": [Built(artifact=artifact)], "compare": [parting]}
        return known.get(need.jobs[0].kind) or world.gather(need)

    lab = Lab(replace(world.arena(TERMS), candidates=frozenset()), BASELINE, target, None)
    off = Variant("FLEE=off", {}, "bot,FLEE=off", Build(toolchain="1", source=artifact))
    blocks = seeded(lay_out(TERMS, (), whole_laps(TERMS, 200)), OPPONENTS, fixed_seeds)
    [diagnosis] = drive(ablate(lab, [(module, off)], blocks), gather).diagnoses
    return diagnosis


def test_effects_that_cancel_out_are_told_apart_by_class():
    effects = {digest(0): -15, digest(5): -15, digest(1): 15, digest(6): 15}
    diagnosis = diagnose(World(pearls_by_map=effects))
    assert diagnosis.summary.startswith("FLEE: it helps in c0; as written, it costs in c1.")
    by_class = next(table for table in diagnosis.tables if table.title.startswith("pearls by"))
    assert not by_class.folded
    assert sum(row.label.startswith("class") for row in by_class.rows) == 5


def test_the_sentence_and_the_table_agree_where_opponents_are_idle():
    diagnosis = diagnose(World(elo=-200, rivals=-2000), target="score")
    row = diagnosis.tables[0].rows[0]
    assert diagnosis.summary.endswith(f"{plus_minus(row.candidate - row.baseline, row.se)}.")


def test_without_a_marker_an_example_is_where_its_twin_parts():
    example = diagnose(World()).examples[0]
    assert example.show == f"gatekeeper show {example.replay[:10]} --round 5 --unit 2"


def test_no_visible_effect_is_not_called_no_effect():
    assert "is not ruled out" in diagnose(World()).summary


def test_a_module_that_changes_no_game_or_no_build_is_said_to():
    assert "no game changes without it" in diagnose(World(afresh=0)).summary
    assert "off already" in diagnose(World(), artifact=BASELINE).summary


def test_the_examples_are_lost_games_in_which_it_fired_and_regrets_come_first():
    module, records = Module(switch="FLEE", marker="flee"), {}

    def fires_on_even_seeds(match, record):
        timeline = Reading(value=1, by_round=(0,) * 8) if match.seed % 2 == 0 else Reading(value=0)
        readings = {side: record.readings[side] | {module.kpi: timeline} for side in SIDES}
        records[digest(match)] = match, record
        return record.model_copy(update={"readings": readings, "replay": digest(match)})

    diagnosis = diagnose(World(edit=fires_on_even_seeds), module)
    assert len(diagnosis.examples) == 5
    for example in diagnosis.examples:
        match, record = records[example.replay]
        without = match.model_copy(update={example.side.lower(): CANDIDATE})
        assert (match.seed % 2, example.round, match.artifact(example.side)) == (0, 7, BASELINE)
        assert record.winner != example.side == records[digest(without)][1].winner
