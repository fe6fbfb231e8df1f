"""What the benchmarks share: running programs, scoring, and printing Markdown tables."""

import argparse
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


def output_of(*words: object) -> bytes:
    """Runs a program, which must succeed."""
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE).stdout


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    printed: str = ""


def cost_of(*words: object, folder: Path | None = None) -> Cost:
    """Runs a program, which must succeed."""

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    # GNU time, because a child of Python's own would count Python's memory in its peak.
    command = ["time", "--format=%M", *map(str, words)]
    began, cpu_before = time.perf_counter(), cpu_seconds()
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    seconds, cpu = time.perf_counter() - began, cpu_seconds() - cpu_before
    if done.returncode:
        raise SystemExit(f"failed: {' '.join(command[2:])}\n{done.stdout}")
    return Cost(seconds, cpu, int(done.stdout.split()[-1]) / 1024, done.stdout)


def run_parts(
    description: str | None, parts: dict[str, Callable[[Path, Path, Path], None]]
) -> None:
    """Calls each part that is asked for, with the build, the data and a scratch folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.parts:
            parts[name](given.build.resolve(), given.data.resolve(), Path(scratch))


def stage_seconds(printed: str) -> dict[str, float]:
    """Each stage's CPU time in all, from what `run --timings` printed."""
    frames = int(re.findall(r"(\d+) frames? in", printed)[0])
    timings = re.findall(r"^(\S+) +([\d.]+) ms a frame", printed, re.MULTILINE)
    return {stage: float(milliseconds) * frames / 1000 for stage, milliseconds in timings}


def table(header: Sequence[object], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(str(cell) for cell in line) + " |\n" for line in lines)


def print_table(header: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    print(table(header, rows), flush=True)


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.log(values).mean()))


def area_under_roc(positives: ArrayLike, negatives: ArrayLike) -> float:
    """The chance that a positive scores above a negative, with ties counted as half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(
        ordered, positives, "right"
    )
    return float(np.mean(below)) / (2 * len(ordered))
