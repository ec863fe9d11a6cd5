"""Columns of dates and timestamps, with the day or the month first."""

import re
from collections.abc import Iterable

from sqlrules.sources import spellings
from sqlrules.sources.found import AmbiguousError, Found, Typed, evident
from sqlrules.sources.survey import Shape

_ISO = {Shape.ISO_DATE, Shape.ZONED_DATE}
_EITHER_ORDER = {*_ISO, Shape.OTHER_DATE, Shape.DAY_OR_MONTH_FIRST}
_ONE_ORDER = {"day": {Shape.DAY_FIRST}, "month": {Shape.MONTH_FIRST}}
_PATTERNS = {"day": spellings.DAY_FIRST, "month": spellings.MONTH_FIRST}
DATE_SHAPES = _EITHER_ORDER.union(*_ONE_ORDER.values())


class Dates:
    """Reads the dates of one file, in which a column's order may settle another's."""

    def __init__(self, columns: Iterable[Found], date_format: str | None) -> None:
        self.pattern = date_format
        self.evident = evident(columns, _ONE_ORDER, _EITHER_ORDER | {Shape.INFINITY})
        # The order in --date-format also holds for columns that add a time or change a separator.
        first = re.match(r"%-?([dm])\W%-?[dm]", date_format or "")
        self.asked = {"d": "day", "m": "month"}[first[1]] if first else None

    def usual_shapes(self, column: Found) -> set[Shape]:
        """The shapes that a message calls right, where a column mixes conventions."""
        own = "day" if Shape.DAY_FIRST in column.values else "month"
        return _EITHER_ORDER | _ONE_ORDER[self.asked or own] | {Shape.INFINITY}

    def read(self, column: Found) -> Typed | None:
        """None where some value is not a date."""
        shapes, text = set(column.values), column.given
        infinite = Shape.INFINITY in shapes
        if not (shapes := shapes - {Shape.INFINITY}) and not column.required:
            return None
        timed = any(seen.timed for seen in column.values.values())
        iso = spellings.iso_moment(text, zoned=Shape.ZONED_DATE in shapes)
        if self.pattern and not any(column.values[shape].unformatted for shape in shapes):
            sql = spellings.formatted_moment(text, self.pattern)
            timed = bool(re.search("%-?[HIMScXT]", self.pattern))
        elif shapes <= _ISO:
            sql = iso
        elif order := self._order(column):
            sql = spellings.moment(text, _PATTERNS[order] + spellings.UNMISTAKABLE)
            sql = f"coalesce({sql}, {iso})" if shapes & _ISO else sql
        else:
            return None
        if infinite:
            sql = spellings.or_infinite_moment(text, sql)
        timed = timed or (column.required or "").startswith("TIMESTAMP")
        type_name = "TIMESTAMP" if timed else "DATE"
        faithful = Shape.ZONED_DATE not in shapes and (column.needed or shapes <= _ISO)
        return Typed(type_name, f"CAST({sql} AS {type_name})", faithful)

    def _order(self, column: Found) -> str | None:
        shapes = set(column.values) - {Shape.INFINITY}
        orders = [name for name, own in _ONE_ORDER.items() if shapes <= _EITHER_ORDER | own]
        if len(orders) == 1 and self.asked not in (None, *orders):
            (shape,) = _ONE_ORDER[orders[0]]
            raise AmbiguousError(
                f"{column.values[shape].example!r} in column {column.name!r} does not have the "
                f"{self.asked} first, as --date-format says"
            )
        if len(orders) < 2 or Shape.DAY_OR_MONTH_FIRST not in shapes:
            return orders[0] if orders else None
        if self.asked or len(self.evident) == 1:
            return self.asked or min(self.evident)
        example = column.values[Shape.DAY_OR_MONTH_FIRST].example
        gap = "/" if "/" in example else "-"
        year = "%Y" if re.search(r"\d{4}", example) else "%y"
        raise AmbiguousError(
            f"{example!r} in column {column.name!r} may have the day or the month first; "
            f"pass --date-format %d{gap}%m{gap}{year} or --date-format %m{gap}%d{gap}{year}"
        )
