"""Follows a page of the manual as its reader would, by running the page's own blocks.

These blocks take part, in the order of the page:

- `console`. Each line that starts with `$ ` is a command, and the lines under it are its standard
  output. A command must exit with 0, unless it ends in `# exits with N`. Output that is left out
  is not compared, and a last line of `...` stands for the rest.
- Any block with `file=PATH` after its language. It is written to that file.
- `diff file=PATH`. Its old lines, which must occur once in the file, are replaced by its new ones.

Figures depend on the seeds and the machine, so only the words of the output are compared.
"""

import re
import subprocess
import sys
from pathlib import Path

from gatekeeper.store.store import Store
from tests.games.kaggle.teams import ENGINE
from tests.repositories import Gatekeeper, fix_seeds

BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
REST = "...\n"
QUIET_TOOLKIT = {"UNSWBC_NO_UPDATE": "1", "UNSWBC_NO_VSCODE": "1", "UNSWBC_NO_WARM": "1"}
"""It then asks no server, installs nothing in an editor, and prepares no compiler of its own."""


class Reader:
    """One terminal, which keeps its folder, its variables and its store from page to page."""

    def __init__(self, scratch: Path):
        self.folder = scratch / "work"
        self.folder.mkdir()
        self._state = scratch / "state.sh"
        self._state.touch()
        gatekeeper = Gatekeeper(scratch / "home")
        store = Store.open(gatekeeper.home)
        fix_seeds(store)
        store.db.dispose()
        # Once `make kaggle` has run, `python3` is the one that has kaggle-environments.
        path = f"{ENGINE}/bin:{Path(sys.executable).parent}:{gatekeeper.env['PATH']}"
        self._env = gatekeeper.env | QUIET_TOOLKIT | {"PATH": path}

    def follow(self, page: str) -> str:
        """The page, with the output that its commands print now."""
        return BLOCK.sub(self._block, page)

    def _block(self, block: re.Match[str]) -> str:
        language, name, body = block.groups()
        if language == "console":
            return f"```console\n{STEP.sub(self._step, body)}```"
        if name:
            file = self.folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(_patched(file.read_text(), body) if language == "diff" else body)
        return block[0]

    def _step(self, step: re.Match[str]) -> str:
        command, shown = step.groups()
        lines = [f"{line.rstrip()}\n" for line in self._run(command).rstrip().splitlines()]
        if shown.endswith(REST):
            lines = [*lines[: shown.count("\n") - 1], REST]
        return f"$ {command}\n{''.join(lines) if shown else ''}"

    def _run(self, command: str) -> str:
        script = f'. "$0"; trap \'{{ export -p; echo "# $PWD"; }} > "$0"\' EXIT\n{command}'
        done = subprocess.run(
            ["bash", "-c", script, self._state],
            cwd=self.folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        stated = re.search(r"# exits with (\d)$", command)
        expected = int(stated[1]) if stated else 0
        assert done.returncode == expected, f"{command}\n{done.stdout}{done.stderr}"
        self.folder = Path(self._state.read_text().splitlines()[-1].removeprefix("# "))
        return done.stdout


def _patched(text: str, diff: str) -> str:
    lines = diff.splitlines()
    old, new = ("".join(f"{it[1:]}\n" for it in lines if it[:1] != mark) for mark in "+-")
    assert text.count(old) == 1, f"These lines do not occur exactly once:\n{old}"
    return text.replace(old, new)


def words(page: str) -> list[str]:
    """Without figures, hashes and the layout that depends on their widths."""
    return [word for word in re.findall(r"\w+", page) if not re.search(r"\d", word)]


def assert_holds(pages: list[Path], scratch: Path) -> None:
    reader = Reader(scratch)
    for page in pages:
        text = page.read_text()
        advice = f"{page.name} shows other output. Run: python -m tests.manual {page.stem}"
        assert words(reader.follow(text)) == words(text), advice
