"""Whole processes, timed from their start to their end."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

SQLRULES = [sys.executable, "-m", "sqlrules"]
PEER = Path(__file__).with_name("peer.py")


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the peak of resident memory
    output: str


class Runner:
    def __init__(self, scratch, repeats, algorithm="auto"):
        self.scratch, self.repeats, self.algorithm = scratch, repeats, algorithm
        # Installed packages come with bytecode. Where they have none, both sides would be timed
        # compiling their imports, so both get a cache and a first run that fills it.
        self.environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def once(self, *command):
        with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            start = time.perf_counter()
            words = list(map(str, command))
            process = subprocess.Popen(words, stdout=output, stderr=errors, env=self.environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise SystemExit(f"{' '.join(words)} failed:\n{errors.read()}")
            return Run(seconds, usage.ru_maxrss / 1024, output.read())

    def median(self, *command, before=lambda: None):
        """The middle run. A command that takes over ten seconds runs once."""
        runs = []
        while len(runs) < self.repeats and not (runs and runs[0].seconds > 10):
            before()
            runs.append(self.once(*command))
        return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]

    def learn(self, database, table, *options):
        command = (*SQLRULES, "learn", database, table, "--target", "class", *options)
        command += ("--algorithm", self.algorithm)
        return self.median(*command, before=lambda: database.unlink(missing_ok=True))

    def scores(self, database, table):
        scores = self.once(*SQLRULES, "evaluate", database, table, "--format", "json")
        return json.loads(scores.output)
