"""Finds the header among the first rows of a CSV file or a sheet, below any title."""

import re
from collections.abc import Sequence

HEAD_ROWS = 100  # enough to see a table's shape
_TITLE_ROWS = 30
_VALUE = re.compile(r"\s*[+-]?[0-9][0-9.,:/ -]*")

type Row = Sequence[str]


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def find_header(rows: Sequence[Row], *, titles: bool) -> int | None:
    """The position of the header, which may have `titles` above it; None if all rows are blank."""
    used = [position for position, row in enumerate(rows) if not is_blank(row)]
    if not used or not titles:
        return min(used, default=None)
    width = max(_filled(rows[position]) for position in used)
    top = [position for position in used[:_TITLE_ROWS] if not _is_title(rows[position], width)]
    header = top[0] if top else used[0]
    for position in top[1:]:
        if _starts_table(rows, header, position):
            header = position
    return header if header == used[0] or _heads_a_table(rows, header) else used[0]


def _heads_a_table(rows: Sequence[Row], header: int) -> bool:
    """Whether a row below the first is a header, and not just a full or overlong row of data."""
    below = [row for row in rows[header + 1 :] if not is_blank(row)]
    if is_blank(rows[header - 1]):
        return all(len(row) >= len(rows[header]) for row in below[:1])
    fitting = sum(len(row) >= len(rows[header]) for row in below)
    return fitting > len(below) / 2 and not _values(rows[header])


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _values(row: Row) -> int:
    return sum(bool(_VALUE.fullmatch(cell)) for cell in row)


def _is_title(row: Row, width: int) -> bool:
    unnamed_index = len(row) == width and not row[0].strip() and _filled(row) == width - 1
    return _filled(row) <= width / 2 and not unnamed_index


def _starts_table(rows: Sequence[Row], header: int, position: int) -> bool:
    """Whether a later row is the real header, below export details or names of column groups."""
    row, above = rows[position], rows[header:position]
    if _values(row) or any(_filled(other[1:]) >= _filled(row[1:]) for other in above):
        return False
    values_follow = any(map(_values, rows[position + 1 : position + 2]))
    return is_blank(above[-1]) or values_follow


def skipped_note(name: str, rows: Sequence[Row], header: int) -> tuple[str, ...]:
    """Say so where more than blank rows were passed over."""
    title = next((cell.strip() for row in rows[:header] for cell in row if cell.strip()), None)
    if title is None:
        return ()
    return (
        f"{name}: skipped {header} row(s) above the header, starting with {title[:40]!r}; "
        "--skip sets how many",
    )
