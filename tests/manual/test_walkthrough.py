"""A page that is wrong fails its test."""

import pytest

from tests.manual.walkthrough import Reader, assert_holds

PAGE = """\
```console
$ mkdir inner && cd inner && export GREETING=hello
```
```text file=notes.txt
one
two
three
```
```diff file=notes.txt
 one
-two
+took 17 s
```
```console
$ echo $GREETING; cat ../inner/notes.txt
hello
one
took 20 s
...
$ false  # exits with 1
```
"""


def follow(text, folder):
    (page := folder / "page.md").write_text(text)
    assert_holds([page], folder)


def test_a_page_holds_whatever_its_figures(tmp_path):
    follow(PAGE, tmp_path)


def test_following_a_page_pastes_in_its_output(tmp_path):
    assert Reader(tmp_path).follow(PAGE) == PAGE.replace("took 20 s", "took 17 s")


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("\nhello\n", "\ngoodbye\n", "shows other output"),
        ("...\n", "", "shows other output"),
        ("  # exits with 1", "", "false"),
        ("-two", "-four", "exactly once"),
    ],
)
def test_a_wrong_page_fails(tmp_path, right, wrong, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow(PAGE.replace(right, wrong), tmp_path)
