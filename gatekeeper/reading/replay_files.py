"""Finding and reading replay files."""

from pathlib import Path

from gatekeeper.errors import BadInput

SUFFIXES = (".replay", ".gz", ".zst")
MAX_READ = 2**29
"""The most bytes read. No game accepts so many, so a huge file is refused without being read."""


def replay_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file()]
    if not files:
        raise BadInput(f"{path} has no file ending in {', '.join(SUFFIXES)}. Name the replays.")
    return sorted(files)


def read_replay(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_READ)
    except OSError as error:
        raise BadInput(f"{error.strerror}. Check the path.") from None
