"""A whole gate, for `test_new_gate.py` to add to a copy of the package."""

from typing import ClassVar

from gatekeeper.arena.results import GateResult
from gatekeeper.gates.gate import Gate
from gatekeeper.reading.fields import Section


class Brevity(Section, Gate):
    lines: int = 1000

    name: ClassVar = "brevity"
    looser_when_higher: ClassVar = {"lines": True}

    def sentences(self, setting):
        yield f"A bot may have {self.lines} lines."

    def run(self, case):
        lines = sum(text.count(b"\n") for text in case.pinner.files(case.candidate).values())
        verdict = "pass" if lines <= self.lines else "fail"
        return GateResult(name=self.name, verdict=verdict, summary=f"the bot has {lines} lines")
