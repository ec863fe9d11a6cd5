"""Keeps passwords and tokens out of everything that is printed or stored.

The command line conceals them in its arguments before it parses any, so no message can repeat
one, wherever the URL was put. Only connecting asks for the real URL again.
"""

import re
from collections.abc import Iterable

_HIDDEN = "***"
_URL = re.compile(r"(--[\w-]+=)?([\w+.:-]+://.*)", re.DOTALL)
_KEYWORDS = re.compile(r"(\w+=('[^']*'|\S+)\s+)+\w+=('[^']*'|\S+)\s*")
# Up to the last `@`, because people leave `@` and `/` unescaped in passwords.
_AFTER_USER = re.compile(r"(://[^:/@]*:).*@", re.DOTALL)
_PARAMETER = re.compile(
    r"(?i)([?&;][\w-]*(?:password|pwd|token|secret|key|authorization)=).*", re.S
)

_originals: dict[str, str] = {}


def is_keyword_string(text: str) -> bool:
    """Whether this is libpq's other form of connection string, `host=... dbname=...`."""
    return bool(_KEYWORDS.fullmatch(text))


def concealed(url: str) -> str:
    if is_keyword_string(url):
        return re.sub(r"(password=)('[^']*'|\S+)", rf"\1{_HIDDEN}", url)
    return _AFTER_USER.sub(rf"\1{_HIDDEN}@", _PARAMETER.sub(rf"\1{_HIDDEN}", url))


def conceal_arguments(arguments: Iterable[str]) -> list[str]:
    """The arguments without their secrets. `revealed` undoes it for each URL."""
    words = []
    for word in arguments:
        if match := _URL.fullmatch(word):
            shown = concealed(match[2])
            # Two URLs can differ only in what is hidden.
            while _originals.setdefault(shown, match[2]) != match[2]:
                shown += "*"
            word = (match[1] or "") + shown
        words.append(concealed(word) if is_keyword_string(word) else word)
    return words


def revealed(url: str) -> str:
    return _originals.get(url, url)
