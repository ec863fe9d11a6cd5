"""Each folder of cases, through the command line. SQLRULES_CASES names another such folder."""

import csv
import io
import os
import re
import shlex
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("SQLRULES_CASES", Path(__file__).parent / "cases")).resolve()
CASES = sorted(path.parent for path in FOLDER.glob("*/learn.txt"))


def with_plain_numbers(text):
    return re.sub(r"-?\d+(\.\d+)?", lambda match: repr(float(match[0])), text).splitlines()


def answers(text):
    rows = csv.DictReader(io.StringIO(text))
    return [(row["prediction"], row["match_kind"], row["support"]) for row in rows]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_rules_and_predictions(case, cli, db, monkeypatch):
    monkeypatch.chdir(case)
    cli("learn", db, *shlex.split((case / "learn.txt").read_text()))
    printed = cli("rules", db, "--format", "lers").stdout
    assert with_plain_numbers(printed) == with_plain_numbers((case / "rules.txt").read_text())
    if (case / "unseen.csv").exists():
        expected = answers((case / "predictions.csv").read_text())
        assert answers(cli("classify", db, "unseen.csv").stdout) == expected
