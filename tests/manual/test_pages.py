"""The manual's commands exist, its links lead somewhere, its tables are current, and it works."""

import re

import pytest

from gatekeeper.settings import Settings
from tests.manual.pages import PAGES, ROOT, STORY, leading_to
from tests.manual.reference import TOP, regenerated
from tests.manual.walkthrough import BLOCK, assert_holds

# At the start of a line of code or of a code span, and up to its end or to a remark beside it.
COMMAND = re.compile(r"(?:^|`|&& |\$ )gatekeeper ([a-z](?:[^`#&\n ]| (?! ))*)", re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@each_page
def test_every_command_and_option_exists(page):
    for line in COMMAND.findall(page.read_text()):
        command, words = TOP, line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for it in command.params for name in (*it.opts, *it.secondary_opts)}
        assert set(re.findall(r"--[a-z][a-z-]*", line)) <= {"--help", *known}, line


@each_page
def test_every_link_leads_to_a_file_and_its_heading(page):
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_the_generated_tables_are_current(page):
    text = page.read_text()
    assert text == regenerated(text), "Run: make docs"


@each_page
def test_every_source_file_that_is_named_exists(page):
    folders = "|".join(it.name for it in (ROOT / "gatekeeper").iterdir() if it.is_dir())
    for path in re.findall(rf"`((?:tests|{folders})/[\w/.]+)`", page.read_text()):
        assert (ROOT / path).exists() or (ROOT / "gatekeeper" / path).exists(), path


def test_every_setting_is_described():
    text = "".join(page.read_text() for page in PAGES if page.parent.name == "docs")
    described = re.findall(r"`(?:GATEKEEPER_)?([A-Z_]+)`", text)
    assert {name.upper() for name in Settings.model_fields} <= set(described)


def test_the_readmes_report_is_from_a_worked_example():
    [excerpt] = re.findall(r"```\n(Pass: .*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    whole = (ROOT / "docs/daily-loop.md").read_text()
    assert set(excerpt.splitlines()) <= set(whole.splitlines())


def test_a_first_check_goes_as_the_manual_says(tmp_path):
    assert_holds(leading_to(STORY[0]), tmp_path)


@pytest.mark.proofs
def test_so_does_the_whole_story(tmp_path):
    assert_holds(leading_to(STORY[-1]), tmp_path)
