"""Where a case runs: a repository, a home, and the stand-ins around them."""

import os
import pkgutil
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from multiprocessing import get_context

import gatekeeper
from benchmarks.growth.cases import TOKEN, Command, measure_here
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.settings import variable
from gatekeeper.store.store import Store
from tests.repositories import Gatekeeper, Repo, fix_seeds

# As the command does, which here comes after NumPy's import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
FORKS = get_context("forkserver")
_MODULES = (found.name for found in pkgutil.walk_packages(gatekeeper.__path__, "gatekeeper."))
FORKS.set_forkserver_preload([__name__, *(name for name in _MODULES if "__main__" not in name)])


class Place(ExitStack):
    def __init__(self, folder):
        super().__init__()
        folder.mkdir()
        self.folder, self.home, self.repo = folder, folder / "home", None
        self.variables = Gatekeeper(self.home).env
        self.github = self.enter_context(stand_in(folder / "github"))
        self.set(
            github_api_url=self.github.url,
            github_app_id=self.github.app["id"],
            github_private_key_file=self.github.key_file,
            webhook_secret=TOKEN,
            worker_token=TOKEN,
            access_token=TOKEN,
        )

    def set(self, **settings):
        self.variables |= {variable(name): str(value) for name, value in settings.items()}

    @cached_property
    def store(self):
        store = Store.open(self.home)
        self.callback(store.db.dispose)
        return store

    def begin(self, files, change=None):
        """A repository with those files, and a change in its working tree."""
        fix_seeds(self.store)
        self.repo = Repo(self.folder / "repo", files)
        self.repo.write(change or {})

    def copy(self, other):
        """Its stored state, and its very repository, which must stay as it is."""
        other.store.db.dispose()
        shutil.copytree(other.home, self.home, ignore=shutil.ignore_patterns("blobs"))
        shutil.copytree(other.home / "blobs", self.home / "blobs", copy_function=os.link)
        self.repo = other.repo

    def run(self, *lines):
        for line in lines:
            self.measure(Command(line))

    def measure(self, case):
        folder, log = self.repo.path if self.repo else self.folder, self.folder / "log"
        with ProcessPoolExecutor(1, FORKS) as process:
            try:
                return process.submit(measure_here, case, folder, self.variables, log).result()
            except AssertionError as error:
                raise SystemExit(f"{case.line}: {error}\n{log.read_text()[-2000:]}") from None
