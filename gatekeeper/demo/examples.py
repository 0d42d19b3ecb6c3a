"""The example bots, and three changes to one of them that deserve three different answers."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.starters import protocol_helper
from gatekeeper.values import Value

BOTS = Path(__file__).with_name("bots")

_FOLDERS = {
    "forager": ("forager",),
    "forager_py": ("forager_py",),
    "grazer": ("sparring", "grazer"),
    "rammer": ("sparring", "rammer"),
}
NAMES = tuple(_FOLDERS)

MAPS = ("Colosseum", "default_small", "trophy", "autarky")
"""Small maps on which the example bots are evenly matched, and each change shows its effect."""


def example(name: str) -> dict[str, bytes]:
    """A bot that is ready to build, with the protocol helper of the installed toolkit."""
    files = {
        path.name: path.read_bytes()
        for folder in _FOLDERS[name]
        for path in sorted((BOTS / folder).glob("*.*"))
    }
    return files | protocol_helper(read_manifest(files).language)


class Change(Value):
    """A pull request against the forager, and the claim that its author registers."""

    branch: str
    title: str
    switch: str
    target: str
    pattern: str

    @property
    def files(self) -> dict[str, bytes]:
        """The forager's files after the change."""
        patch = BOTS / "changes" / f"{self.branch}.patch"
        # Neither the user's settings nor a repository above the folder may affect the result.
        isolated = {
            "PATH": os.environ["PATH"],
            "GIT_DIR": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        with TemporaryDirectory() as folder:
            for name, contents in example("forager").items():
                Path(folder, name).write_bytes(contents)
            subprocess.run(["git", "apply", patch], cwd=folder, env=isolated, check=True)
            return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


GAIN = Change(
    branch="keep-room",
    title="Keep room to move",
    switch="KEEP_ROOM",
    target="rounds_survived",
    pattern="dragons follow pearls into pockets and wall themselves in",
)
# The sprint looks out for dragons and forgets about kelp.
HARM = Change(
    branch="sprint",
    title="Sprint with the free steps",
    switch="SPRINT",
    target="pearls_by_100",
    pattern="rivals reach contested pearls first",
)
# Its switch is off, but it also retunes WANDER. Only headers change.
LEAK = Change(
    branch="ripe-beds",
    title="Prepare to head for ripening beds",
    switch="RIPE_BEDS",
    target="pearls_by_100",
    pattern="dragons walk away from beds that are about to spawn",
)
CHANGES = (GAIN, HARM, LEAK)
