"""A team with releases and no service, and its command line, run in this process."""

import json
import signal
import sys
from types import SimpleNamespace

import pytest

from gatekeeper.change.workspace import Workspace
from gatekeeper.cli.main import main
from gatekeeper.policy.model import TrialRule
from gatekeeper.releases import recording
from gatekeeper.releases.trial import History
from gatekeeper.settings import Settings, variable
from tests.repositories import walker

REPOSITORY = "team/bot"


def files_of(caution):
    return {path[4:]: text.encode() for path, text in walker(CAUTION=caution).items()}


class Team:
    def __init__(self, home, monkeypatch, capsys, **settings):
        self._monkeypatch, self._capsys = monkeypatch, capsys
        for name in Settings.model_fields.keys() - {"cache"}:
            monkeypatch.delenv(variable(name), raising=False)
        self.set(home=home, retry_seconds=0.001, ladder_seconds=0.001, **settings)
        self.workspace = Workspace.open()

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(variable(name), str(value))

    def release(self, caution, **rule):
        """One that is never built. Returns its files."""
        bot = self.workspace.pinner.bot(files_of(caution), "bot")
        version = recording.Version(bot, bot.source)
        recording.record(self.workspace, REPOSITORY, version, None, TrialRule(**rule))
        return files_of(caution)

    @property
    def history(self):
        return History.read(self.workspace.store, REPOSITORY)

    def run(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["gatekeeper", *map(str, arguments)])
        self._monkeypatch.setattr(signal, "signal", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = self._capsys.readouterr()
        assert "Traceback" not in err, err
        words = " ".join(f"{out} {err}".split())
        return SimpleNamespace(code=ended.value.code, out=out, err=err, words=words)

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.out, done.err
        return json.loads(done.out)
