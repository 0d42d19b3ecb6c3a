import html
import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given
from hypothesis import strategies as st

from gatekeeper.arena.results import Detail, GateResult, Row, RuleResult, Table
from gatekeeper.change.plan import Request
from gatekeeper.check.attempts import Attempt
from gatekeeper.check.history import Report
from gatekeeper.jobs.loop import GameCount
from gatekeeper.report import markdown, screen, terminal
from tests.simulated import FEATURE, World, terms_of

PIECES = [
    *"\\`*_[]()<>|~&$!#-+.:@ \n\r\x1bé1a",
    "```",
    "</details>",
    "http://a.bc",
    "@team",
    " `a ",
    "` ",
    "<!-- part -->",
]


def report_of(*gates, text="main"):
    return Report(
        verdict=gates[-1].verdict,
        reason=gates[-1].summary,
        partial=False,
        gates=gates,
        not_run=(),
        games=GameCount(played=3, reused=4),
        run=7,
        request=Request(repository=text, change=text, base=text, head=text, command=text),
        policy=text,
        policy_digest="0" * 64,
        registration=FEATURE,
        registration_name=text,
        attempt=None,
        out_of_attempts=False,
        needs_approval=(text,),
    )


def report_saying(text):
    rows = (Row(label=text, baseline=1, candidate=2, se=0.5, remark=text),)
    gates = [
        GateResult(
            name="census",
            verdict=verdict,
            summary=text + ".",
            rules=(RuleResult(verdict=verdict, summary=text),),
            notes=(text,),
            tables=[
                Table(title=text, heading="Map", rows=rows, folded=fold) for fold in (False, True)
            ],
            details=(Detail(title=text, text=text, command=text),),
        )
        for verdict in ("pass", "fail")
    ]
    return report_of(*gates, text=text)


def as_html(report):
    output = markdown.render(report)
    text = f"{output.summary}\n\n{output.text}"
    return cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE)


def structure(page):
    return re.findall(r"</?(?!code)\w+", page)


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
@example("- [x] 1. # a")
@example("a@.")
def test_a_users_text_adds_no_markup(text):
    assert structure(as_html(report_saying(f"{text}x"))) == structure(as_html(report_saying("x")))


def test_a_users_text_arrives_whole_and_mentions_nobody():
    page = as_html(report_saying("a_b *c* <d> | _e_ @team #12"))
    assert "a_b *c* <d> | _e_ <code>@team</code> <code>#12</code>" in html.unescape(page)


def test_what_a_message_quotes_is_shown_as_code():
    page = as_html(report_saying("put `bot: v2 <b>` in the policy, or `x`."))
    assert "put <code>bot: v2 &lt;b&gt;</code> in the policy, or <code>x</code>." in page


@pytest.mark.parametrize(
    "typed", ["`bot: bots/v11-greedy`", "gatekeeper check --base HEAD~1", "a/" * 50]
)
def test_what_is_to_be_typed_is_never_split(typed):
    for words in range(20):
        assert typed in terminal.wrapped(f"{'word ' * words}so: {typed}", "! ")


def test_a_failure_is_spelt_out_once():
    report = report_of(GateResult(name="build", verdict="fail", summary="a.h:6: no member"))
    for shown in terminal.render(report), screen.render(report), markdown.render(report).summary:
        assert shown.count("no member") == 1


def test_a_check_does_not_promise_its_own_numbers_to_a_local_run():
    report = report_saying("x")
    confirmed = report.model_copy(update={"attempt": Attempt.model_construct(number=1, earlier=())})
    assert "To reproduce it" in markdown.render(report).summary
    assert "gets other seeds" in markdown.render(confirmed).summary


def test_a_terminal_gets_no_escape_sequence():
    for render in terminal.render, screen.render:
        assert "\x1b" not in render(report_saying("\x1b[2JPass"))


def test_a_census_reads_verdict_first_then_rules_then_tables():
    report = report_of(World(pearls=10, elo=150).census(terms_of(), FEATURE))
    output = markdown.render(report)
    assert output.title == f"Pass: {report.reason}"
    assert re.match(r"✅ \*\*Pass: pearls improves: it rises by \d+\.\d+ ± ", output.summary)
    page = as_html(report)
    assert page.index("no harm to score") < page.index("<table>") < page.index("<details>")
    assert page.count("<table>") == len(report.gates[0].tables)
    assert max(map(len, terminal.render(report).splitlines())) <= 80


def test_a_huge_report_fits_with_its_verdict_and_its_command():
    rows = [Row(label="地图" * 20, baseline=1, candidate=2, se=0.1)] * 200
    tables = [Table(title="é", heading="Map", rows=rows, folded=i % 2) for i in range(20)]
    gate = GateResult(name="census", verdict="fail", summary="悪い" * 50_000, tables=tables)
    output = markdown.render(report_of(gate, text="gatekeeper check"))
    assert max(len(output.summary.encode()), len(output.text.encode())) <= 65_535
    assert output.title.startswith("Fail: 悪い")
    assert output.summary.startswith("❌ **Fail: 悪い")
    assert "```\ngatekeeper check\n```" in output.summary
    assert output.summary.endswith("`gatekeeper runs show 7`.")


def crowded(verdict):
    rows = [
        Row(label=f"kpi_{n}", baseline=10, candidate=10 - n / 4, se=1, better="higher")
        for n in range(14)
    ]
    rules = [RuleResult(verdict="pass", summary=f"rule {n} " * 12) for n in range(8)]
    return GateResult(
        name="census",
        verdict=verdict,
        summary="what decided",
        rules=rules,
        notes=(*["A long note. " * 9] * 6, "Alarm: it collapses.", "Play more."),
        tables=[Table(title="KPIs", heading="KPI", of_kpis=True, rows=rows)] * 3,
        details=[Detail(title="Log", text="line\n" * 99, command="again")],
    )


@pytest.mark.parametrize("verdict", ["pass", "fail", "inconclusive"])
def test_a_crowded_report_fits_a_screen_and_leads_with_what_matters(verdict):
    safety = [GateResult(name=f"gate{n}", verdict="pass", summary="fine") for n in range(6)]
    report = report_of(*safety, crowded(verdict))
    lines = screen.render(report).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert lines[:3] == [
        f"{verdict.capitalize()}: what decided",
        "Clearly worse: kpi_13 -3.2 ± 1.0, kpi_12 -3.0 ± 1.0.",
        "! Alarm: it collapses.",
    ]
    assert verdict == "pass" or "  - Play more." in lines
    assert "Clearly worse" in markdown.render(report).summary


def test_a_long_log_is_cut_with_a_mark_and_keeps_its_command():
    report = report_of(crowded("fail").model_copy(update={"tables": (), "rules": ()}))
    lines = screen.render(report).splitlines()
    assert len(lines) <= 24 and {"  line […]", "  again"} <= set(lines)
    assert terminal.render(report).count("  line\n") == 99


def test_each_rule_has_the_numbers_of_its_sentence():
    found = World(pearls=10, elo=150).census(terms_of(), FEATURE)
    improves, *others = found.rules
    row = found.kpis[0]
    assert (improves.metric, improves.se) == ("pearls", row.se)
    assert improves.estimate == pytest.approx(row.candidate - row.baseline)
    assert improves.bound == pytest.approx(float(improves.summary.split()[-1]), abs=0.06)
    assert all(it.metric == "score" and it.bound < it.estimate for it in others) and others


def test_an_unsettled_rule_counts_the_twins_that_it_asks_for():
    runs = (World(seed, pearls=1).census(terms_of(), FEATURE) for seed in range(20))
    found = next(it for it in runs if it.rules[0].more_twins)
    assert f"about {found.rules[0].more_twins:,} more twins" in " ".join(found.notes)
