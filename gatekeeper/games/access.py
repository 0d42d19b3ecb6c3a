"""What a game's commands may reach on this machine."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gatekeeper.errors import BadInput
from gatekeeper.games.cache import made
from gatekeeper.values import Value, digest

if TYPE_CHECKING:
    from gatekeeper.settings import Settings

_LIVE_FOLDERS = Path("/proc"), Path("/sys"), Path("/dev"), Path("/run")
_BASE_PYTHON = re.compile(r"^home *= *(/.*/bin)$", re.MULTILINE)
_INCIDENTAL = {".git", "__pycache__"}


class Access(Value):
    """The process that runs commands has a home and settings of its own, so it is sent this."""

    home: Path
    """The user's home folder."""
    cache: Path
    state: tuple[Path, ...]
    """Gatekeeper's own files. No command sees them, whatever folder they lie in."""
    temporary: Path
    """The folder that holds other jobs' folders."""
    folders: tuple[Path, ...] | None = None
    """An operator's list of what commands may read. Without one, the policy and PATH decide."""
    unconfined: str = ""
    """The reason why commands run unconfined, if they do."""

    @classmethod
    def of_user(cls, settings: "Settings") -> Self:
        state = [settings.home, settings.cache, settings.github_private_key_file]
        if (settings.database_url or "").startswith("sqlite"):
            database = str(settings.database_url).partition(":///")[2]
            state += [Path(database + ending) for ending in ("", "-wal", "-shm")]
        return cls(
            home=Path.home(),
            cache=settings.cache,
            state=tuple(path.resolve() for path in state if path),
            temporary=Path(tempfile.gettempdir()).resolve(),
        )

    @classmethod
    def of_worker(cls, settings: "Settings", folders: Sequence[Path]) -> Self:
        """A worker always confines, and shows only the operator's folders. Raises BadInput."""
        access = cls.of_user(settings)
        return access.model_copy(update={"folders": tuple(map(access.checked, folders))})

    def checked(self, name: str | Path) -> Path:
        """The path of a folder or file that someone asks to show. Raises BadInput."""
        path = self._expanded(name)
        if not path.exists():
            raise BadInput(f"Commands are to read {name}, which is not on this machine.")
        if refusal := self._refusal(path):
            raise BadInput(f"Commands may not read {name}: {refusal}.")
        return path

    def readable(self, named: Sequence[str], programs: Sequence[Path]) -> list[Path]:
        """What commands see besides the system, given a policy's paths and its programs."""
        if self.folders is not None:
            return list(self.folders)
        folders = [*map(Path, os.get_exec_path()), *(program.parent for program in programs)]
        found = [*programs, *(path for folder in folders for path in _installations(folder))]
        # This one looks like an installation, but it also holds other programs' private data.
        shared = self.home / ".local"
        safe = [path for path in found if path != shared and not self._refusal(path)]
        return [*safe, *map(self.checked, named)]

    def fingerprint(self, named: Sequence[str]) -> str:
        """A hash of what those paths hold. It is empty where they are not the ones shown."""
        if self.folders is not None or not named:
            return ""
        tops = [path.resolve() for path in map(self._expanded, named) if not self._refusal(path)]
        return digest([self._hash(top) for top in tops if top.exists()])

    def _hash(self, top: Path) -> str:
        """Files are read again only when one has been touched, since an engine can be large."""
        paths = list(self._files(top))
        stats = [(it.st_ino, it.st_size, it.st_ctime_ns) for it in map(Path.lstat, paths)]

        def write(entry: Path) -> None:
            entry.write_text(digest([(ascii(str(it.relative_to(top))), _held(it)) for it in paths]))

        name = digest(ascii(list(map(str, paths))), stats)
        return made(self.cache, f"fingerprints/{name}", write).read_text()

    def _files(self, path: Path) -> Iterator[Path]:
        if path.is_symlink() or path.is_file():
            yield path
            return
        with suppress(OSError):
            for child in sorted(path.iterdir()):
                if child.name not in _INCIDENTAL and child not in (*self.state, self.temporary):
                    yield from self._files(child)

    def _expanded(self, name: str | Path) -> Path:
        path = Path(name)
        path = self.home.joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else path
        return Path(os.path.normpath(path.absolute()))

    def _refusal(self, path: Path) -> str:
        real = path.resolve()
        if self.home.resolve().is_relative_to(real):
            return "that would show the whole home folder. Name the engine's own folder"
        if real in (self.temporary, Path("/tmp")):
            return "other jobs have their folders there. Name the engine's own folder"
        if any(map(real.is_relative_to, self.state)):
            return "Gatekeeper keeps its own files there"
        if any(map(real.is_relative_to, _LIVE_FOLDERS)):
            return "that would show this machine's processes, devices or sockets"
        return ""


def _installations(folder: Path) -> list[Path]:
    """What the programs in a folder need in order to run, for the layouts that say so."""
    top = folder.absolute().parent
    with suppress(OSError, ValueError):
        if base := _BASE_PYTHON.search((top / "pyvenv.cfg").read_text()):
            # A virtual environment's Python is a link to one of these, which may be links too.
            pythons = [it for it in Path(base[1]).glob("python*") if it.is_file()]
            return [
                top,
                Path(base[1]).parent,
                *pythons,
                *(it.resolve().parents[1] for it in pythons),
            ]
    with suppress(OSError):
        beside = {path.name for path in top.iterdir()}
        is_manager = folder.name == "shims" and "shims" in beside
        if is_manager or (folder.name == "bin" and {"lib", "include"} <= beside):
            return [top]
    return []


def _held(path: Path) -> str:
    if path.is_symlink():
        return ascii(str(path.readlink()))
    with suppress(PermissionError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
