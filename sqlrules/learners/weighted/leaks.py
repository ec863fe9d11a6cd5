"""Columns that give the target away."""

import numpy as np

from sqlrules.learners.weighted.cases import Cases

# Such a column leaves less than this share of the errors of always guessing the largest class.
_ERRORS_LEFT = 0.02


def telling_columns(cases: Cases) -> list[str]:
    """The columns from which the class can be read off alone."""
    language, counts = cases.language, cases.class_counts()
    attribute, winner = language.attribute_of[counts["code"]], counts["winner"]
    # Any column fits if its values are seen once, or the class may change at every cut. So a
    # lone symbol counts as an error, as does each change beyond those that the classes need.
    changes = np.append(False, (winner[1:] != winner[:-1]) & (attribute[1:] == attribute[:-1]))
    excess = np.maximum(np.bincount(attribute, changes) - 2 * cases.classes, 0)
    lone = np.bincount(attribute, counts["n"] * (counts["n"] <= 1))
    errors = np.bincount(attribute, counts["n"] - counts["winners"])
    errors = errors + np.where(language.numeric, excess, lone)
    telling = errors < _ERRORS_LEFT * (cases.class_rows.sum() - cases.class_rows.max())
    return [language.scales[index].column.name for index in np.flatnonzero(telling).tolist()]
