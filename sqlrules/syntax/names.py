"""Names that a dialect would not keep as they are."""

from collections.abc import Iterable

from sqlrules.errors import OptionError

# These cut a longer name and carry on, where other dialects refuse it.
_LONGEST_BYTES = {"postgres": 63, "redshift": 127}


def check_lengths(names: Iterable[str], dialect: str, fix: str) -> None:
    longest = _LONGEST_BYTES.get(dialect)
    for name in names:
        if longest and len(name.encode()) > longest:
            raise OptionError(f"{dialect} would cut the name {name!r} to {longest} bytes; {fix}")
