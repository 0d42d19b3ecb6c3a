"""Walks C or C++ files in the order in which the preprocessor reads them.

Conditions are not worked out, apart from `#if 0`, `#if 1` and guards. Whatever stands under any
other is marked as uncertain.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gatekeeper.games.bots import Files
from gatekeeper.games.unswbc import c_source
from gatekeeper.games.unswbc.c_source import Directive

_TESTS_A_NAME = re.compile(
    rb"if(?:(?P<not>ndef |\s*!\s*defined\b)|def |\s+defined\b)[\s(]*(\w+)\)?"
)


class Condition(NamedTuple):
    """What the #if lines around some code say about it."""

    skipped: bool = False
    certain: bool = True
    only_if_undefined: bool = False
    """It is under an #ifndef of the switch."""


class Step(NamedTuple):
    path: str
    directive: Directive
    condition: Condition


class Source:
    """One file, as far as it bears on one switch."""

    def __init__(self, path: str, text: bytes, switch: bytes):
        self.path, self.text, self.switch = path, text, switch
        self.code = c_source.masked(text)

    @cached_property
    def steps(self) -> list[Step]:
        """Its directives, each with the condition of the code that follows."""
        steps = []
        branches = [(Condition(), Condition())]
        directives = list(c_source.directives(self.code))
        for directive, following in zip(directives, [*directives[1:], None], strict=False):
            if directive.word.startswith(b"if"):
                branches.append(self._branches(directive, following, branches[-1][0]))
            elif directive.word == b"endif" and len(branches) > 1:
                branches.pop()
            elif directive.word.startswith(b"el"):
                otherwise = branches[-1][1]
                if directive.word != b"else":
                    otherwise = otherwise._replace(certain=False)
                branches[-1] = otherwise, otherwise
            steps.append(Step(self.path, directive, branches[-1][0]))
        return steps

    def words(self, directive: Directive) -> list[bytes]:
        return [directive.word, *self.code[directive.rest : directive.end].split()]

    def _branches(
        self, directive: Directive, following: Directive | None, outer: Condition
    ) -> tuple[Condition, Condition]:
        """The conditions of an #if's own lines and of its #else."""
        line = b" ".join(self.words(directive))
        skipped, uncertain = outer._replace(skipped=True), outer._replace(certain=False)
        if line in (b"if 0", b"if false"):
            return skipped, outer
        if line in (b"if 1", b"if true"):
            return outer, skipped
        test = _TESTS_A_NAME.fullmatch(line)
        if test and test[2] == self.switch:
            guarded = outer._replace(only_if_undefined=True)
            return (guarded, uncertain) if test["not"] else (uncertain, guarded)
        if test and test["not"] and following and self.words(following)[:2] == [b"define", test[2]]:
            return outer, uncertain  # An include guard.
        return uncertain, uncertain


class Program:
    def __init__(self, files: Files, switch: bytes):
        self._files, self._switch = files, switch
        self.sources: dict[str, Source] = {}
        """The files that a walk has reached."""

    def walk(self, root: str) -> Iterator[Step]:
        """The live directives of a file and of all that it includes, each file once."""
        seen = {root}
        stack = [(iter(self._source(root).steps), True)]
        while stack:
            steps, certain = stack[-1]
            step = next(steps, None)
            if step is None:
                stack.pop()
            elif not step.condition.skipped:
                certain = certain and step.condition.certain
                header = self._header(step)
                if header and header not in seen:
                    seen.add(header)
                    stack.append((iter(self._source(header).steps), certain))
                yield step._replace(condition=step.condition._replace(certain=certain))

    def _source(self, path: str) -> Source:
        if path not in self.sources:
            self.sources[path] = Source(path, self._files[path], self._switch)
        return self.sources[path]

    def _header(self, step: Step) -> str | None:
        if step.directive.word != b"include":
            return None
        name = c_source.included_name(self.sources[step.path].text, step.directive)
        return name and c_source.find_header(name, step.path, self._files)
