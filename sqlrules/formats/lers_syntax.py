"""The grammar of LERS rule files. What the words mean is for `lers_rules` to say."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlrules.errors import InputError
from sqlrules.formats.lers_data import line_error

_GAP = re.compile(r"(?:[\s\x1a]|![^\r\n]*)*+")
_COUNT = re.compile(r"[0-9]{1,15}(?![0-9])")
_COMMA = re.compile(",")
_AND = re.compile("[&^]")
_ARROW = re.compile("[-\N{EN DASH}\N{EM DASH}]+>|\N{RIGHTWARDS ARROW}")
_OPEN, _CLOSE = re.compile(r"\("), re.compile(r"\)")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_BARE = re.compile(r'[^,()!"\r\n]+')


@dataclass(frozen=True)
class Word:
    text: str
    quoted: bool = False  # which makes it text, whatever it looks like

    def __str__(self) -> str:
        plain = _BARE.fullmatch(self.text) and "\x1a" not in self.text
        if plain and not self.quoted and self.text.strip().splitlines() == [self.text]:
            return self.text
        return '"' + self.text.replace('"', '""') + '"'


@dataclass(frozen=True)
class WrittenPair:
    name: str
    value: Word

    def __str__(self) -> str:
        return f"({Word(self.name)}, {self.value})"


@dataclass(frozen=True)
class WrittenRule:
    strength: int
    domain_size: int
    conditions: tuple[WrittenPair, ...]
    decision: WrittenPair

    def __str__(self) -> str:
        premise = " & ".join(map(str, self.conditions))
        rule = f"{premise} -> {self.decision}".lstrip()
        return f"{len(self.conditions)}, {self.strength}, {self.domain_size}\n{rule}\n"


def parse_rules(text: str) -> Iterator[WrittenRule]:
    """The rules of a file, each checked against itself and the first one's decision."""
    scanner = _Scanner(text.removeprefix("\ufeff"))
    target = None
    if scanner.at_end():
        raise scanner.error("there are no rules")
    while not scanner.at_end():
        start = scanner.offset
        specificity, rule = scanner.rule()
        target = rule.decision.name if target is None else target
        if problem := _contradiction(specificity, rule, target):
            raise scanner.error(problem, start)
        yield rule


def _contradiction(specificity: int, rule: WrittenRule, target: str) -> str | None:
    if specificity != len(rule.conditions):
        return f"the specificity is {specificity}, but {len(rule.conditions)} condition(s) follow"
    if rule.strength > rule.domain_size:
        return f"the strength {rule.strength} is above the domain size {rule.domain_size}"
    if rule.decision.name != target:
        return f"this rule decides {rule.decision.name!r}, but the first decides {target!r}"
    if any(pair.name == target for pair in rule.conditions):
        return f"{target!r} is both a condition and the decision"
    return None


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = 0

    def rule(self) -> tuple[int, WrittenRule]:
        counts = []
        for what in ("specificity", "strength", "domain size"):
            counts.append(int(self._expect(_COUNT, f"a rule's {what}, as in '2, 45, 46'")))
            self._take(_COMMA)
        conditions = []
        if not self._take(_ARROW):
            conditions.append(self._pair())
            while self._take(_AND):
                conditions.append(self._pair())
            self._expect(_ARROW, "& or ->")
        return counts[0], WrittenRule(counts[1], counts[2], tuple(conditions), self._pair())

    def at_end(self) -> bool:
        self._take(_GAP)
        return self.offset == len(self.text)

    def error(self, message: str, offset: int | None = None) -> InputError:
        before = re.sub(r"\r\n?", "\n", self.text[: self.offset if offset is None else offset])
        return line_error(before, len(before), message)

    def _pair(self) -> WrittenPair:
        self._expect(_OPEN, "(name, value)")
        name = self._word("a name")
        self._expect(_COMMA, "a comma after the name")
        value = self._word("a value")
        self._expect(_CLOSE, ") after the value")
        return WrittenPair(name.text, value)

    def _word(self, what: str) -> Word:
        if quoted := self._take(_QUOTED):
            return Word(quoted[1].replace('""', '"'), quoted=True)
        lines = [self._expect(_BARE, what)]
        while wrapped := self._take(_BARE):
            lines.append(wrapped[0])
        return Word(" ".join(line.strip() for line in lines))

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if gap := _GAP.match(self.text, self.offset):
            self.offset = gap.end()
        if found := pattern.match(self.text, self.offset):
            self.offset = found.end()
        return found

    def _expect(self, pattern: re.Pattern[str], what: str) -> str:
        if found := self._take(pattern):
            return found[0]
        ahead = self.text[self.offset : self.offset + 20].splitlines()
        raise self.error(f"expected {what}, found {repr(ahead[0]) if ahead else 'the end'}")
