"""Text that a loader has given a type, spelled again as the model knows it.

A model learned the codes `007` and `1.10` as text, and the table to classify holds the numbers 7
and 1.1. Each typed value stands for the one symbol that spells it. Where the type has merged two
symbols, such as `1.1` and `1.10`, the query fails on that value.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import time
from typing import Any
from uuid import UUID

from sqlglot import exp

from sqlrules.model.column import Column
from sqlrules.model.values import NUMBER, Kind, parse_value, truth_of
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands, literal
from sqlrules.syntax.sets import look_up
from sqlrules.syntax.type_tests import Sort

_PLAIN_INTEGER = re.compile("0|-?[1-9][0-9]*")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_ANY_DATE = re.compile(r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}( .*)?")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?")
_UUID = re.compile(r"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")
_EXACT_IN_A_DOUBLE = 2**53


def as_symbol(operands: Operands, column: Column, symbols: Sequence[str]) -> Node:
    """The column's value as text, which is one of `symbols` if it has the same meaning."""
    text = operands.value(column, Kind.TEXT)
    if column.kind is Kind.TEXT and column.type != "UUID" and not column.assumed:
        return text
    speller = _Speller(operands, column, symbols)
    if operands.dialect.flexible_typing and column.kind is Kind.BOOLEAN:
        return speller.boolean() or text
    ways = {
        Sort.NUMBER: speller.number,
        Sort.BOOLEAN: speller.boolean,
        Sort.MOMENT: speller.moment,
        Sort.CLOCK: speller.clock,
        Sort.UUID: speller.uuid,
    }
    branches = [
        (operands.holds(column, sort), spelled)
        for sort, spell in ways.items()
        if sort in operands.dialect.holds and (spelled := spell())
    ]
    if not branches:
        return text
    return operands.dialect.apply(
        operands.dialect.exact_text, exp.Paren(this=nodes.case(branches, text))
    )


class _Speller:
    """Each method spells the values of one sort of column, or gives None if no symbol is one."""

    def __init__(self, operands: Operands, column: Column, symbols: Sequence[str]) -> None:
        self._operands = operands
        self._column = column
        self._symbols = symbols
        self._dialect = operands.dialect

    def number(self) -> Node | None:
        numbers = self._read(_number)
        # Where booleans are exported as numbers. A symbol that spells the number comes first.
        numbers = {float(truth): texts for truth, texts in self._read(truth_of).items()} | numbers
        if not numbers:
            return None
        # By way of its text, a FLOAT or a DECIMAL is the number that was written.
        raw = self._operands.raw(self._column)
        number = nodes.cast(raw if self._dialect.flexible_typing else self._text(), "DOUBLE")
        number = self._dialect.apply(self._dialect.without_nan, number)
        branches: list[tuple[Node, Node]] = [(nodes.is_null(number.copy()), exp.Null())]
        huge = {key for key in numbers if abs(key) >= _EXACT_IN_A_DOUBLE}
        if huge:
            # An integer type keeps every digit, and needs no help. Any other has lost some.
            plain = all(_PLAIN_INTEGER.fullmatch(text) for key in huge for text in numbers[key])
            whole = nodes.template("STRPOS($x, '.') + STRPOS($x, 'e') = 0", x=self._text())
            kept = nodes.when(whole if plain else nodes.never(), self._text(), self._fail())
            test = nodes.template(f"ABS($x) >= {_EXACT_IN_A_DOUBLE}", x=number)
            branches.append((test, kept))
        # Whole numbers are spelled in one step, however many symbols are such.
        unusual = {
            key: texts
            for key, texts in numbers.items()
            if key not in huge and (texts[1:] or not _PLAIN_INTEGER.fullmatch(texts[0]))
        }
        usual = nodes.template(
            f"""CASE WHEN ABS($x) >= {_EXACT_IN_A_DOUBLE} THEN $text
                WHEN $x = CAST($x AS BIGINT) THEN CAST(CAST($x AS BIGINT) AS VARCHAR)
                ELSE $text END""",
            x=number,
            text=self._text(),
        )
        return nodes.case(branches, self._look_up(number, unusual, usual))

    def boolean(self) -> Node | None:
        digits = {bool(key): texts for key, texts in self._read(_number).items() if key in (0, 1)}
        truths = digits | self._read(truth_of)
        spelled = {str(truth).lower(): texts for truth, texts in truths.items()}
        return self._look_up(self._text(), spelled, self._text()) if spelled else None

    def moment(self) -> Node | None:
        moments = self._read(_moment)
        # Nothing tells in which order the loader read the day and the month of `01/02/2024`.
        unread = any(_ANY_DATE.fullmatch(text) and not _moment(text) for text in self._symbols)
        if not moments and not unread:
            return None
        moment = self._operands.converted(self._text(), self._column, Kind.TIMESTAMP)
        if not moments:
            return nodes.when(nodes.is_given(self._text()), self._fail())
        return self._look_up(moment, moments, self._text())

    def clock(self) -> Node | None:
        times = self._read(_clock)
        return self._look_up(self._text(), times, self._text()) if times else None

    def uuid(self) -> Node | None:
        found = self._read(lambda text: str(UUID(text)) if _UUID.fullmatch(text) else None)
        unusual = {key: texts for key, texts in found.items() if texts != [key]}
        return self._look_up(self._text(), unusual, self._text()) if unusual else None

    def _read(self, meaning: Callable[[str], Any]) -> dict[Any, list[str]]:
        """The symbols that have a meaning, by that meaning."""
        found = defaultdict(list)
        for symbol in self._symbols:
            if (key := meaning(symbol)) is not None:
                found[key].append(symbol)
        return dict(found)

    def _look_up(self, value: Node, spellings: dict[Any, list[str]], otherwise: Node) -> Node:
        branches = [
            (
                literal(key, self._dialect),
                self._fail(texts) if texts[1:] else nodes.string(texts[0]),
            )
            for key, texts in sorted(spellings.items())
        ]
        if any(isinstance(key, str) for key in spellings):  # whose order is up to a collation
            return nodes.case(branches, otherwise, of=value)
        return look_up(value, branches, otherwise)

    def _text(self) -> Node:
        if self._dialect.flexible_typing:
            return self._operands.value(self._column, Kind.TEXT)
        return nodes.cast(self._operands.raw(self._column), "VARCHAR")

    def _fail(self, merged: Sequence[str] = ()) -> Node:
        doubt = f"could be {' or '.join(merged[:2])}" if merged else "has lost its spelling"
        complaint = f"was text in training, and a value now {doubt}; load it as text"
        return self._operands.fail(self._column, complaint)


def _number(text: str) -> float | None:
    if re.fullmatch(NUMBER, text.strip()) and math.isfinite(number := float(text)):
        return number + 0.0  # adding zero turns -0.0 into 0.0
    return None


def _moment(text: str) -> Any:
    with suppress(ValueError, OverflowError):
        return parse_value(text, Kind.TIMESTAMP) if _ISO_DATE.fullmatch(text) else None
    return None


def _clock(text: str) -> str | None:
    with suppress(ValueError):
        return str(time(*map(int, text.split(":")))) if _CLOCK.fullmatch(text) else None  # type: ignore[arg-type]
    return None
