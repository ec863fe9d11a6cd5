"""DuckDB SQL over a file's cells as they were written, for the readers of files and the macro."""

# What programs write for a missing value. In a column of text they are text: NA is Namibia.
ABSENT_WORDS = (
    *("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", r"\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
ABSENT = ", ".join(f"'{word}'" for word in ABSENT_WORDS)
# An ISO 8601 date or time with no offset and no padding, which a plain cast reads rightly.
PLAIN_MOMENT = "$x LIKE '____-__-__' OR $x LIKE '____-__-_____:__:__'"

_PADDING = " \t\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH SPACE}\ufeff"


def tidy(cell: str) -> str:
    """Without padding, and with accents composed, as everything but macOS writes them."""
    return f"nfc_normalize(trim({cell}, '{_PADDING}'))"
