"""The benchmarks' own arithmetic, on tables whose scores are known."""

import subprocess
import sys

from making import ROOT


def test_scores_stand_beside_the_recorded_ones(tmp_path):
    (tmp_path / "risk").mkdir()
    rows = "".join(f"{i % 10},{'yes' if i % 10 > 7 else 'no'}\n" for i in range(150))
    for folder in (tmp_path, tmp_path / "risk"):
        (folder / "easy.csv").write_text(f"x,class\n{rows}")
    (jrip := tmp_path / "jrip.txt").write_text(
        "dataset,peer,accuracy,balanced_accuracy,conditions,fit_cpu_seconds\neasy,jrip,.9,.8,4,1\n"
    )
    (peers := tmp_path / "peers.txt").write_text(
        "dataset,peer,auc,log_loss,size\neasy,near,.7,.3,\nother,far,.6,.4,9\n"
    )
    command = [sys.executable, "-m", "tests.benchmarks.peers", "accuracy", "risk"]
    command += ["--algorithm", "weighted", "--tables", tmp_path]
    command += ["--jrip-results", jrip, "--risk-results", peers]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    printed = " ".join(done.stdout.split())
    assert "in balanced accuracy: +20.00 points" in printed
    assert "conditions: 0.25 times JRip's" in printed
    assert "mean 1.0000" in printed
    assert printed.endswith("near 0.7000 0.3000 - -")
