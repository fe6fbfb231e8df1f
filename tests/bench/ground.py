#!/usr/bin/python3
"""Speeds on the ground: their error on a rendered road, and their steadiness on a real one.

tests/bench/ground.py BUILD DATA [FOLDER]

The rendered clips are kept in FOLDER, if one is given, and used again.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from report import output_of, print_table

Array = NDArray[Any]

VIEWS = ["bridge", "pole", "side", "low", "drone"]
# The first and the eighth dash of the centre line, and the yellow line beside them. The lengths
# are estimates, but steadiness does not depend on them.
HIGHWAY = "134.8,204.8=0,0 254,204.8=3.6,0 224.2,40.8=0,51 268.5,40.8=3.6,51"
LEAST_FRAMES = 30
WAYS = ["With `--ground`", "Vectors alone", "The foot alone"]


def objects_in(build: Path, clip: Path, *flags: str) -> list[list[dict[str, Any]]]:
    run = build / "kinegate", "run", clip, "-q", "--threads", 1, "--frames", "-"
    lines = output_of(*run, "--set", "frames.from=objects", *flags).splitlines()
    return [json.loads(line)["objects"] for line in lines]


def speeds_in(build: Path, clip: Path, ground: str) -> list[Array]:
    """For each object, a row for each frame with a speed: the frame, and the speed in each way.

    The other two ways are the usual ones: the velocity in the picture, laid on the ground at the
    foot; and the foot's travel in the last half second.
    """
    marks = np.array(ground.replace("=", " ").replace(",", " ").split(), np.float32).reshape(4, 4)
    to_ground = cv2.getPerspectiveTransform(marks[:, :2].copy(), marks[:, 2:].copy())
    rate = cv2.VideoCapture(str(clip)).get(cv2.CAP_PROP_FPS)
    rows = defaultdict(list)
    paths: dict[int, list[tuple[float, Array]]] = defaultdict(list)
    both = zip(objects_in(build, clip, "--ground", ground), objects_in(build, clip), strict=True)
    for frame, (placed, plain) in enumerate(both):
        for ours, seen in zip(placed, plain, strict=True):
            if ours["speed_m_s"] is None:
                continue
            foot = np.array([seen["x"] + seen["width"] / 2, seen["y"] + seen["height"]])
            step = np.array([seen["u_px_s"], seen["v_px_s"]]) / rate
            now, before = cv2.perspectiveTransform(np.array([[foot, foot - step]]), to_ground)[0]
            path = paths[seen["id"]]
            path.append((frame / rate, now))
            then, there = path[-int(rate / 2) :][0]
            travel = np.linalg.norm(now - there) / max(frame / rate - then, 1 / rate)
            vectors = np.linalg.norm(now - before) * rate
            rows[seen["id"]].append([frame, ours["speed_m_s"], vectors, travel])
    return [np.array(each) for each in rows.values()]


def summary(ratios: Array) -> list[str]:
    errors = np.abs(ratios - 1)
    return [f"{np.median(each):.1%} ({np.mean(each < 0.05):.0%})" for each in errors.T]


def rendered(build: Path, view: str, folder: Path) -> list[str]:
    clip, truth = folder / f"{view}.mp4", folder / f"{view}.txt"
    if not clip.exists():
        frames = output_of(build / "tests" / "bench_render_road", view, truth)
        encode = "ffmpeg -v error -i - -pix_fmt yuv420p -preset superfast -crf 23 -threads 1"
        subprocess.run([*encode.split(), str(clip)], input=frames, check=True)
    ground, *lines = truth.read_text().splitlines()
    found = np.concatenate(speeds_in(build, clip, ground))
    vehicles, speeds = np.loadtxt(lines)[found[:, 0].astype(int)].T
    ratios = found[:, 1:] / speeds[:, None]
    worst = max(abs(np.median(ratios[vehicles == each, 0]) - 1) for each in set(vehicles))
    return [view, f"{worst:.1%}", *summary(ratios)]


def highway(build: Path, data: Path) -> list[str]:
    found = speeds_in(build, data / "scenes" / "highway.mp4", HIGHWAY)
    cars = [each[:, 1:] for each in found if len(each) >= LEAST_FRAMES]
    ratios = np.concatenate([car / np.median(car, axis=0) for car in cars])
    return [f"highway, {len(cars)} tracks", "", *summary(ratios)]


def main(build: str, data: str, kept: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [rendered(Path(build), view, Path(kept or folder)) for view in VIEWS]
    rows.append(highway(Path(build), Path(data)))
    print_table(["Median error (frames within 5%)", "Worst vehicle", *WAYS], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
