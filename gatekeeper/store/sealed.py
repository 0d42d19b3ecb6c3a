"""Text that carries its own checksum, since SQLite returns a damaged row as readily as any."""

import zlib

import sqlalchemy as sa

BITS = 32

_AS_WHITE_SPACE = str.maketrans("01", " \t")


class DatabaseFault(OSError):
    """The database is damaged, or its disk has failed."""

    def __init__(self, cause: object):
        super().__init__(f"The database cannot be used: {cause}. Run `gatekeeper doctor`.")
        self.cause = cause


class Sealed(sa.TypeDecorator[str]):
    """A column whose values are checked as they are read."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else seal(value)

    def process_result_value(self, value: object, dialect: sa.Dialect) -> str | None:
        if value is not None and (text := unseal(value)) is None:
            raise DatabaseFault("a row does not match its checksum")
        return None if value is None else text

    def coerce_compared_value(self, op: object, value: object) -> sa.Text:
        """A pattern to search for has no checksum."""
        return sa.Text()


def seal(text: str) -> str:
    """The checksum is written in spaces and tabs, so that JSON stays JSON for any other reader."""
    return text + f"{zlib.crc32(text.encode()):0{BITS}b}".translate(_AS_WHITE_SPACE)


def unseal(stored: object) -> str | None:
    """The text without its checksum, or None if it is damaged."""
    whole = isinstance(stored, str) and seal(stored[:-BITS]) == stored
    return str(stored)[:-BITS] if whole else None


def as_stored(column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """The column with its checksum left on, for a reader that calls `unseal` itself."""
    return sa.type_coerce(column, sa.Text)
