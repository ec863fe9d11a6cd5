"""Fuzzes the LERS parsers. It needs atheris, and pytest does not collect it.

python tests/fuzz/fuzz_lers.py data -max_total_time=60
python tests/fuzz/fuzz_lers.py rules -max_total_time=60
"""

import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sqlrules"]):
    from sqlrules.errors import InputError
    from sqlrules.formats.lers_data import read_lers_data
    from sqlrules.formats.lers_rules import read_lers_rules, write_lers_rules

SEEDS = {
    "data": ["! note\n< a x a d >\n[ a b c[1] y ]\n1 * ? +\n- 1..2 x -! note\r\n", "[ a y ] 1 2"],
    "rules": [
        '2, 2, 3\n(a, 1..2.5) & (b, "x, ""y""") -> (y, k) ! note\n0, 1, 1\n--> (y, two words)',
        "2,1,1 (a,-inf..1e-7) ^ (a,3) -> (y,1)\n1,1,1 (a, 1.0..5) -> (y,2)",
        "2,1,1 (a,2024-01-31..2024-02-01) & (b,2024-01-31 10:00:00.5) -> (y,1)",
    ],
}


def check_data(text):
    data = read_lers_data(text)
    assert all(len(row) == len(data.names) for row in data.rows)
    assert data.decision in (None, *data.names)


def check_rules(text):
    model = read_lers_rules(text)
    try:
        again = read_lers_rules(write_lers_rules(model))
    except InputError as error:
        raise AssertionError("what we wrote does not read back") from error
    assert [(r.specificity, r.strength, str(r.label)) for r in again.rules] == [
        (r.specificity, r.strength, str(r.label)) for r in model.rules
    ]
    assert list(again.attribute) == list(model.attribute)


def main(parser, *options):
    check = {"data": check_data, "rules": check_rules}[parser]

    def one_input(content):
        try:
            check(content.decode(errors="replace"))
        except InputError as error:
            assert re.fullmatch(r"line \d+: .+", str(error))

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[parser]):
            Path(corpus, str(number)).write_bytes(seed.encode())
        atheris.Setup([sys.argv[0], corpus, "-timeout=5", *options], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
