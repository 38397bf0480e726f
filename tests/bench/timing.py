"""Running and timing commands, and the rows of the table."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models import Model

MIB = 1 << 20

Words = list[str | Path]


@dataclass
class Row:
    work: str
    ours: str
    reference: str
    result: str
    target: str
    met: bool

    def __str__(self) -> str:
        cells = [self.work, self.ours, self.reference, self.result, self.target + ("" if self.met else ": **missed**")]
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def faster(work: str, ours: float, peer: str, theirs: float, target: int) -> Row:
    ratio = theirs / ours
    return Row(
        work, duration(ours), f"{peer}: {duration(theirs)}", f"{ratio:,.0f}× faster", f"{target:,}×", ratio >= target
    )


def within(work: str, ours: float, reference: str, theirs: float, target: float) -> Row:
    ratio = ours / theirs
    return Row(
        work,
        duration(ours),
        f"{reference}: {duration(theirs)}",
        f"{ratio:.1f}× the time",
        f"{target}×",
        ratio <= target,
    )


def output_of(command: Words) -> str:
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GLOG_v": "3"})
    if run.returncode != 0:
        sys.exit(f"{command[:3]} failed:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
    return run.stdout


def process_seconds(command: Words, runs: int = 5) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


@dataclass
class Bench:
    build: Path
    mindspore: Path
    pytorch: Path
    jax: Path
    scratch: Path

    def program(self, *arguments: str | Path) -> Words:
        return [self.build / "shardscope", *arguments]

    def peak_bytes(self, command: Words) -> int:
        # A child's peak would include this interpreter's own, so GNU time stands between them.
        output_of(["time", "--format=%M", f"--output={self.scratch / 'peak'}", *command])
        return 1024 * int((self.scratch / "peak").read_text())

    def benchmarks(self, pattern: str) -> dict[str, dict[str, Any]]:
        """The best of three repetitions of each, by name."""
        options = [f"--benchmark_filter={pattern}", "--benchmark_format=json", "--benchmark_repetitions=3"]
        report = json.loads(output_of([self.build / "tests/bench/shardscope_bench", *options]))
        best: dict[str, dict[str, Any]] = {}
        for run in (run for run in report["benchmarks"] if run["run_type"] == "iteration"):
            run["seconds"] = run["real_time"] / 1000
            known = best.setdefault(run["name"], run)
            known.update({key: min(known[key], run[key]) for key in run if key.endswith("seconds")})
        return best

    def peer(self, python: Path, *arguments: str | Path) -> Words:
        return [python, Path(__file__).with_name("peers.py"), *arguments]

    def ask(self, python: Path, *arguments: str | Path) -> dict[str, Any]:
        return json.loads(output_of(self.peer(python, *arguments)).splitlines()[-1])

    def ask_with_package(self, python: Path, job: str) -> dict[str, Any]:
        """The job can import the checkout's Python package, which runs the build's program."""
        settings = [f"PYTHONPATH={Path(__file__).parents[2] / 'python'}", f"SHARDSCOPE_PROGRAM={self.program()[0]}"]
        return json.loads(output_of(["env", *settings, *self.peer(python, job)]).splitlines()[-1])

    def file(self, model: Model) -> Path:
        path = self.scratch / f"{hash(model):x}.ckpt"
        return path if path.exists() else model.write_file(path)

    def folder(self, model: Model) -> Path:
        path = self.scratch / f"{hash(model):x}"
        return path if path.exists() else model.write_folder(path)
