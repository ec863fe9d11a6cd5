"""Cuts the text of a kept rule into its parts, each in the user's own words."""

from collections.abc import Iterator, Sequence

import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from sqlrules.errors import OptionError

# Without a word before it, a name such as `call` would make sqlglot take the text for a command.
LEAD = "WHERE "
_OPENERS = {TokenType.L_PAREN: TokenType.R_PAREN, TokenType.CASE: TokenType.END}
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER)


def premise_and_conclusion(text: str, dialect: str) -> tuple[str, str | None]:
    """What stands before THEN, less a leading IF, and what stands after it if there is one."""
    tokens = _tokens(text, dialect)
    if tokens and tokens[0].text.upper() in ("IF", "WHERE") and tokens[0].token_type not in _QUOTED:
        return premise_and_conclusion(_after(text, tokens[0]), dialect)
    for token in _outermost(tokens):
        if token.token_type is TokenType.THEN:
            return _before(text, token), _after(text, token)
    return text.strip(), None


def conjuncts(text: str, dialect: str) -> Iterator[str]:
    """The parts that AND joins, however they are bracketed."""
    tokens = _tokens(text, dialect)
    outer = list(_outermost(tokens))
    if [token.token_type for token in outer] == [TokenType.L_PAREN, TokenType.R_PAREN]:
        yield from conjuncts(_before(text, outer[1]).partition("(")[2], dialect)
        return
    in_between = False
    for token in outer:
        if token.token_type is TokenType.AND and not in_between:
            yield from conjuncts(_before(text, token), dialect)
            yield from conjuncts(_after(text, token), dialect)
            return
        if token.token_type in (TokenType.AND, TokenType.BETWEEN):
            in_between = token.token_type is TokenType.BETWEEN
    yield text.strip()


def named_class(conclusion: str, target: str, dialect: str) -> str:
    """The `fraud` of `fraud`, `'fraud'` or `class = fraud`."""
    match _tokens(conclusion, dialect):
        case [name, sign, _, *_] if sign.token_type is TokenType.EQ and name.text.casefold() in (
            target.casefold(),
            "class",
        ):
            return named_class(_after(conclusion, sign), target, dialect)
        case [only] if only.token_type in _QUOTED:
            return only.text
    return conclusion


def _tokens(text: str, dialect: str) -> list[Token]:
    try:
        return sqlglot.tokenize(LEAD + text, dialect=dialect)[1:]
    except SqlglotError:
        raise OptionError(f"--keep cannot read {text.strip()!r}; check its quotes") from None


def _outermost(tokens: Sequence[Token]) -> Iterator[Token]:
    """Those that lie in no bracket and in no CASE."""
    closers: list[TokenType] = []
    for token in tokens:
        if closers and token.token_type is closers[-1]:
            closers.pop()
        if not closers:
            yield token
        if token.token_type in _OPENERS:
            closers.append(_OPENERS[token.token_type])


def _before(text: str, token: Token) -> str:
    return text[: token.start - len(LEAD)].strip()


def _after(text: str, token: Token) -> str:
    return text[token.end + 1 - len(LEAD) :].strip()
