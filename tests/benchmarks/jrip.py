"""Weka's JRip (RIPPER) with its default settings, on two tables of a DuckDB connection."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory


def run_jrip(jar, con, train, test):
    """(actual, predicted) for each row of `test`, the conditions, and the seconds to learn."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.arff") for name in ("train", "test")]
        _write_arff(con, dict(zip((train, test), files, strict=True)))
        command = ["java", "-cp", jar, "weka.classifiers.rules.JRip"]
        command += ["-t", files[0], "-T", files[1]]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    conditions = sum(line.count("(a") for line in report.splitlines() if " => " in line)
    seconds = float(re.search(r"Time taken to build model: ([\d.]+)", report)[1])
    on_test = report.partition("Error on test data")[2]
    matrix = re.findall(r"^([\d ]+)\| +\w+ = v\d+$", on_test, flags=re.MULTILINE)
    pairs = [
        (actual, predicted)
        for actual, counts in enumerate(matrix)
        for predicted, count in enumerate(counts.split())
        for _ in range(int(count))
    ]
    return pairs, conditions, seconds


def _write_arff(con, files):
    """Names and symbols are replaced by plain ones, so that nothing needs quoting."""
    both = con.sql(" UNION ALL ".join(f"FROM {table}" for table in files))
    columns = [name for name in both.columns if name != "class"] + ["class"]
    types = dict(zip(both.columns, map(str, both.types), strict=True))
    quoted = ['"' + name.replace('"', '""') + '"' for name in columns]
    header, symbols = ["@relation r"], []
    for index, name in enumerate(columns):
        codes = None
        if name == "class" or types[name] in ("VARCHAR", "BOOLEAN"):
            values = {value for (value,) in both.select(quoted[index]).distinct().fetchall()}
            codes = {value: f"v{i}" for i, value in enumerate(sorted(values - {None}))}
        symbols.append(codes)
        kind = "numeric" if codes is None else "{" + ",".join(codes.values() or ["v0"]) + "}"
        header.append(f"@attribute a{index} {kind}")
    for table, path in files.items():
        lines = [
            ",".join(
                "?" if cell is None else str(cell) if codes is None else codes[cell]
                for cell, codes in zip(row, symbols, strict=True)
            )
            for row in con.sql(f"SELECT {', '.join(quoted)} FROM {table}").fetchall()
        ]
        path.write_text("\n".join([*header, "@data", *lines]))
