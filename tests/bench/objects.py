#!/usr/bin/python3
"""Masks, tracks, counts and alarms on real footage, beside OpenCV's background subtractors.

tests/bench/objects.py BUILD DATA [masks] [people] [vehicles] [quiet] [cost] [--only NAME,...]
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from report import cost_of, output_of, print_table, stage_seconds
from tracking import Crossing, Line, Tracks, crossings_of, follow, match_crossings, mota_and_idf1

Image = NDArray[np.uint8]

FIXED = ["highway", "office", "traffic", "fall", "canoe"]
MOVING = [f"moving-{name}" for name in ("camel", "car-roundabout", "horsejump-high", "libby")]
OURS: dict[str, list[str]] = {
    "kinegate": [],
    "memory alone": ["--set=objects.evidence=memory"],
    "vectors alone": ["--set=objects.evidence=vectors"],
}
PEERS: dict[str, Callable[[], Any]] = {
    "MOG2": cv2.createBackgroundSubtractorMOG2,
    "KNN": cv2.createBackgroundSubtractorKNN,
    "GSOC": cv2.bgsegm.createBackgroundSubtractorGSOC,
}


@dataclass
class Bench:
    build: Path
    data: Path
    scratch: Path
    only: list[str]

    def chosen(self, *names: str) -> list[str]:
        return [name for name in names if name in self.only]

    def command(self, video: Path, who: str, *flags: object) -> list[str]:
        words = [self.build / "kinegate", "run", video, "-y", "--threads", 1, *OURS[who], *flags]
        return list(map(str, words))

    def thinned(self, video: Path, every: int, rate: int) -> Path:
        if every == 1:
            return video
        thin = self.scratch / "thin.y4m"
        graph = f"select='not(mod(n,{every}))',setpts=N/{rate}/TB"
        output_of("ffmpeg", "-v", "error", "-y", "-i", video, "-vf", graph, "-r", rate, thin)
        return thin


def frames_of(video: Path) -> Iterator[Image]:
    capture = cv2.VideoCapture(str(video))
    while (frame := capture.read()[1]) is not None:
        yield frame


def masks_of(bench: Bench, video: Path, who: str) -> Iterator[Image]:
    """A peer has its default settings and a 5x5 median, and its shadows are left out."""
    if who in PEERS:
        subtractor = PEERS[who]()
        for frame in frames_of(video):
            yield cv2.medianBlur((subtractor.apply(frame) == 255).astype(np.uint8), 5)
        return
    path = bench.scratch / "masks.y4m"
    subprocess.run(bench.command(video, who, "-q", "--masks", path), check=True)
    with path.open("rb") as file:
        width, height = (int(word[1:]) for word in file.readline().split()[1:3])
        while file.readline():
            planes = file.read(width * height + 2 * ((width + 1) // 2) * ((height + 1) // 2))
            yield np.frombuffer(planes, np.uint8, width * height).reshape(height, width)


def score_masks(bench: Bench, scene: str, who: str) -> tuple[float, float]:
    """The F-measure from frame 10, and the share of empty frames after 5 s that have a mask."""
    folder = bench.data / "scenes"
    hits = errors = empty = marked = 0
    masks = masks_of(bench, folder / f"{scene}.mp4", who)
    truths = frames_of(folder / f"{scene}.truth.mkv")
    for number, (mask, truth) in enumerate(zip(masks, truths, strict=True)):
        grey, found = cv2.extractChannel(truth, 0), mask > 0
        inside, outside = grey > 192, grey < 64
        if number >= 10:
            hits += np.count_nonzero(found & inside)
            errors += np.count_nonzero(found & outside) + np.count_nonzero(inside & ~found)
        if number >= 150 and outside.any() and not inside.any():
            empty += 1
            marked += bool(found.any())
    return 2 * hits / (2 * hits + errors), marked / max(empty, 1)


def bench_masks(bench: Bench) -> None:
    alarms = []
    for scenes in FIXED, MOVING:
        rows = []
        for who in bench.chosen(*OURS, *PEERS):
            scores, marked = zip(*(score_masks(bench, scene, who) for scene in scenes), strict=True)
            rows.append([who, *(f"{score:.2f}" for score in [*scores, np.mean(scores)])])
            if scenes is FIXED:
                alarms.append([who, *(f"{share:.1%}" for share in marked[3:])])
        print_table(["F-measure", *scenes, "Mean"], rows)
    print_table(["Empty frames with an object", *FIXED[3:]], alarms)


def read_tracks(path: Path) -> Tracks:
    tracks: Tracks = {}
    for frame, identity, *box in csv.reader(path.read_text().splitlines()):
        x, y, width, height = map(float, box[:4])
        tracks.setdefault(int(frame) - 1, {})[int(identity)] = (x - 1, y - 1, width, height)
    return tracks


def track(
    bench: Bench, video: Path, who: str, lines: Sequence[Line]
) -> tuple[Tracks, list[Crossing]]:
    if who in PEERS:
        tracks = follow(masks_of(bench, video, who))
        return tracks, crossings_of(tracks, lines)
    path, events = bench.scratch / "tracks.txt", bench.scratch / "events.jsonl"
    flags = [f"--line={i}={','.join(map(str, line))}" for i, line in enumerate(lines)]
    outputs = ["--tracks", path, "--events", events, "--set=events.types=cross"]
    subprocess.run(bench.command(video, who, "-q", *flags, *outputs), check=True)
    found = map(json.loads, events.read_text().splitlines())
    return read_tracks(path), [(e["frame"], lines[int(e["line"])], e["direction"]) for e in found]


def bench_people(bench: Bench) -> None:
    boxes = read_tracks(bench.data / "scenes" / "vtest.boxes.txt")
    table = (bench.data / "scenes" / "vtest.crossings.csv").read_text().splitlines()
    truth: list[Crossing] = [
        (int(frame), (int(x1), int(y1), int(x2), int(y2)), way)
        for frame, x1, y1, x2, y2, way in csv.reader(table[1:])
    ]
    lines, rows = sorted({line for _, line, _ in truth}), []
    for every in 1, 2, 5:
        video = bench.thinned(bench.data / "clips" / "test" / "vtest.avi", every, 10 // every)
        kept = {frame // every: seen for frame, seen in boxes.items() if frame % every == 0}
        for who in bench.chosen(*OURS, "MOG2"):
            tracks, crossings = track(bench, video, who, lines)
            found = match_crossings([(f * every, *rest) for f, *rest in crossings], truth, 10)
            scores = [f"{score:.2f}" for score in mota_and_idf1(tracks, kept)]
            rows.append([who, 10 // every, *scores, found, len(crossings) - found])
    header = ["vtest", "Frames a second", "MOTA", "IDF1", f"Crossings, of {len(truth)}", "False"]
    print_table(header, rows)


def bench_vehicles(bench: Bench) -> None:
    roads = [
        ("highway", "scenes/highway.mp4", 1, (0, 150, 290, 150), "27, 0"),
        ("highway at 5 a second", "scenes/highway.mp4", 6, (0, 150, 290, 150), "27, 0"),
        ("motorway", "watch/motorway.mp4", 1, (0, 520, 1279, 520), "24, 29"),
        ("car-detection", "clips/train/car-detection.mp4", 1, (0, 216, 767, 216), "2, 2"),
    ]
    counters, rows = bench.chosen(*OURS, "MOG2"), []
    for name, path, every, line, truth in roads:
        video = bench.thinned(bench.data / path, every, 5)
        ways = [[way for *_, way in track(bench, video, who, [line])[1]] for who in counters]
        rows.append([name, truth, *(f"{w.count('down')}, {w.count('up')}" for w in ways)])
    print_table(["Vehicles down, up", "True", *counters], rows)


def bench_quiet(bench: Bench) -> None:
    clips, rows = ["watch/rain.mp4", "watch/cloud.avi", "clips/test/driving_highway.mp4"], []
    for who in bench.chosen(*OURS, "MOG2"):
        frames = [track(bench, bench.data / clip, who, [(0, 0, 9, 0)])[0] for clip in clips]
        rows.append([who, *map(len, frames)])
    print_table(["Frames with an object", *(Path(clip).stem for clip in clips)], rows)


def bench_cost(bench: Bench) -> None:
    video = bench.data / "clips" / "test" / "vtest.avi"
    flags = ["--timings", "--tracks", bench.scratch / "tracks.txt"]
    seconds = stage_seconds(cost_of(*bench.command(video, "kinegate", *flags)).printed)
    subtractor, spent = PEERS["MOG2"](), []
    for frame in frames_of(video):
        began = time.process_time()
        subtractor.apply(frame)
        spent.append(time.process_time() - began)
    parts = [seconds["patches"] + seconds["velocity"], seconds["camera"], seconds["objects"]]
    costs = [f"{1000 * cost / len(spent):.2f}" for cost in (*parts, sum(parts), sum(spent))]
    header = ["CPU ms a frame", "Velocity", "Camera", "Objects", "All three", "MOG2 alone"]
    print_table(header, [["vtest", *costs]])


def main() -> None:
    benches = [bench_masks, bench_people, bench_vehicles, bench_quiet, bench_cost]
    parts = {bench.__name__.removeprefix("bench_"): bench for bench in benches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--only", default=",".join([*OURS, *PEERS]), help="default: %(default)s")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build, arguments.data, Path(scratch), arguments.only.split(","))
        for name in arguments.parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
