"""Brings the manual up to date: python -m tests.manual [PAGE]...

It writes the generated reference again. It also follows each page that is named, such as
`releasing`, and pastes in what the page's commands print now.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.manual.pages import PAGES, leading_to
from tests.manual.reference import regenerated
from tests.manual.walkthrough import Reader

for page in PAGES:
    page.write_text(regenerated(page.read_text()))
for name in sys.argv[1:]:
    with TemporaryDirectory() as scratch:
        reader = Reader(Path(scratch))
        for page in leading_to(name):
            page.write_text(reader.follow(page.read_text()))
