"""The options that settle how a file is read."""

from collections.abc import Collection
from dataclasses import dataclass, fields

from sqlrules.errors import OptionError, flag_of


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Each field is the command-line option of that name. None leaves it to the file."""

    encoding: str | None = None  # any codec that Python knows; UTF-8 otherwise
    delimiter: str | None = None  # one character, or `tab`
    decimal: str | None = None  # `.` or `,`
    date_format: str | None = None  # as for strptime
    sheet: str | None = None  # a name, or a number that counts from 1
    skip: int | None = None  # lines or rows above the header
    input_format: str | None = None  # overrides the file's extension

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n\0'):
            raise OptionError(f"--delimiter needs one character or 'tab', not {self.delimiter!r}")
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal needs '.' or ',', not {self.decimal!r}")
        if self.date_format is not None and "%" not in self.date_format:
            raise OptionError(
                f"--date-format needs a pattern such as %d/%m/%Y, not {self.date_format!r}"
            )
        if self.skip is not None and not 0 <= self.skip <= 10**9:
            raise OptionError("--skip cannot be negative or past 1,000,000,000")

    def allow(self, applicable: Collection[str], source: str) -> None:
        """Refuse any option that is given but not among the `applicable` fields."""
        for field in fields(self):
            if getattr(self, field.name) is not None and field.name not in applicable:
                raise OptionError(f"{flag_of(field.name)} does not apply to {source}")
