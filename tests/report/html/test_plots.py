import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.arena.results import Row, Table
from gatekeeper.report.html import plots, spreadsheet
from gatekeeper.report.html.geometry import Axis
from gatekeeper.report.html.spreadsheet import as_csv
from tests.simulated import FEATURE, World, terms_of

figures = st.floats(-1e12, 1e12).map(lambda value: round(value, 9))


@given(st.lists(figures, max_size=5), st.booleans())
def test_an_axis_holds_zero_and_every_value_with_a_few_distinct_ticks(values, snug):
    axis = Axis.over(values, snug)
    slack = (axis.high - axis.low) * 1e-9
    assert all(axis.low - slack <= value <= axis.high + slack for value in [0, *values])
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 8


def test_kpis_are_drawn_in_percent_and_groups_in_their_own_unit():
    rows = (
        Row(label="deaths", baseline=4, candidate=3, se=0.25, better="lower"),
        Row(label="never seen", baseline=0, candidate=0, se=0.1),
        Row(label="unpaired", baseline=1, candidate=2),
    )
    kpis, groups = (
        plots.forest(Table(title="", heading="", rows=rows, of_kpis=it)) for it in (True, False)
    )
    assert [it and (it.low, it.high, it.lean) for it in kpis.intervals] == [
        (-37.5, -12.5, "better"),
        None,
        None,
    ]
    assert (groups.intervals[0].low, groups.intervals[0].high) == (-1.5, -0.5)


@pytest.mark.parametrize("seed", range(6))
def test_a_census_path_is_over_its_bound_exactly_where_the_rule_passed(seed):
    result = World(seed=seed, pearls=0.8, elo=-15).census(terms_of(), FEATURE)
    for path, rule in zip(result.paths, result.rules[:2], strict=True):
        stop = [point for point in path.points if point.value is not None][-1]
        assert (stop.value > stop.high) == (rule.verdict == "pass")


@pytest.mark.parametrize("test", ["truncated", "triangular"])
@pytest.mark.parametrize("elo", [-150, 0, 150])
def test_an_sprt_path_leaves_its_bounds_only_at_its_end(test, elo):
    result = World(elo=elo).sprt(terms_of(f"extends: sprt\nsprt: {{test: {test}}}"))
    *before, last = result.paths[0].points
    assert all(p.low < p.value < p.high for p in before if p.high is not None)
    assert (last.value > last.high + 1e-9) == (result.verdict == "pass")


@given(st.text('=+-@;,\t\r\n" a1', max_size=8), st.sampled_from(",;\t"))
def test_no_text_becomes_a_formula_whatever_separates_the_cells(text, delimiter):
    saved = as_csv([["label", text]]).decode("utf-8-sig")
    for row in csv.reader(io.StringIO(saved, newline=""), delimiter=delimiter):
        for cell in (cell.strip() for cell in row):
            assert not cell.startswith(tuple("=+-@")) or cell == "-" or cell[1:].isdigit()


def test_numbers_stay_numbers():
    assert as_csv([[-1.5, "-12.50", None, "é"]]) == "\ufeff-1.5,-12.50,,é\r\n".encode()


def test_a_kpi_that_the_baseline_never_has_is_drawn_in_percent_of_the_candidate():
    row = Row(label="new deaths", baseline=0, candidate=2, se=0.25, better="lower")
    [bar] = plots.forest(Table(title="", heading="", rows=(row,), of_kpis=True)).intervals
    assert (bar.low, bar.middle, bar.lean) == (75, 100, "worse")


def test_an_axis_of_powers_names_the_values_themselves():
    ticks = Axis.of_powers([-0.4, math.log10(20.1)]).ticks
    assert sorted(ticks) == [(-1, "0.1"), (0, "1"), (1, "10"), (2, "100")]


def test_a_comparison_is_saved_with_its_difference_and_its_remark():
    row = Row(label="deaths", baseline=4, candidate=3.125, se=0.25, better="lower")
    _, saved = spreadsheet.figures(Table(title="", heading="KPI", rows=(row,)))
    assert saved == ("deaths", 4, 3.125, -0.875, 0.25, "better")


def test_a_shown_table_is_saved_with_each_figure_as_a_number():
    shown = [
        ["Bot", "Elo", "Difference ± SE", "Share", "Interval", "Battles", ""],
        ["1 ± 2", "+177 ± 75", "-1,200.5 ± 0.25", "25%", "5% to 70%", 1200, "better"],
        ["b", "-", "+3", "-", "-", "1,300", ""],
    ]
    assert as_csv(spreadsheet.numbers(shown)).decode("utf-8-sig").splitlines() == [
        "Bot,Elo,Elo ±,Difference,SE,Share (%),Interval from (%),Interval to (%),Battles,Remark",
        "1 ± 2,177,75,-1200.5,0.25,25,5,70,1200,better",
        "b,,,3,,,,,1300,",
    ]
