import pytest

from gatekeeper.games.jobs import Broken
from gatekeeper.gates.frozen import Release, Version, frozen

RELEASED = Version("artifact", "code")
RECOMMENTED = Version("shifted", "code")
DISABLED_CODE = Version("artifact", "more code")
REWRITTEN = Version("other", "other code")
BROKEN = Broken(problem="no main")


@pytest.mark.parametrize(
    ("listed", "established", "before", "after", "verdict"),
    [
        ("artifact", True, RELEASED, RECOMMENTED, "pass"),
        ("artifact", True, RELEASED, DISABLED_CODE, "pass"),
        ("artifact", True, RELEASED, REWRITTEN, "fail"),
        ("artifact", True, RELEASED, BROKEN, "fail"),
        # Once a comment has moved the artifact, later changes are not blocked, nor set free.
        ("artifact", True, RECOMMENTED, RECOMMENTED, "pass"),
        ("artifact", True, RECOMMENTED, REWRITTEN, "fail"),
        ("artifact", True, REWRITTEN, RELEASED, "pass"),
        ("artifact", True, BROKEN, BROKEN, "pass"),
        ("artifact", True, BROKEN, REWRITTEN, "fail"),
        ("wrong", False, RELEASED, RELEASED, "fail"),
        ("artifact", False, BROKEN, BROKEN, "fail"),
        ("artifact", False, RELEASED, RECOMMENTED, "pass"),
        ("artifact", False, None, RECOMMENTED, "fail"),
        ("code", False, None, RECOMMENTED, "pass"),
    ],
)
def test_a_change_answers_for_what_it_does_to_a_release(
    listed, established, before, after, verdict
):
    assert frozen([Release("v1", listed, established, before, after)]).verdict == verdict


def test_an_older_mismatch_is_pointed_out():
    result = frozen([Release("v1", "artifact", True, REWRITTEN, REWRITTEN)])
    assert result.notes == ("v1 lacked its listed hash before this change too.",)


@pytest.mark.parametrize(("compiled", "suggested"), [(True, "artifact"), (False, "code")])
def test_the_suggested_hash_outlasts_a_change_of_line_endings(compiled, suggested):
    result = frozen([Release("v1", None, False, None, Version("artifact", "code", compiled))])
    assert result.details[0].text.endswith(f"v1: {suggested}")
