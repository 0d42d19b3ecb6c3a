"""Contents on disk, named by their SHA-256 and compressed with Zstandard."""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zstandard

from gatekeeper.errors import MachineFault
from gatekeeper.values import sha256

COMPRESSION_LEVEL = 1
"""Replays are most of the bytes, and higher levels cost more time than they save space."""


@dataclass(frozen=True)
class Blobs:
    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def __contains__(self, name: str) -> bool:
        return self.path(name).exists()

    def starting_with(self, start: str) -> str | None:
        """The name of a blob, from its first hexadecimal digits."""
        paths = self.path(start).parent.glob(f"{start}*")
        return next((path.name for path in paths if not path.suffix), None)

    def put(self, contents: bytes) -> str:
        name = sha256(contents)
        try:
            # Its date tells `gc` that it is in use, before any row names it.
            os.utime(self.path(name))
        except FileNotFoundError:
            self.put_compressed(name, zstandard.compress(contents, COMPRESSION_LEVEL))
        return name

    def put_compressed(self, name: str, compressed: bytes) -> None:
        """The caller has checked the name."""
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that no reader and no crash ever sees half a blob.
        partial = path.with_suffix(f".{secrets.token_hex(8)}")
        try:
            partial.write_bytes(compressed)
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise

    def get(self, name: str) -> bytes:
        try:
            with suppress(zstandard.ZstdError):
                contents = zstandard.decompress(self.path(name).read_bytes())
                if sha256(contents) == name:
                    return contents
            # Removed, so that the next `put` of these contents mends it.
            self.path(name).unlink()
        except OSError as error:
            raise MachineFault(f"blob {name[:12]} cannot be read: {error}") from error
        raise MachineFault(f"blob {name[:12]} was damaged; run this again to rebuild it")
