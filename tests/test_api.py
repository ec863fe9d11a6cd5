"""The public functions' keywords and examples, and that each option is declared alike."""

import doctest
import inspect
from dataclasses import fields

import pytest

import sqlrules
from sqlrules.algorithms import LEARNERS
from sqlrules.api import keywords
from sqlrules.compiler.answers import Answers
from sqlrules.errors import OptionError
from sqlrules.model.votes import Voting
from sqlrules.options import Options
from sqlrules.sklearn import RuleClassifier
from sqlrules.sources.reading import Reading

EXPORTED = {name: getattr(sqlrules, name) for name in sqlrules.__all__}
PUBLIC = {name: value for name, value in EXPORTED.items() if inspect.isfunction(value)} | {
    f"Model.{name}": value
    for name, value in vars(sqlrules.Model).items()
    if inspect.isfunction(value) and not name.startswith("_")
}


def names(*groups):
    return {field.name for group in groups for field in fields(group)}


def defaults(function):
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


def follow(docstring, namespace):
    examples = doctest.DocTestParser().get_doctest(docstring, namespace, "docstring", None, None)
    failed, attempted = doctest.DocTestRunner().run(examples, clear_globs=False)
    assert attempted and not failed
    return examples.globs


@pytest.fixture(scope="module")
def first_example():
    return follow(sqlrules.__doc__, {})


@pytest.mark.parametrize("name", PUBLIC)
def test_examples(name, first_example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first_example["con"].begin()
    try:
        follow(PUBLIC[name].__doc__, first_example)
    finally:
        first_example["con"].rollback()


@pytest.mark.parametrize(
    ("declared", "read"),
    [
        (keywords.ReadOptions, names(Reading) | {"where"}),
        (keywords.LearnOptions, names(Options, Reading) | {"where"}),
        (keywords.AnswerOptions, names(Voting, Answers)),
    ],
)
def test_the_keywords_are_those_that_are_read(declared, read):
    assert set(declared.__annotations__) == read


@pytest.mark.parametrize(
    ("function", "group"),
    [("learn", Options), ("learn", Reading), ("Model.to_sql", Voting), ("Model.to_sql", Answers)],
)
def test_signatures_show_the_real_defaults(function, group):
    assert keywords.Call(None, None, defaults(PUBLIC[function])).pick(group) == group()


def test_learners_and_the_estimator_take_only_declared_options():
    assert all(learner.options <= names(Options) for learner in LEARNERS.values())
    own = defaults(RuleClassifier) | {"algorithm": None}
    assert own.items() <= defaults(sqlrules.cross_validate).items()


@pytest.mark.parametrize("name", [name for name in PUBLIC if hasattr(PUBLIC[name], "__wrapped__")])
def test_an_unknown_keyword_is_an_option_error(name):
    with pytest.raises(OptionError, match="unknown option 'max_rule'"):
        PUBLIC[name](max_rule=3)
