import cmarkgfm
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.arena.results import WORST_FIRST, GateResult, Row, Table
from gatekeeper.change.plan import Request
from gatekeeper.check.history import Report
from gatekeeper.demo.standin.api import broken_limits
from gatekeeper.github.events import PullChanged
from gatekeeper.jobs.loop import GameCount
from gatekeeper.service.changes import Change, Check, Grant, Obstacle
from gatekeeper.service.conclusions import ending, gate_states

HOSTILE = "<img src=x> [link](http://x) @team #1 **bold** ``` </pre>\n```\n# <b>heading</b>"


def check(draft=False, grants=()):
    event = PullChanged(repository="team/bot", number=1)
    change = Change(event=event, number=1, head_sha="a" * 40, author_sha="a" * 40, draft=draft)
    return Check(change=change, inputs="inputs", subject=1, grants=grants)


def report(verdict, tables=(), needs_approval=(), out_of_attempts=False):
    return Report(
        verdict=verdict,
        reason="the reason",
        partial=False,
        gates=(GateResult(name="census", verdict=verdict, summary="the reason", tables=tables),),
        not_run=(),
        games=GameCount(),
        run=1,
        request=Request(repository="team/bot", change="c", base="b", head="h", command="c"),
        policy="policy",
        policy_digest="0" * 64,
        registration=None,
        registration_name=None,
        attempt=None,
        out_of_attempts=out_of_attempts,
        needs_approval=needs_approval,
    )


def after_pressing(outcome, button, draft=False):
    offers = ending(check(draft), outcome).offers
    grant = Grant(button=button, scope=offers.get(button, "not offered"), login="someone")
    return ending(check(draft, (grant,)), outcome).state


OUTCOMES = st.builds(
    report,
    st.sampled_from(WORST_FIRST),
    needs_approval=st.sampled_from([(), ("It edits the policy.",)]),
    out_of_attempts=st.booleans(),
) | st.builds(Obstacle, kind=st.sampled_from(["outsider", "bad input", "error"]), message=st.text())


@given(OUTCOMES, st.sampled_from(["run", "approve", "attempt", "override"]), st.booleans())
def test_success_takes_a_pass_or_an_override(outcome, button, draft):
    state = after_pressing(outcome, button, draft)
    if getattr(outcome, "verdict", None) == "pass":
        deserved = not outcome.needs_approval or button == "approve"
    else:
        deserved = button == "override" and not draft and getattr(outcome, "kind", "") != "outsider"
    assert (state.conclusion == "success") == deserved
    assert state.conclusion in ("success", "failure", "action_required")
    assert broken_limits(state.fields()) == []


def test_a_huge_overridden_report_fits_with_its_verdict():
    rows = (Row(label="龍", baseline=1, candidate=2),)
    tables = tuple(Table(title="表", heading="Map", rows=rows) for _ in range(1500))
    state = after_pressing(report("fail", tables), "override")
    assert 60_000 < len(state.summary.encode()) <= 65_535
    assert "Fail: the reason" in state.summary[:200]


def test_text_from_a_pull_request_stays_text():
    state = ending(check(), Obstacle(kind="bad input", message=HOSTILE)).state
    page = cmarkgfm.github_flavored_markdown_to_html(state.summary)
    assert page.count("<") == len(["p", "strong", "pre", "code"]) * 2


def test_a_gate_that_no_longer_runs_loses_its_old_pass():
    states = gate_states(report("fail"), {"gatekeeper", "gatekeeper / census", "gatekeeper / cpu"})
    conclusions = {name: state.conclusion for name, state in states.items()}
    assert conclusions == {"gatekeeper / census": "failure", "gatekeeper / cpu": "cancelled"}


def test_the_trial_on_the_same_commit_is_no_gate():
    assert set(gate_states(report("pass"), {"gatekeeper trial"})) == {"gatekeeper / census"}
