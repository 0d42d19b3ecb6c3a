"""Contents on disk, named by their SHA-256 and compressed with Zstandard."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zstandard

from gatekeeper import disk
from gatekeeper.errors import MachineFault
from gatekeeper.values import sha256

COMPRESSION_LEVEL = 1
"""The level is low, since replays are most of the bytes and compress little further."""
MAX_BYTES = 2**31
"""The largest blob that is unpacked, since a damaged header can claim any size."""


@dataclass(frozen=True)
class Blobs:
    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def __contains__(self, name: str) -> bool:
        """Whether the blob's file exists. It is not read, so it may still prove damaged."""
        with suppress(FileNotFoundError):
            return self.path(name).stat().st_size > 0
        return False

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self.folder.glob("*/*") if not path.suffix)

    def starting_with(self, start: str) -> str | None:
        """The name of a blob, from its first hexadecimal digits."""
        paths = self.path(start).parent.glob(f"{start}*")
        return next((path.name for path in paths if not path.suffix), None)

    def put(self, contents: bytes) -> str:
        name = sha256(contents)
        if self.is_whole(name):
            with suppress(FileNotFoundError):
                # Its date tells `gc` that it is in use, before any row names it.
                os.utime(self.path(name))
                return name
        self.put_compressed(name, zstandard.compress(contents, COMPRESSION_LEVEL))
        return name

    def put_compressed(self, name: str, compressed: bytes) -> None:
        """Stores a blob that is already compressed. The caller must have checked its name."""
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        disk.write(self.path(name), compressed)

    def get(self, name: str) -> bytes:
        try:
            if (contents := unpacked(name, self.path(name).read_bytes())) is not None:
                return contents
            # All damaged blobs go now. Damage seldom comes alone, and each would end another run.
            self.remove_damaged()
        except OSError as error:
            raise MachineFault(f"blob {name[:12]} cannot be read: {error}") from error
        raise MachineFault(f"blob {name[:12]} was damaged; run this again to rebuild it")

    def whole(self, name: str) -> bytes | None:
        """The blob as it is on disk, unless it is missing or damaged."""
        with suppress(FileNotFoundError):
            compressed = self.path(name).read_bytes()
            return None if unpacked(name, compressed) is None else compressed
        return None

    def is_whole(self, name: str) -> bool:
        return self.whole(name) is not None

    def remove_damaged(self) -> int:
        """Removes the damaged blobs and returns their number. Their jobs are then done again."""
        damaged = [name for name in self if not self.is_whole(name)]
        for name in damaged:
            self.path(name).unlink(missing_ok=True)
        return len(damaged)


def unpacked(name: str, compressed: bytes, limit: int = MAX_BYTES) -> bytes | None:
    """A blob's contents, or None if they are over the limit or do not match the name."""
    with suppress(zstandard.ZstdError):
        if 0 <= zstandard.frame_content_size(compressed) <= limit:
            contents = zstandard.decompress(compressed)
            return contents if sha256(contents) == name else None
    return None
