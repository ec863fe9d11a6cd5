"""A column of a user's table, described the same way for every engine and file."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sqlrules.errors import InputError, not_found
from sqlrules.model.values import Kind, kind_of

UNTYPED = '"NULL"'  # DuckDB's type for a column that holds nothing but None


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # as DuckDB would spell it; a spelling that `kind_of` lacks is Kind.OTHER
    native: str = ""  # as its own engine spells it
    levels: tuple[str, ...] = ()  # the declared order of an ENUM or ARFF column
    key: bool = False  # a primary key or unique constraint of its own
    added: bool = False  # classify added it
    # For a column of a text file: the hidden column that holds each cell as it was written.
    written: str | None = None
    # False where typing would change what a cell says (`1.10`, `*`), so it is passed on as written.
    faithful: bool = True
    ignored: bool = False  # its file says that it is not to be learned from
    assumed: bool = False  # its table cannot be inspected, so the real type may be another

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.type)

    @property
    def value_type(self) -> str:
        """The type that its values are compared in."""
        if self.kind is Kind.INTEGER and not self.type.endswith(("HUGEINT", "UBIGINT")):
            return "BIGINT"
        widened = {Kind.FLOAT: "DOUBLE", Kind.TIMESTAMP: "TIMESTAMP"}
        return (
            "VARCHAR" if self.kind in (Kind.TEXT, Kind.OTHER) else widened.get(self.kind, self.type)
        )


def working_prefix(taken: Iterable[str], prefix: str = "sr__") -> str:
    """A start for the names of working columns that none of the names `taken` has."""
    names = [name.lower() for name in taken]
    while any(name.startswith(prefix) for name in names):
        prefix += "_"
    return prefix


def match_name(name: str, names: Iterable[str], what: str, place: str) -> str:
    """Find `name` as spelled or, failing that, ignoring case and outer spaces."""
    known = list(names)
    if name in known:
        return name
    alike = [other for other in known if other.strip().casefold() == name.strip().casefold()]
    if len(alike) > 1:
        raise InputError(f"{name!r} could be {what} {alike[0]!r} or {alike[1]!r}; spell it exactly")
    if not alike:
        raise not_found(what, name, known, place)
    return alike[0]
