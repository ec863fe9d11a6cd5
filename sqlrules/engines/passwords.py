"""Keeps passwords and tokens out of everything that is printed or stored.

The command line conceals them in its arguments before it parses any, so no message can repeat
one, wherever the URL was put. Only connecting asks for the real URL again.
"""

import re
from collections.abc import Sequence

_HIDDEN = "***"
_URL = re.compile(r"(--[\w-]+=)?([\w+.:-]+://.*)", re.DOTALL)
_KEYWORDS = re.compile(r"(\w+=('[^']*'|\S+)\s+)+\w+=('[^']*'|\S+)\s*")
# Up to the last `@`, because people leave `@` and `/` unescaped in passwords.
_AFTER_USER = re.compile(r"(://[^:/@]*:).*@", re.DOTALL)
_PARAMETER = re.compile(
    r"(?i)([?&;][\w-]*(?:password|pwd|token|secret|key|authorization)=).*", re.S
)


def is_keyword_string(text: str) -> bool:
    """Whether this is libpq's other form of connection string, `host=... dbname=...`."""
    return bool(_KEYWORDS.fullmatch(text))


def concealed(url: str) -> str:
    if is_keyword_string(url):
        return re.sub(r"(password=)('[^']*'|\S+)", rf"\1{_HIDDEN}", url)
    return _AFTER_USER.sub(rf"\1{_HIDDEN}@", _PARAMETER.sub(rf"\1{_HIDDEN}", url))


def conceal_arguments(arguments: Sequence[str]) -> list[str]:
    """The arguments without their secrets."""
    shown = _shown(arguments)
    words = [(m[1] or "") + shown[m[2]] if (m := _URL.fullmatch(w)) else w for w in arguments]
    return [concealed(word) if is_keyword_string(word) else word for word in words]


def revealed(word: str, arguments: Sequence[str]) -> str:
    """The URL among the arguments that `conceal_arguments` turned into `word`, if it was one."""
    return next((url for url, shown in _shown(arguments).items() if shown == word), word)


def _shown(arguments: Sequence[str]) -> dict[str, str]:
    shown: dict[str, str] = {}
    for url in dict.fromkeys(match[2] for match in map(_URL.fullmatch, arguments) if match):
        word = concealed(url)
        # Two URLs can differ only in what is hidden.
        while word in shown.values():
            word += "*"
        shown[url] = word
    return shown
