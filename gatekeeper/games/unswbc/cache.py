"""Keeping the cache of compiled modules and Python bots from growing for ever."""

import secrets
import shutil
from pathlib import Path

_ENTRIES = "modules/wasmtime-*/*", "python/*", "preprocessed/*"


def prune(cache: Path, unused_since: float) -> int:
    """Returns the bytes that were freed. Each use of an entry renews its date."""
    freed = 0
    for entry in [entry for pattern in _ENTRIES for entry in cache.glob(pattern)]:
        try:
            if entry.stat().st_mtime < unused_since:
                freed += _remove(entry)
        except FileNotFoundError:
            continue
    return freed


def _remove(entry: Path) -> int:
    size = sum(file.stat().st_size for file in (entry, *entry.rglob("*")) if file.is_file())
    if entry.is_dir():
        # Half a folder would be taken for a whole bot, and its crash for the bot's fault.
        shutil.rmtree(entry.rename(entry.with_suffix(f".{secrets.token_hex(8)}")))
    else:
        entry.unlink()
    return size
