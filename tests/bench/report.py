"""What the benchmarks share: running programs, scoring, and printing Markdown tables."""

import subprocess
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike


def output_of(*words: object) -> bytes:
    """Runs a program, which must succeed."""
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE).stdout


def print_table(header: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print(flush=True)


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.log(values).mean()))


def area_under_roc(positives: ArrayLike, negatives: ArrayLike) -> float:
    """The chance that a positive scores above a negative, with ties counted as half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(
        ordered, positives, "right"
    )
    return float(np.mean(below)) / (2 * len(ordered))
