"""The one-class learner on every engine."""

import pytest
from engines.samples import reference

import sqlrules


@pytest.mark.parametrize(
    "options", [{"budget": 0.2}, {"min_precision": 0.8, "keep": "age > 70 AND region <> 'east'"}]
)
def test_it_learns_duckdbs_rules(people, options):
    found, expected = (
        sqlrules.learn(con, "people", "outcome", only_class="leave", exclude="id", **options)
        for con in (people.connection, reference().connection)
    )
    assert found.lines == expected.lines
    flagged = sum(rule.domain_size for rule in found.rules)
    assert people.count(f"people WHERE {found.to_where(people.name)}") == flagged > 40
