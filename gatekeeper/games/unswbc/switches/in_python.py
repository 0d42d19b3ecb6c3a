"""Finds a constant of a Python bot: an assignment in a module or class, outside any function."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from gatekeeper.games.bots import Files
from gatekeeper.games.unswbc.python_source import Statement, Token, statements
from gatekeeper.games.unswbc.switches.definition import Definition, Scope

_ASSIGNS = re.compile(rb"(?:[-+*/%&|^@]|//|\*\*|<<|>>)?=")
_NESTING = {b"(": 1, b"[": 1, b"{": 1, b")": -1, b"]": -1, b"}": -1}


def definitions(name: bytes, files: Files) -> list[Definition]:
    """Every place that sets the name, so that a later assignment cannot undo ours unnoticed."""
    found = []
    for path, statement, scope in _mentions(name, files):
        for tokens in _split(statement.tokens, b";"):
            if scope is not None and (value := _value_given(name, tokens)):
                found.append(Definition(path, value[0].start, value[-1].end, scope=scope))
            elif token := _reassigned(name, tokens, in_function=scope is None):
                found.append(Definition(path, token.start, token.end, "reassignment"))
    return found


def count_mentions(name: bytes, files: Files) -> int:
    """How often code names it, imports aside."""
    in_f_string = re.compile(rb"(?i:r?fr?)['\"].*?\{[^{}]*\b%b\b" % name, re.DOTALL)
    mentions = 0
    for _, (_, tokens), _ in _mentions(name, files):
        texts = [token.text for token in tokens]
        if texts[0] == b"from":
            mentions += (name, b"as") in pairwise(texts)
        else:
            mentions += sum(text == name or bool(in_f_string.match(text)) for text in texts)
    return mentions


def _mentions(name: bytes, files: Files) -> Iterator[tuple[str, Statement, Scope | None]]:
    """The statements that hold the name, each with its scope unless it is inside a function."""
    for path in sorted(files):
        if not path.endswith(".py") or name not in files[path]:
            continue
        module = path.removesuffix(".py").removesuffix("/__init__").split("/")
        by_depth: list[Scope | None] = [tuple(module)]
        for statement in statements(path, files[path]):
            del by_depth[statement.depth + 1 :]
            by_depth.append(_scope_of_body(statement.tokens, by_depth[-1]))
            if any(name in token.text for token in statement.tokens):
                yield path, statement, by_depth[-1]


def _scope_of_body(tokens: list[Token], outer: Scope | None) -> Scope | None:
    words = [token.text.decode(errors="replace") for token in tokens[:2]]
    if outer is None or "def" in words:
        return None
    return (*outer, *words[1:]) if words[0] == "class" else outer


def _value_given(name: bytes, tokens: list[Token]) -> list[Token]:
    """The right side of `NAME = value` or `NAME: type = value`."""
    target, *values = _split(tokens, b"=")
    plain = [token.text for token in target[:2]] in ([name], [name, b":"])
    return values[0] if plain and len(values) == 1 else []


def _reassigned(name: bytes, tokens: list[Token], in_function: bool) -> Token | None:
    """The name, where it is the target of any other assignment that can reach the constant."""
    if tokens and tokens[0].text == b"global":
        return next((token for token in tokens if token.text == name), None)
    outer = [token for token, depth in _with_depths(tokens) if not depth]
    for index, (token, following) in enumerate(pairwise(outer)):
        if token.text == name and _ASSIGNS.fullmatch(following.text):
            owner = [before.text for before in outer[max(index - 2, 0) : index]]
            is_attribute = owner[-1:] == [b"."]
            if owner != [b"self", b"."] and (is_attribute or not in_function):
                return token
    return None


def _split(tokens: list[Token], separator: bytes) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token, depth in _with_depths(tokens):
        if token.text == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _with_depths(tokens: list[Token]) -> Iterator[tuple[Token, int]]:
    depths = accumulate(_NESTING.get(token.text, 0) for token in tokens)
    return zip(tokens, depths, strict=True)
