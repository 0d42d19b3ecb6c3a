"""Repositories that keep a folder for each version of a bot."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from gatekeeper.change.tree import Tree, joined

Fingerprints = Mapping[str, str | None]
"""A fingerprint for each of a bot's files, so that a file which versions share is read once."""
LEAST_LIKENESS = 1 / 3
"""The least share of lines that a version has in common with its parent."""


def in_order(folders: Iterable[str]) -> list[str]:
    """Sort folders by their numbers, so that v9 comes before v10."""
    return sorted(folders, key=lambda it: re.sub(r"\d+", lambda n: n[0].zfill(20), it))


def lines_of_versions(folders: Sequence[str]) -> dict[str, list[str]]:
    """Group the folders that are numbered versions of one bot, by the pattern that names them."""
    found = defaultdict(list)
    for folder in in_order(folders):
        # A number in a folder above all the bots, such as a season's, is not a version's.
        stems = (folder[: number.start()] for number in re.finditer(r"\d+", folder))
        if (
            stem := next((it for it in stems if _numbers_after(it, folders) > 1), None)
        ) is not None:
            found[f"{glob.escape(stem)}[0-9]*"].append(folder)
    # Beside another bot, two numbered ones may as well be its sparring partners.
    least = 2 if sum(map(len, found.values())) == len(folders) else 3
    return {pattern: line for pattern, line in found.items() if len(line) >= least}


def parent_of(
    folder: str, files: Fingerprints, merged: Tree, versions: Mapping[str, Fingerprints], base: Tree
) -> str:
    """Find the base's version that a new one was made from: the most alike, or else the newest."""
    known: dict[str | None, frozenset[int]] = {}

    def lines(tree: Tree, folder: str, files: Fingerprints) -> set[int]:
        for name, fingerprint in files.items():
            if fingerprint not in known:
                entry = tree.entry(joined(folder, name))
                text = entry if isinstance(entry, bytes) else b""
                known[fingerprint] = frozenset(map(hash, text.splitlines()))
        return set().union(*(known[it] for it in files.values()))

    ours = lines(merged, folder, files)

    @cache
    def likeness(folder: str) -> float:
        theirs = lines(base, folder, versions[folder])
        return len(ours & theirs) / max(len(ours | theirs), 1)

    newest_first = in_order(versions)[::-1]
    closest = max(newest_first, key=likeness)
    return closest if likeness(closest) >= LEAST_LIKENESS else newest_first[0]


def _numbers_after(stem: str, folders: Sequence[str]) -> int:
    found = (re.match(r"\d[^/]*", it.removeprefix(stem)) for it in folders if it.startswith(stem))
    return len({it[0] for it in found if it})
