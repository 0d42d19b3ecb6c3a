"""Running this checkout and an earlier commit side by side, and counting their core time."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from gatekeeper.games.registry import native_code
from gatekeeper.settings import Settings
from tests.repositories import GIT_ENV

BEFORE = "6686de1"
"""The last commit without lean modules, native code or short games."""
CHECKOUT = Path(__file__).parent.parent
_FIX_SEEDS = """
from gatekeeper.settings import Settings
from gatekeeper.store import store, tables
store.Store.open(Settings().home).insert_once(tables.secrets, name="seeds", value="benchmark")
"""


@dataclass(frozen=True)
class Version:
    """Gatekeeper, with an empty store and no bot compiled to native code."""

    name: str
    source: Path
    folder: Path

    @classmethod
    def of(cls, name: str, scratch: Path, commit: str = "", native: bool = False) -> "Version":
        folder, cache = scratch / name, Settings().cache
        (folder / "cache").mkdir(parents=True)
        if native:
            native_code(cache, fetch=True)
        # The compiler and the interpreter are prepared once a machine, and are not charged.
        for part in ["modules", "python"] + ["tools"] * native:
            (cache / part).mkdir(parents=True, exist_ok=True)
            (folder / "cache" / part).symlink_to(cache / part)
        if commit:
            tree = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
            subprocess.run(["tar", "-x"], input=tree, cwd=folder, check=True)
        version = cls(name, folder if commit else CHECKOUT, folder)
        version.python(folder, "-c", _FIX_SEEDS)
        return version

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def python(self, cwd: Path, *arguments: object) -> tuple[float, str]:
        """The core-seconds of the process and of all that it started, and what it printed."""
        places = {"GATEKEEPER_HOME": self.home, "GATEKEEPER_CACHE": self.folder / "cache"}
        settings = {**os.environ, **GIT_ENV, **places, "PYTHONPATH": self.source}
        command = [sys.executable, "-P", *map(str, arguments)]
        with TemporaryFile("w+") as said, TemporaryFile("w+") as log:
            process = subprocess.Popen(command, cwd=cwd, env=settings, stdout=said, stderr=log)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            said.seek(0), log.seek(0)
            printed = said.read()
            assert printed or not process.returncode, log.read()
        return usage.ru_utime + usage.ru_stime, printed

    def gatekeeper(self, cwd: Path, *arguments: object) -> tuple[float, dict]:
        seconds, printed = self.python(cwd, "-m", "gatekeeper", *arguments, "--jobs=1", "--json")
        return seconds, json.loads(printed)


def side_by_side(work: Callable[[Version], object], versions: Iterable[Version]) -> list:
    """All at once, so that each meets the same load."""
    with ThreadPoolExecutor() as pool:
        return [*pool.map(work, versions)]
