#!/usr/bin/python3
"""How well pieces join into the whole run, and what a late start costs.

tests/bench/pieces.py BUILD DATA [joins] [cost]
"""

import argparse
import json
import resource
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from report import output_of, print_table

PIECES = 3
NEAR_JOIN = 5  # Frames. Over a whole piece, any error at its start would be averaged away.
EXACT = ("frame", "time", "cut", "duplicate")

Records = list[dict[str, Any]]


def analyse(build: Path, video: Path, *limits: object) -> tuple[Records, NDArray[np.float32]]:
    with tempfile.TemporaryDirectory() as folder:
        array = Path(folder) / "vectors.npy"
        words = ["run", video, "-q", "--threads", 1, "--frames", "-", "--vectors", array, *limits]
        lines = output_of(build / "kinegate", *words).splitlines()
        return [json.loads(line) for line in lines], np.load(array)[..., :2]


def differences(ours: Records, whole: Records, group: str, field: str) -> NDArray[np.float64]:
    values = [[(record[group] or {}).get(field) for record in run] for run in (ours, whole)]
    first, second = np.array(values, dtype=float)
    return gaps(first, second)


def gaps(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """A value that only one side has counts as infinitely wrong."""
    found = np.nan_to_num(np.abs(first - second), nan=np.inf)
    return np.where(np.isnan(first) & np.isnan(second), 0.0, found)


def measure_joins(build: Path, video: Path) -> list[object]:
    whole, vectors = analyse(build, video)
    joins = [len(whole) * piece // PIECES for piece in range(1, PIECES)]
    times = [0, *(whole[join]["time"] for join in joins), 1e8]
    pieces = [analyse(build, video, "--start", a, "--end", b) for a, b in pairwise(times)]
    joined = [record for records, _ in pieces for record in records]
    if len(joined) != len(whole):
        return [video.name, len(whole), f"{len(joined)} frames", "", "", ""]
    wrong = sum(any(a[key] != b[key] for key in EXACT) for a, b in zip(joined, whole, strict=True))
    near = [frame for join in joins for frame in range(join, min(join + NEAR_JOIN, len(whole)))]
    error = gaps(np.concatenate([array for _, array in pieces]), vectors)
    camera = differences(joined, whole, "camera", "dx")[near]
    psnr = differences(joined, whole, "prediction", "psnr")[near]
    figures = [f"{error.max():.4f}", f"{camera.mean():.4f}", f"{psnr.mean():.2f}"]
    return [video.name, len(whole), wrong, *figures]


def cpu_seconds(*words: object) -> str:
    """The least of three runs."""
    spent = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output_of(*words)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        spent.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return f"{min(spent):.2f}"


def measure_cost(build: Path, clip: Path, ending: str) -> list[object]:
    """One second of an hour that is made by repeating the clip."""
    ffmpeg = ["ffmpeg", "-v", "error", "-nostdin", "-threads", 1]
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder) / f"hour.{ending}"
        output_of(*ffmpeg, "-stream_loop", -1, "-i", clip, "-an", "-t", 3600, "-c", "copy", video)
        run = [build / "kinegate", "run", video, "-q", "--threads", 1, "--frames", "/dev/null"]
        return [
            f"{ending}, {video.stat().st_size / 1e6:.0f} MB",
            *(cpu_seconds(*run, "--start", start, "--end", start + 1) for start in (0, 354, 3540)),
            cpu_seconds(*ffmpeg, "-i", video, "-c", "copy", "-f", "null", "-"),
            cpu_seconds(*ffmpeg, "-i", video, "-t", 60, "-f", "null", "-"),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["joins", "cost"])
    given = parser.parse_args()
    if "joins" in given.parts:
        print_table(
            ["Clip", "Frames", "Records that differ", "Worst vector, px", "Camera, px", "PSNR, dB"],
            [measure_joins(given.build, video) for video in sorted(given.data.glob("clips/*/*"))],
        )
    if "cost" in given.parts:
        clip = given.data / "clips/train/friday.mp4"
        print_table(
            ["CPU, s", "At 0:00", "At 5:54", "At 59:00", "FFmpeg reads all", "Decodes a minute"],
            [measure_cost(given.build, clip, ending) for ending in ("mp4", "mkv", "ts")],
        )


if __name__ == "__main__":
    main()
