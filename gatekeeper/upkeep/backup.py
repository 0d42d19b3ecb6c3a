"""Backups. A folder holds one: the database as a SQLite file, the blobs, and the App's credentials.

Nothing in it is replaced until its replacement has been written and read back. Rows are copied one
by one, so that a backup of either kind of database restores into either.
"""

import hashlib
import itertools
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from gatekeeper import disk
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.github.setup import KEY_FILE, SETTINGS_FILE
from gatekeeper.service.checks import Checks
from gatekeeper.settings import Settings, variable
from gatekeeper.store import damage, tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.database import MIGRATION_LOCK, only_service
from gatekeeper.store.store import DATABASE_FILE, Store
from gatekeeper.upkeep.retention import HASH, collecting, hashes_in
from gatekeeper.wording import counted

SUMS_FILE = "SHA256SUMS"
BLOBS_FILE = "blobs.txt"
"""This file lists the blobs, so that a restore can tell when one is missing."""
DAMAGED_FILES = "damaged-*.sqlite"
CREDENTIALS = KEY_FILE, SETTINGS_FILE


@dataclass(frozen=True)
class Copied:
    runs: int
    blobs: int
    damaged_blobs: int
    """The number of blobs that were left out because they are damaged or missing."""
    set_aside: Path | None = None
    """Where a restore has put what it replaced."""
    damaged_backup: Path | None = None
    """The database of an earlier backup that was found damaged."""

    @property
    def summary(self) -> str:
        lines = [f"{counted(self.runs, 'run')} and {counted(self.blobs, 'blob')}."]
        if self.damaged_blobs:
            lost = counted(self.damaged_blobs, "damaged or missing blob")
            lines.append(f"Left out {lost}. Check that disk.")
        if self.damaged_backup:
            lines.append(
                f"An earlier backup here was damaged, and its database is {self.damaged_backup}. "
                "Check that disk. No old blob leaves the folder until you delete that file."
            )
        if self.set_aside:
            lines.append(f"What was there before is in {self.set_aside}.")
        return "\n".join(lines)


def back_up(settings: Settings, folder: Path) -> Copied:
    """Copies the store into the folder. The service may go on running meanwhile."""
    home, folder = settings.home, folder.resolve()
    if not (settings.database_url or (home / DATABASE_FILE).exists()):
        raise BadInput(f"There is no store in {home} to back up. Check GATEKEEPER_HOME.")
    if folder.is_relative_to(home.resolve()) or (folder / MIGRATION_LOCK).exists():
        raise BadInput(f"{folder} is part of a store. Choose a folder apart, on another disk.")
    if folder.is_file():
        raise BadInput(f"{folder} is a file. A backup needs a folder.")
    vouched = _sums(folder) or DATABASE_FILE
    if not (folder / DATABASE_FILE).exists() and DATABASE_FILE not in vouched:
        raise BadInput(f"{folder} has the {SUMS_FILE} of other files. Choose an empty folder.")
    with _opened(home, settings.database_url) as store, collecting(store):
        if problem := damage.find(store.db):
            raise MachineFault(f"{problem} Nothing was backed up.")
        _require_successor(store, folder)
        with _draft_in(folder) as draft:
            return _write(store, home, draft, folder)


def restore(settings: Settings, folder: Path) -> Copied:
    """The backup is verified and copied before anything is replaced, and nothing is deleted."""
    home = settings.home
    if folder.resolve() == home.resolve():
        raise BadInput(f"{folder} is the store itself. Name the folder of a backup.")
    _require_sums(folder)
    with _readable(folder) as backup:
        if settings.database_url:
            _require_empty(settings)
        home.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
        with only_service(home, "Stop it first."), _draft_in(home) as draft:
            kept = Blobs(folder / "blobs")
            listed = {*kept, *HASH.findall(_text(folder / BLOBS_FILE))}
            blobs, damaged = _copy_blobs(kept, Blobs(home / "blobs"), listed)
            names = _copy_credentials(folder, draft)
            _point_at_the_key(draft / SETTINGS_FILE, home / KEY_FILE)
            # GitHub may show later checks than these by now.
            Checks(backup).distrust_all()
            with _opened(draft, settings.database_url) as store:
                _copy_rows(backup, store)
            replaced = [home / name for name in names]
            if not settings.database_url:
                names.append(DATABASE_FILE)
                # A database's log would be mixed into whichever took its name.
                replaced += home.glob(f"{DATABASE_FILE}*")
            aside = _set_aside(home, replaced)
            for name in names:
                disk.publish(draft / name, home / name)
            return Copied(len(_runs(backup)), blobs, damaged, aside)


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    shutil.rmtree(draft := folder / ".draft", ignore_errors=True)
    try:
        folder.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
        draft.mkdir(disk.PRIVATE)
    except OSError as error:
        raise BadInput(f"Nothing can be written in {folder}: {error.strerror}.") from error
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write(store: Store, home: Path, draft: Path, folder: Path) -> Copied:
    with _opened(draft) as copy:
        _copy_rows(store, copy)
        runs, named = len(_runs(copy)), _named_blobs(copy)
    # The blobs are copied after the database, so that all that it names are included.
    kept = Blobs(folder / "blobs")
    blobs, damaged = _copy_blobs(store.blobs, kept, present := {*store.blobs})
    damaged_backup = max(folder.glob(DAMAGED_FILES), default=None)
    spent = set() if damaged_backup else {*kept} - named - present
    (draft / BLOBS_FILE).write_text("".join(f"{name}\n" for name in sorted({*kept} - spent)))
    names = [*_copy_credentials(home, draft), BLOBS_FILE, DATABASE_FILE]
    sums = "".join(_sum(draft / name) for name in names)
    # While the files are being replaced, the sums accept both the old ones and the new ones.
    old = (folder / name for name in names if (folder / name).exists())
    vouched = _sums(folder) or "".join(map(_sum, old))
    disk.write(folder / SUMS_FILE, (vouched + sums).encode())
    for name in names:
        # A different credential is kept, since only GitHub could tell which one is good.
        if name in CREDENTIALS and (folder / name).exists() and _sum(folder / name) not in sums:
            (folder / name).replace(folder / f"{name}.earlier")
        (draft / name).chmod(disk.PRIVATE_FILE)
        disk.publish(draft / name, folder / name)
    others = (folder / name for name in CREDENTIALS if name not in names)
    sums += "".join(_sum(it) for it in others if it.exists())
    disk.write(folder / SUMS_FILE, sums.encode())
    for name in spent:
        kept.path(name).unlink()
    return Copied(runs, blobs, damaged, damaged_backup=damaged_backup)


def _copy_credentials(source: Path, draft: Path) -> list[str]:
    names = [name for name in CREDENTIALS if (source / name).exists()]
    for name in names:
        disk.write(draft / name, (source / name).read_bytes())
    return names


def _point_at_the_key(settings_file: Path, key: Path) -> None:
    """Rewrites the path of the App's key in restored settings, since the home may have moved."""
    name = variable("github_private_key_file")
    if old := re.search(rf"(?m)^{name}=.*/{re.escape(KEY_FILE)}'?$", text := _text(settings_file)):
        disk.write(settings_file, text.replace(old[0], f"{name}={shlex.quote(str(key))}").encode())


def _require_successor(store: Store, folder: Path) -> None:
    """Refuses to replace a backup that holds something which the store lacks.

    That happens when the store is new, is another team's, or came from an older backup.
    """
    if not (folder / DATABASE_FILE).exists():
        return
    try:
        with _readable(folder) as earlier:
            if _identity(earlier) - _identity(store):
                raise BadInput(
                    f"The backup in {folder} has runs, releases or secrets that this store lacks, "
                    "so it was left as it is. Check GATEKEEPER_HOME, or choose another folder."
                )
        _require_sums(folder)
    except _Damaged:
        # The damaged database is kept, since it may hold readable rows that this store lacks.
        shutil.copy(folder / DATABASE_FILE, _unused(folder, DAMAGED_FILES))


def _identity(store: Store) -> set[tuple[object, ...]]:
    """The rows that are never removed or changed, by which a store is recognised."""
    secrets, releases = tables.secrets.c["name", "value"], tables.releases.primary_key
    with store.db.connect() as connection:
        found = (connection.execute(sa.select(*columns)).all() for columns in (secrets, releases))
        return {*map(tuple, itertools.chain(*found)), *_runs(store)}


def _runs(store: Store) -> set[tuple[object, ...]]:
    with store.db.connect() as connection:
        return {*map(tuple, connection.execute(sa.select(*tables.runs.c["id", "created_at"])))}


def _require_empty(settings: Settings) -> None:
    with _opened(settings.home, settings.database_url) as store, store.db.connect() as connection:
        if any(connection.execute(it.select()).first() for it in tables.metadata.sorted_tables):
            raise BadInput(
                "The database of GATEKEEPER_DATABASE_URL is not empty. Restore into a new one."
            )


class _Damaged(BadInput):
    def __init__(self, folder: Path, problem: str):
        super().__init__(f"The backup in {folder} is damaged, and nothing was restored: {problem}")


def _require_sums(folder: Path) -> None:
    """Checks the backup's files against their sums. A backup that was made by hand has none."""
    for name in (DATABASE_FILE, BLOBS_FILE, *CREDENTIALS) if (folder / SUMS_FILE).exists() else ():
        if (folder / name).exists() and _sum(folder / name) not in _sums(folder):
            raise _Damaged(
                folder,
                f"{name} does not match {SUMS_FILE}. If you have no other backup, delete "
                f"{SUMS_FILE} and try again: the rows' own checksums are still tested.",
            )


@contextmanager
def _readable(folder: Path) -> Iterator[Store]:
    """Opens a copy of the backup's database, since opening it may migrate it."""
    file = folder / DATABASE_FILE
    if not file.is_file():
        raise BadInput(f"There is no backup in {folder}: it has no {DATABASE_FILE}.")
    if not file.stat().st_size:
        raise _Damaged(folder, "its database is empty.")
    with disk.scratch() as scratch:
        for part in folder.glob(f"{DATABASE_FILE}*"):
            shutil.copyfile(part, scratch / part.name)
        try:
            store = Store.open(scratch)
        except BadInput as error:
            if isinstance(error.__cause__, sa.exc.DBAPIError):
                raise _Damaged(folder, f"{error.__cause__.orig}.") from error
            raise
        try:
            if damage.find(store.db):
                raise _Damaged(folder, "its database fails its checks.")
            yield store
        finally:
            store.db.dispose()


@contextmanager
def _opened(home: Path, url: str | None = None) -> Iterator[Store]:
    store = Store.open(home, url)
    try:
        yield store
    finally:
        store.db.dispose()


def _copy_rows(source: Store, target: Store) -> None:
    """Copies the rows as they stood at one moment. Sign-ins are left out."""
    with source.db.connect() as reading, target.db.begin() as writing:
        if source.db.dialect.name == "sqlite":
            reading.exec_driver_sql("BEGIN")
        else:
            reading.execution_options(isolation_level="REPEATABLE READ")
        for table in (it for it in tables.metadata.sorted_tables if it is not tables.sessions):
            rows = reading.execute(table.select().execution_options(yield_per=damage.BATCH))
            for batch in rows.mappings().partitions():
                writing.execute(table.insert(), [*map(dict, batch)])
            if (
                target.db.dialect.name == "postgresql"
                and (it := table.autoincrement_column) is not None
            ):
                counter = sa.func.pg_get_serial_sequence(table.name, it.name)
                writing.execute(sa.select(sa.func.setval(counter, sa.func.max(it))))
    if problem := damage.find(target.db):
        raise MachineFault(f"What was written cannot be read back. {problem}")


def _copy_blobs(source: Blobs, target: Blobs, names: Iterable[str]) -> tuple[int, int]:
    """Copies blobs, and returns how many are whole in the target and how many are lost."""
    target.folder.mkdir(disk.PRIVATE, exist_ok=True)
    whole = damaged = 0
    for name in names:
        if not target.is_whole(name):
            if (compressed := source.whole(name)) is None:
                damaged += 1
                continue
            target.put_compressed(name, compressed)
            if not target.is_whole(name):
                raise MachineFault(f"{target.path(name)} cannot be read back as it was written.")
        whole += 1
    return whole, damaged


def _named_blobs(store: Store) -> set[str]:
    return {name for table in tables.metadata.sorted_tables for name in hashes_in(store, table)}


def _set_aside(home: Path, paths: list[Path]) -> Path | None:
    if not (paths := [path for path in paths if path.exists()]):
        return None
    aside = _unused(home, "before-restore-*")
    aside.mkdir(disk.PRIVATE)
    for path in paths:
        path.rename(aside / path.name)
    return aside


def _unused(folder: Path, pattern: str) -> Path:
    paths = (folder / pattern.replace("*", str(number)) for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _sum(file: Path) -> str:
    """A line as `sha256sum` writes it."""
    with file.open("rb") as opened:
        return f"{hashlib.file_digest(opened, 'sha256').hexdigest()}  {file.name}\n"


def _sums(folder: Path) -> str:
    return _text(folder / SUMS_FILE)


def _text(file: Path) -> str:
    """The file's text, which is empty if the file is missing."""
    return file.read_text(errors="replace") if file.is_file() else ""
