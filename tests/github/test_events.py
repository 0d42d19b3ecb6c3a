import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.errors import BadInput
from gatekeeper.github import events

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


def parse(name, **payload):
    body = json.dumps({"repository": {"full_name": "team/bot"}, **payload}).encode()
    return events.parse(name, "application/json", body)


def test_the_signature_is_that_of_githubs_documentation():
    expected = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert events.signature("It's a Secret to Everybody", b"Hello, World!") == expected


@pytest.mark.parametrize(
    ("action", "changes", "matters"),
    [("edited", {"base": {}}, True), ("edited", {"title": {}}, False), ("labeled", None, False)],
)
def test_an_edit_matters_only_if_the_base_changed(action, changes, matters):
    event = parse("pull_request", action=action, changes=changes, pull_request={"number": 1})
    assert (event is not None) == matters


@given(JSON)
def test_a_field_that_is_not_needed_may_hold_anything(junk):
    pull = {"number": 7, "head": junk}
    event = parse(
        "pull_request", action="opened", pull_request=pull, sender=junk, installation=None
    )
    assert event == events.PullChanged(repository="team/bot", number=7)


@given(st.sampled_from(events.SUBSCRIBED), st.sampled_from(["opened", "rerequested"]), JSON)
def test_a_malformed_event_is_bad_input_or_is_ignored(name, action, junk):
    with suppress(BadInput):
        assert parse(name, action=action, **{name: junk}) is None
