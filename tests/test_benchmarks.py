"""The benchmarks' own arithmetic, on tables whose scores are known."""

import re
import subprocess
import sys

from making import ROOT


def test_scores_stand_beside_the_recorded_ones(tmp_path):
    (tmp_path / "risk").mkdir()
    rows = "".join(f"{i % 20},{'yes' if i % 20 > 15 else 'no'}\n" for i in range(300))
    for folder in (tmp_path, tmp_path / "risk"):
        (folder / "easy.csv").write_text(f"x,class\n{rows}")
    (jrip := tmp_path / "jrip.txt").write_text(
        "dataset,peer,accuracy,balanced_accuracy,conditions,fit_cpu_seconds\neasy,jrip,.9,.8,4,1\n"
    )
    (peers := tmp_path / "peers.txt").write_text(
        "dataset,peer,auc,log_loss,size,found_in_top_tenth\n"
        "easy,near,.7,.3,,.4\nother,far,.6,.4,9,\n"
    )
    command = [sys.executable, "-m", "tests.benchmarks.peers", "accuracy", "flags", "risk"]
    command += ["--algorithm", "weighted", "--tables", tmp_path]
    command += ["--jrip-results", jrip, "--risk-results", peers]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    printed = " ".join(done.stdout.split())
    assert "in balanced accuracy: +20.00 points" in printed
    assert "conditions: 0.25 times JRip's" in printed
    # A tenth of the rows hold one or two of the four values that are cases.
    assert re.search(r"easy [2-5]\d\.\d% 40\.0% [01]\.\d\d", printed)
    assert "mean 1.0000" in printed
    assert printed.endswith("near 0.7000 0.3000 - -")
