"""Progress, and what `--trace` prints: each round's size, and the rules that it changed."""

from collections.abc import Collection, Sequence

from sqlrules.cases.drafts import Draft, Language
from sqlrules.listener import Listener
from sqlrules.model import RuleModel, Value
from sqlrules.model.text import counted, rule_text


class Trace:
    def __init__(
        self, blank: RuleModel, language: Language, listener: Listener, *, on: bool
    ) -> None:
        self._blank, self._language, self._listener, self._on = blank, language, listener, on
        self._rounds = 0
        self._before: list[str] = []

    def say(self, line: str) -> None:
        if self._on:
            self._listener.trace(line)

    def _heading(self, rules: Collection[Draft], step: str = "") -> str:
        """Count a step, or else the next round. Gives the start of its line, if it is traced."""
        self._listener.progress("Learning rules", len(rules))
        self._rounds += not step
        if not self._on:
            return ""
        size = counted(sum(map(self._language.size, rules)), "condition")
        return f"{step or f'round {self._rounds}'}: {counted(len(rules), 'rule')}, {size}"

    def round(self, rules: Sequence[Draft], labels: Sequence[Value], figures: str) -> None:
        """`labels` has each rule's class."""
        if not (heading := self._heading(rules)):
            return
        self.say(f"{heading}, {figures}")
        after = [
            rule_text(self._blank, self._language.rule(Draft(0, rule.blocks), 0, [label]))
            for rule, label in zip(rules, labels, strict=False)
        ]
        for sign, texts, others in (("-", self._before, after), ("+", after, self._before)):
            for text in texts:
                if text not in others:
                    self.say(f"  {sign} {text}")
        self._before = after
