"""SQL that matches a case against up to 62 drafts at once.

For each code of an attribute, a mask has the bits of the drafts that admit it. A case matches the
drafts whose bits survive the AND of its codes' masks. So the SQL stays short, which matters because
DuckDB takes longer to plan a comparison than to run it on a whole sample.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sqlrules.cases.drafts import Block, Draft, Integers, Language


class Masks:
    """Collects the masks of one query, which reads them as one list called `masks`."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self._masks: list[Integers] = [np.zeros(1, np.int64)]
        self._length = 1

    def word(self, drafts: Sequence[Draft], goals: Sequence[int] = ()) -> str:
        """The bits of the drafts that a case matches and, given their `goals`, belongs to."""
        language, all_bits = self.language, (1 << len(drafts)) - 1
        users: dict[int, dict[Block, int]] = defaultdict(lambda: defaultdict(int))
        for bit, draft in enumerate(drafts):
            for block in draft.blocks:
                users[block.attribute][block] |= 1 << bit
        lookups = []
        for attribute, bits in users.items():
            refused = ~np.array([language.admitted(block) for block in bits])
            mask = all_bits - np.array(list(bits.values())) @ refused
            lookups.append(
                self._lookup(f"codes[{attribute + 1}]", language.starts[attribute], mask)
            )
        if len(set(goals)) > 1:
            mask = np.zeros(max(goals) + 1, np.int64)
            np.add.at(mask, list(goals), 1 << np.arange(len(drafts)))
            lookups.append(self._lookup("concept", 0, mask))
        return " & ".join(lookups) or f"{all_bits}::BIGINT"

    def tables(self) -> dict[str, dict[str, Integers]]:
        return {"masks": {"mask": np.concatenate(self._masks)}}

    def _lookup(self, code: str, first_code: int, mask: Integers) -> str:
        shift = self._length + 1 - first_code
        self._masks.append(mask)
        self._length += len(mask)
        return f"masks[{code} + {shift}]"
