"""Times each of the Python package's calls, beside the same call in C and beside OpenCV's DIS.

    PYTHONPATH=build/python python3 tests/bench/python.py build samples/city.mp4 [ROUNDS]

Each figure is CPU milliseconds on one thread: the median of a run of calls, in the best round.
"""

import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import kinegate
import numpy as np
from numpy.typing import NDArray
from report import cost_of, output_of, print_table

SIZES = {(160, 120): 200, (640, 480): 20, (1920, 1080): 4}  # With the calls in a run.
Timer = Callable[[], float]


def median_of(call: Callable[[], object], calls: int) -> Timer:
    def seconds() -> float:
        before = time.process_time()
        call()
        return time.process_time() - before

    return lambda: statistics.median(seconds() for _ in range(calls))


def read_pair(video: str, size: tuple[int, int]) -> NDArray[Any]:
    capture = cv2.VideoCapture(video)
    return np.array(
        [cv2.resize(capture.read()[1], size, interpolation=cv2.INTER_AREA) for _ in range(2)]
    )


def timers_for(build: Path, video: str, size: tuple[int, int], folder: Path) -> dict[str, Timer]:
    colour, calls = read_pair(video, size), SIZES[size]
    grey = np.array([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in colour])
    words, floats = grey.astype(np.uint16) * 16, (grey / 255).astype(np.float32)
    (first, second), frames = grey, itertools.cycle(grey)
    grey.tofile(folder / "pair.raw")
    flow, analyser = kinegate.flow(first, second), kinegate.Analyser()
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)

    def in_c(call: str) -> Timer:
        # In a new process OpenBLAS's idle threads spin, which would count against C.
        program = "env", "OPENBLAS_NUM_THREADS=1", build / "tests" / "bench_calls"
        return lambda: float(output_of(*program, call, folder / "pair.raw", *size, "gray", calls))

    return {
        "`flow`, grey uint8": median_of(lambda: kinegate.flow(first, second), calls),
        "The same in C": in_c("flow"),
        "DIS `medium`": median_of(lambda: dis.calc(first, second, None), max(calls // 5, 1)),
        "`flow`, colour uint8": median_of(lambda: kinegate.flow(*colour, bgr=True), calls),
        "`flow`, grey uint16": median_of(lambda: kinegate.flow(*words), calls),
        "`flow`, grey float32": median_of(lambda: kinegate.flow(*floats), calls),
        "`flow`, with confidence": median_of(
            lambda: kinegate.flow(first, second, confidence=True), calls
        ),
        "`colour_flow`": median_of(lambda: kinegate.colour_flow(flow), calls),
        "`Analyser.push`": median_of(lambda: analyser.push(next(frames)), calls),
        "The same push in C": in_c("push"),
    }


def best_of(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    """They take turns, so that a change in the machine's speed meets them all."""
    times = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: 1000 * min(each[name] for each in times) for name in timers}


def time_video(build: Path, video: str, rounds: int, folder: Path) -> None:
    frames = len(list(kinegate.analyse(video, give=[])))
    words = build / "kinegate", "run", video, "--threads", 1, "--vectors", folder / "v.npy", "-y"
    timers = {
        "`analyse`": median_of(
            lambda: sum(1 for _ in kinegate.analyse(video, give=[], threads=1)), 1
        ),
        "`kinegate run --vectors`": lambda: cost_of(*words).cpu_seconds,
    }
    rows = [(name, f"{total / frames:.2f}") for name, total in best_of(timers, rounds).items()]
    print_table([Path(video).name, "A frame"], rows)


def main(build: str, video: str, rounds: str = "3") -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        columns = [
            best_of(timers_for(Path(build), video, size, Path(folder)), int(rounds))
            for size in SIZES
        ]
        rows = [[name, *(f"{column[name]:.3g}" for column in columns)] for name in columns[0]]
        for name, above, below in [
            ("`flow` over C", "`flow`, grey uint8", "The same in C"),
            ("DIS over `flow`", "DIS `medium`", "`flow`, grey uint8"),
        ]:
            rows.append([name, *(f"{column[above] / column[below]:.2f}" for column in columns)])
        print_table(["Call", *(f"{width}x{height}" for width, height in SIZES)], rows)
        time_video(Path(build), video, int(rounds), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
