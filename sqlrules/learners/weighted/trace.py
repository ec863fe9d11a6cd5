"""Progress, and what `--trace` prints."""

from collections.abc import Mapping

from sqlrules.cases.drafts import Draft, Language
from sqlrules.learners.weighted.ensemble import Ensemble
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.model.text import counted, rule_text


class Trace:
    def __init__(
        self, model: RuleModel, language: Language, listener: Listener, *, on: bool
    ) -> None:
        self.model, self.language, self.listener, self.on = model, language, listener, on
        self._rounds = 0

    def say(self, line: str) -> None:
        if self.on:
            self.listener.trace(line)

    def changes(
        self, before: Mapping[Draft, float], ensemble: Ensemble[Draft], step: str = ""
    ) -> None:
        """Report a step, or else the next round, with the rules that it dropped and added."""
        after = ensemble.rules
        self.listener.progress("Learning rules", len(after))
        self._rounds += not step
        if not self.on:
            return
        size = counted(sum(map(self.language.size, after)), "condition")
        loss = ensemble.loss() / ensemble.patterns.rows.sum()
        self.listener.trace(
            f"{step or f'round {self._rounds}'}: {counted(len(after), 'rule')}, {size}, "
            f"log loss {loss:.4f}"
        )
        for sign, rules, others in (("-", before, after), ("+", after, before)):
            for draft, weight in rules.items():
                if draft not in others:
                    text = rule_text(self.model, self.language.rule(draft, 0, self.model.labels))
                    self.listener.trace(f"  {sign} {text}  (weight {weight * WEIGHT_SCALE:.0f})")
