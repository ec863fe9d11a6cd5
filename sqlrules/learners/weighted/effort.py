"""How hard each stage of the search works. Sizes decide, never clocks, so runs can be repeated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    only_trees: bool  # no paths are grown, unless the search stalls
    haste: float  # stop once a round adds less than this share of the stage's gains so far
    goal: int  # about how many cases a class's goal holds
    # On a large table nearly everything is significant, so a comparison must also matter: it must
    # gain this many nats for each row of the sample.
    matters: float = 1e-4
    # Chance finds more where more is unexplained, so prices start this many times higher.
    caution: float = 3.5


EXHAUSTIVE = Effort(only_trees=False, haste=0, goal=6_000)
SKETCH = Effort(only_trees=True, haste=0.15, goal=12_000)
CAREFUL = Effort(only_trees=False, haste=0.03, goal=6_000)
BRISK = Effort(only_trees=True, haste=0.1, goal=12_000)
PILOT = Effort(only_trees=True, haste=0.015, goal=12_000, caution=1.5)
FOCUSED = Effort(only_trees=True, haste=0.1, goal=25_000, matters=2.5e-5, caution=1.5)

_FEW_CELLS = 150_000
_MANY_CELLS = 10_000_000


def stages(cells: int, *, whole: bool) -> list[Effort]:
    """The stages for a sample in which the goals of all classes could hold this many cells."""
    if cells > _MANY_CELLS:
        return [SKETCH, BRISK]
    if not whole:
        return [PILOT, BRISK]  # or FOCUSED, if a second sample is drawn
    return [EXHAUSTIVE] if cells <= _FEW_CELLS else [SKETCH, CAREFUL]
