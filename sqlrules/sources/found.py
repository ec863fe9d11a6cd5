"""A text file's column before it has a type, and after."""

from dataclasses import dataclass
from functools import cached_property

from sqlrules.sources import spellings
from sqlrules.sources.cells import Spelling
from sqlrules.sources.survey import Shape, Shapes
from sqlrules.syntax.written import tidy


@dataclass(frozen=True)
class Found:
    """One column, as the survey found it."""

    name: str
    cell: str  # SQL for its text
    shapes: Shapes
    spelling: Spelling
    marks: bool = False  # `*` and `-` in it are marks
    required: str | None = None  # the type that a model or the file's header gives it
    levels: tuple[str, ...] = ()  # those of the model's attribute
    needed: bool = True  # False where it is only passed on, so doubt about it stops nothing

    @cached_property
    def values(self) -> Shapes:
        """Its shapes, but for those that stand for a missing number, date or boolean."""
        missing = {Shape.LOST}
        if self.marks:
            missing.add(Shape.MARK)
        if self.spelling is not Spelling.NUMBERS or self.required:
            missing.add(Shape.ABSENT)
        return {shape: seen for shape, seen in self.shapes.items() if shape not in missing}

    @property
    def tidied(self) -> str:
        """SQL for its text without padding. A column that has none pays nothing."""
        untidy = any(seen.untidy for seen in self.shapes.values())
        return tidy(self.cell) if untidy else self.cell

    @property
    def given(self) -> str:
        """SQL for the text of its values, and NULL where it has none."""
        gaps = {Shape.LOST, Shape.MARK, Shape.ABSENT} & set(self.shapes)
        return spellings.given(self.tidied) if gaps else self.tidied


@dataclass(frozen=True)
class Typed:
    """How one column is read."""

    type: str
    sql: str
    faithful: bool = True
    note: str | None = None  # why it may not have been read as its author meant
    levels: tuple[str, ...] = ()
