#!/usr/bin/python3
"""The camera's motion beside OpenCV's usual recipe, its path, and what counts as moving.

tests/bench/camera.py BUILD DATA [error] [path] [moving]
"""

import itertools
import json
import time
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from report import cost_of, output_of, print_table, run_parts, stage_seconds

Frames = NDArray[np.uint8]
Record = dict[str, Any]

CAMERA_FIELDS = ("dx", "dy", "rotation", "zoom")


class Bench(NamedTuple):
    build: Path
    data: Path
    scratch: Path


def analyse(bench: Bench, video: Path, *options: object) -> tuple[list[Record], float]:
    """Each frame's record, and the CPU seconds from the decoded frames to the camera's motion."""
    output = bench.scratch / "frames.jsonl"
    flags = ["-y", "--threads", 1, "--timings", "--set", "frames.from=velocity,camera", *options]
    cost = cost_of(bench.build / "kinegate", "run", video, "--frames", output, *flags)
    seconds = stage_seconds(cost.printed)
    records = [json.loads(line) for line in output.read_text().splitlines()]
    return records, sum(seconds[stage] for stage in ("patches", "velocity", "camera"))


def save(bench: Bench, frames: Frames) -> Path:
    video = bench.scratch / "scene.y4m"
    header = f"YUV4MPEG2 W{frames.shape[2]} H{frames.shape[1]} F25:1 Cmono XCOLORRANGE=FULL\n"
    video.write_bytes(header.encode() + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    return video


def render(bench: Bench, seed: int) -> tuple[Path, Frames, list[Record]]:
    raw = bench.scratch / "scene.gray"
    truth = output_of(bench.build / "tests/bench_render_scene", "camera", seed, 12, 640, 360, raw)
    frames = np.fromfile(raw, np.uint8).reshape(12, 360, 640)
    return save(bench, frames), frames, [json.loads(line) for line in truth.splitlines()]


def opencv_camera(before: Frames, now: Frames, threshold: float) -> list[float]:
    corners = cv2.goodFeaturesToTrack(before, 400, 0.01, 10)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, now, corners, None)
    matrix, _ = cv2.estimateAffinePartial2D(
        corners[found == 1], moved[found == 1], ransacReprojThreshold=threshold
    )
    centre = (np.array(now.shape[::-1]) - 1) / 2
    factor = complex(matrix[0, 0], matrix[1, 0])
    shift = matrix[:, :2] @ centre + matrix[:, 2] - centre
    return [*shift, float(np.degrees(np.angle(factor))), abs(factor)]


def bench_error(*folders: Path) -> None:
    bench = Bench(*folders)
    peers = {"OpenCV, default RANSAC (3 px)": 3.0, "OpenCV, RANSAC at 0.3 px": 0.3}
    found: dict[str, list[list[float]]] = {name: [] for name in ["kinegate", *peers]}
    costs: dict[str, list[float]] = {name: [] for name in found}
    truths = []
    for seed in range(24):
        video, frames, truth = render(bench, 1600 + seed)
        truths += [[record[field] for field in CAMERA_FIELDS] for record in truth[1:]]
        records, seconds = analyse(bench, video)
        costs["kinegate"].append(1000 * seconds / len(frames))
        for record in records[1:]:
            found["kinegate"].append([record["camera"][field] for field in CAMERA_FIELDS])
        for name, threshold in peers.items():
            began = time.process_time()
            found[name] += [opencv_camera(a, b, threshold) for a, b in itertools.pairwise(frames)]
            costs[name].append(1000 * (time.process_time() - began) / (len(frames) - 1))
    rows = []
    for name, values in found.items():
        error = np.abs(np.array(values, float) - truths)  # A lost frame makes the mean NaN.
        columns = [(np.hypot(error[:, 0], error[:, 1]), 4), (error[:, 2], 5), (error[:, 3], 6)]
        cells = [f"{e.mean():.{places}f} ({np.median(e):.{places}f})" for e, places in columns]
        rows.append([name, *cells, f"{np.mean(costs[name]):.2f}"])
    header = ["Mean (median) error", "Shift, px", "Rotation, degrees", "Zoom", "CPU ms a frame"]
    print_table(header, rows)


def drifting(picture: NDArray[np.float64], pixels: float, noise: float) -> Frames:
    """101 frames, in which the picture moves so far to the right."""
    random, spectrum = np.random.default_rng(1), np.fft.fft(picture)
    turns = np.outer(np.linspace(0, pixels, 101), np.fft.fftfreq(picture.shape[1], 1.0))
    moved = np.array([np.fft.ifft(spectrum * np.exp(-2j * np.pi * turn)).real for turn in turns])
    return np.array(np.clip(moved + random.normal(0.5, noise, moved.shape), 0, 255), np.uint8)


def bench_path(*folders: Path) -> None:
    bench = Bench(*folders)
    cells = cv2.imread(str(bench.data / "lab/pc12.tif"), cv2.IMREAD_UNCHANGED)
    photo = cv2.imread(str(bench.data / "flow/middlebury-grove2/first.png"), cv2.IMREAD_GRAYSCALE)
    drifts = {
        "A dim photo, 10 px in 100 frames": (photo[:256] / 6, 10, 4),
        "One cell on black, the same": (cells * (255 / cells.max()), 10, 1),
    }
    runs = {
        name: (analyse(bench, save(bench, drifting(*drift)[:, :, 16:-16]))[0], drift[1])
        for name, drift in drifts.items()
    }
    for name in ("clips/test/vtest.avi", "scenes/highway.mp4", "scenes/canoe.mp4"):
        runs[f"`{Path(name).stem}`, a fixed camera"] = analyse(bench, bench.data / name)[0], 0
    rows = []
    for name, (records, truth) in runs.items():
        cameras = [record["camera"] for record in records[1:]]
        summed = sum(complex(camera["dx"] or 0, camera["dy"] or 0) for camera in cameras)
        path = complex(cameras[-1]["path"]["dx"], cameras[-1]["path"]["dy"])
        lost = sum(camera["lost"] for camera in cameras)
        rows.append([name, len(records), lost, *(f"{abs(p - truth):.2f}" for p in (path, summed))])
    print_table(["Error at the end, px", "Frames", "Lost", "`path`", "Sum of `dx`, `dy`"], rows)


def bench_moving(*folders: Path) -> None:
    bench = Bench(*folders)
    rows = []
    for video in [
        *sorted(bench.data.glob("scenes/moving-*.mp4")),
        bench.data / "clips/test/driving_highway.mp4",
    ]:
        labels, truth = video.with_suffix(".truth.mkv"), ""
        if labels.exists():
            grey = output_of(
                "ffmpeg", "-v", "error", "-i", labels, "-f", "rawvideo", "-pix_fmt", "gray", "-"
            )
            truth = f"{np.mean(np.frombuffer(grey, np.uint8) > 200):.1%}"
        moving = np.mean([record["motion"]["moving"] for record in analyse(bench, video)[0][1:]])
        rows.append([f"`{video.stem}`", truth, f"{moving:.1%}"])
    print_table(["Share of the frame", "The labelled subject", "`motion.moving`"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    run_parts(__doc__, {"error": bench_error, "path": bench_path, "moving": bench_moving})
