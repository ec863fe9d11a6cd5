"""The rules that `--keep` gives. They stand first, and others are learned from the rows left."""

from collections.abc import Sequence
from dataclasses import replace

from sqlrules.cases.copies import find_copies
from sqlrules.cases.evidence import Evidence, read_evidence
from sqlrules.cases.profile import Training, attribute_of, class_counts, concepts, with_untidy
from sqlrules.compiler.matching import Matcher
from sqlrules.errors import OptionError
from sqlrules.learners.ordered.lines import with_rules
from sqlrules.listener import Listener
from sqlrules.model import Attribute, Rule, RuleModel, Value
from sqlrules.model.text import counted, value_text
from sqlrules.options import Options
from sqlrules.syntax import nodes
from sqlrules.syntax.kept_terms import read_terms
from sqlrules.syntax.kept_text import named_class, premise_and_conclusion


def kept_rules(training: Training, options: Options) -> tuple[Rule, ...]:
    """The user's rules in the order given, with no counts yet."""
    dialect, target = training.table.engine.dialect.name, training.target.name

    def attribute(name: str) -> Attribute:
        column = training.table.column(name)
        if column.name == target:
            raise OptionError(f"--keep cannot test {target!r}, which is what the rules predict")
        return attribute_of(column)

    rules: list[Rule] = []
    for text in options.keep:
        premise, conclusion = premise_and_conclusion(text, dialect)
        terms = read_terms(premise, attribute, dialect, dialect)
        conditions = tuple(dict.fromkeys(term.condition for term in terms))
        if twin := next((rule for rule in rules if {*rule.conditions} == {*conditions}), None):
            raise OptionError(f"--keep {premise!r} repeats {twin.kept!r}; give each rule once")
        label = _label(premise, conclusion, training, options)
        rules.append(Rule(len(rules) + 1, label, conditions, kept=premise))
    if options.max_rules and len(rules) > options.max_rules:
        raise OptionError(
            f"--keep gives {counted(len(rules), 'rule')}, and they count towards "
            f"--max-rules {options.max_rules}; raise it"
        )
    return tuple(rules)


def _label(premise: str, conclusion: str | None, training: Training, options: Options) -> Value:
    flagged = None if options.only_class is None else training.class_named(options.only_class)
    if not conclusion:
        if flagged is not None and conclusion is None:
            return flagged
        example = f"{premise} THEN {value_text(training.classes[-1].label)}"
        raise OptionError(f'--keep needs the class that a rule gives, as in "{example}"')
    dialect = training.table.engine.dialect.name
    label = training.class_named(named_class(conclusion, training.target.name, dialect))
    if flagged not in (None, label):
        raise OptionError(
            f"with --class every rule flags that class, so --keep cannot say THEN {conclusion}"
        )
    return label


def without_kept(training: Training, rules: Sequence[Rule]) -> Training:
    """The rows that none of the rules matches. If there are none, it has no classes."""
    if not rules:
        return training
    table, model = training.table, _with_first(training.blank, rules, training)
    columns = {a.name: table.column(a.name) for a in model.used_attributes}
    matched = Matcher(model, columns, table.unqualified).any_rule(rules)
    rest = table.where(nodes.fails(matched))
    counts = class_counts(rest, table.column(training.target.name))
    return replace(training, table=rest, classes=concepts(counts))


def with_kept(model: RuleModel, rules: Sequence[Rule], training: Training) -> RuleModel:
    """The model with the rules first, and the classes of `training`, which is the whole table."""
    if not rules:
        return model
    whole = _with_first(model, rules, training)
    # The profile did not look at the columns that were left out.
    return with_untidy(whole, training.table) if whole.attributes != model.attributes else whole


def _with_first(model: RuleModel, rules: Sequence[Rule], training: Training) -> RuleModel:
    tested = dict.fromkeys(c.attribute for rule in rules for c in rule.conditions)
    columns = (training.table.column(name) for name in tested if name not in model.attribute)
    attributes = (*model.attributes, *map(attribute_of, columns))
    whole = replace(model, attributes=attributes, classes=training.classes)
    return with_rules(whole, [*rules, *model.rules])


def whole_evidence(training: Training, options: Options, *, copies: bool) -> Evidence:
    """Of all rows and classes, where the cases have only some. Looking for `copies` is a pass."""
    described = training.table, training.target, training.attributes
    found = find_copies(*described) if copies else None
    return read_evidence(*described, found, weight=options.weight, group=options.group)


def note_idle(model: RuleModel, listener: Listener) -> None:
    """Name the kept rules of a counted model that decide no row."""
    for rule in model.rules:
        if rule.kept and not rule.domain_size:
            rows = "no row" if rule is model.rules[0] else "no row that the rules above it leave"
            listener.note(f'the kept rule "{rule.kept}" matches {rows}')
