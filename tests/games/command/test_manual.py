import pytest

from tests.manual.pages import leading_to
from tests.manual.walkthrough import assert_holds


@pytest.mark.proofs
def test_the_worked_example_goes_as_the_manual_says(tmp_path):
    assert_holds(leading_to("other-games"), tmp_path)
