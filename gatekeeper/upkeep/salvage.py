"""Opening a store that came out of a cache, and so may be half there or from a newer Gatekeeper."""

import shutil

from gatekeeper.errors import MachineFault
from gatekeeper.settings import Settings
from gatekeeper.store import damage
from gatekeeper.store.store import DATABASE_FILE, Store
from gatekeeper.upkeep.retention import collect

KEEP_DAYS = 7


def salvage(settings: Settings) -> bool:
    """Prunes the store, and returns whether it can be used.

    A store that cannot be used is moved aside, where it stays until the next call.
    """
    shutil.rmtree(aside := settings.home / "unusable", ignore_errors=True)
    try:
        store = Store.open(settings.home, settings.database_url)
        try:
            collect(store, settings.cache, KEEP_DAYS)
            if problem := damage.find(store.db):
                raise MachineFault(problem)
        finally:
            store.db.dispose()
    except Exception:
        if settings.database_url or not (settings.home / DATABASE_FILE).exists():
            raise
        aside.mkdir()
        for path in (*settings.home.glob(f"{DATABASE_FILE}*"), *settings.home.glob("blobs")):
            path.rename(aside / path.name)
        return False
    return True
