#!/usr/bin/python3
"""Events and counts in rendered scenes, beside OpenCV.

tests/bench/answers.py BUILD DATA [events] [quiet] [walkers]
"""

import argparse
import itertools
import json
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from report import output_of, print_table

Frames = NDArray[np.uint8]
Record = dict[str, Any]
Box = tuple[float, float, float, float]  # x, y, width, height

RATE = 25


@dataclass
class Bench:
    build: Path
    data: Path
    scratch: Path
    first_seed: int

    def kinegate(self, *arguments: object) -> None:
        output_of(self.build / "kinegate", "run", "-y", "-q", "--threads", 1, *arguments)

    def render(
        self, kind: str, seed: int, count: int, width: int, height: int
    ) -> tuple[Path, Frames, list[Record]]:
        """Gives a lossless video, its frames, and each frame's truth."""
        raw, video = self.scratch / "scene.gray", self.scratch / "scene.y4m"
        program = self.build / "tests" / "bench_render_scene"
        command = [program, kind, self.first_seed + seed, count, width, height, raw]
        truth = output_of(*command).decode()
        frames = np.fromfile(raw, np.uint8).reshape(count, height, width)
        header = f"YUV4MPEG2 W{width} H{height} F{RATE}:1 Cmono XCOLORRANGE=FULL\n".encode()
        video.write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
        return video, frames, parse_lines(truth)


def parse_lines(text: str) -> list[Record]:
    return [json.loads(line) for line in text.splitlines()]


def read_tracks(path: Path) -> list[tuple[int, int, Box]]:
    """Frame, identity and box, with frames and pixels counted from 0."""
    rows = [map(int, line.split(",")[:6]) for line in path.read_text().splitlines()]
    return [(frame - 1, identity, (x - 1, y - 1, w, h)) for frame, identity, x, y, w, h in rows]


def is_on_passer(box: Box, truth: Record) -> bool:
    """Whether a box touches the passer, and is not over ten times its size."""
    x, y, width, height = box
    reach = truth["radius"] + 8
    touches = x - reach < truth["x"] < x + width + reach
    touches &= y - reach < truth["y"] < y + height + reach
    return bool(truth["passage"] and touches and width * height < 10 * (2 * reach) ** 2)


def score(boxes: list[list[Box]], truth: list[Record]) -> tuple[set[int], int]:
    """The passages with a box on the passer, and the seconds with a box on anything else."""
    found, false_seconds = set(), set()
    for number, (seen, record) in enumerate(zip(boxes, truth, strict=True)):
        for box in seen:
            if is_on_passer(box, record):
                found.add(record["passage"])
            else:
                false_seconds.add(number // RATE)
    return found, len(false_seconds)


def mog2_blobs(frames: Frames, threshold: int) -> list[NDArray[np.int32]]:
    """Each frame's blobs as x, y, width, height and area, after the usual clean-up."""
    subtractor = cv2.createBackgroundSubtractorMOG2(varThreshold=threshold)
    kernel = np.ones((3, 3), np.uint8)
    blobs = []
    for frame in frames:
        mask = (subtractor.apply(frame) == 255).astype(np.uint8)
        mask = cv2.dilate(cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel), kernel, iterations=2)
        blobs.append(cv2.connectedComponentsWithStats(mask)[2][1:])
    return blobs


def mog2_boxes(blobs: list[NDArray[np.int32]], least_area: int) -> list[list[Box]]:
    """Like ours, an alarm needs 0.2 s of motion. The first two seconds are for learning."""
    boxes = [[(b[0], b[1], b[2], b[3]) for b in frame if b[4] >= least_area] for frame in blobs]
    return [
        seen if number >= 2 * RATE and all(boxes[number - 4 : number]) else []
        for number, seen in enumerate(boxes)
    ]


def our_passages(bench: Bench, video: Path, truth: list[Record]) -> tuple[set[int], int, int]:
    """As score, where a passage also needs a motion_start. Then the surplus motion_starts."""
    events, tracks = bench.scratch / "events.jsonl", bench.scratch / "tracks.csv"
    bench.kinegate(video, "--events", events, "--set=events.types=motion_start", "--tracks", tracks)
    boxes: list[list[Box]] = [[] for _ in truth]
    for frame, _, box in read_tracks(tracks):
        boxes[frame].append(box)
    starts = [truth[event["frame"]]["passage"] for event in parse_lines(events.read_text())]
    found, false_seconds = score(boxes, truth)
    return found & set(starts), false_seconds, len(starts) - len(set(starts) - {0})


def bench_events(bench: Bench) -> None:
    thresholds, areas = (8, 16, 40), (50, 100, 200, 400)
    peer = {setting: np.zeros(2, int) for setting in itertools.product(thresholds, areas)}
    ours, passages = np.zeros(3, int), 0
    for seed in range(16):  # Every combination of shake, flicker, light switches and heavy noise.
        video, frames, truth = bench.render("passages", seed, 700, 320, 240)
        whole = {record["passage"] for record in truth} - {0, truth[-1]["passage"]}
        passages += len(whole)
        found, false_seconds, surplus = our_passages(bench, video, truth)
        ours += len(found & whole), false_seconds, surplus
        for threshold in thresholds:
            blobs = mog2_blobs(frames, threshold)
            for area in areas:
                found, false_seconds = score(mog2_boxes(blobs, area), truth)
                peer[threshold, area] += len(found & whole), false_seconds
    recall = min(ours[0], max(result[0] for result in peer.values()))
    best = min((s for s in peer if peer[s][0] >= recall), key=lambda s: int(peer[s][1]))
    rows = [["kinegate, defaults", *ours[:2]]]
    for name, setting in [("defaults", (16, 100)), ("nearest our recall", best)]:
        rows.append([f"MOG2, {name} (threshold {setting[0]}, area {setting[1]})", *peer[setting]])
    print_table(["Events", f"Passages found, of {passages}", "Seconds with a false alarm"], rows)
    print(f"motion_start events beyond one a passage: {ours[2]}\n")


def bench_quiet(bench: Bench) -> None:
    """Photos under shake, flicker, a light switch and noise, compressed hard. Nothing moves."""
    video, events = bench.scratch / "quiet.mp4", bench.scratch / "events.jsonl"
    photos = sorted((bench.data / "photos").iterdir())[2::3]
    ours = peer = 0
    for index, photo in enumerate(photos):
        shake = index % 3
        graph = (
            "scale=1360:800,format=yuv420p,loop=-1:1,setpts=N/25/TB,"
            f"crop=1280:720:40+{shake}*sin(n*0.7):40+{shake}*cos(n*1.1):exact=1,scale=640:360,"
            "eq=brightness='0.03*sin(n*1.7)+0.15*gt(n,80)':eval=frame,"
            f"noise=alls={3 + index % 4 * 4}:allf=t"
        )
        encoding = ["-frames:v", 150, "-preset", "veryfast", "-g", RATE, "-crf", 28, "-threads", 1]
        command = ["ffmpeg", "-v", "error", "-y", "-i", photo, "-vf", graph, *encoding, video]
        output_of(*command)
        bench.kinegate(video, "--events", events, "--set=events.types=motion_start")
        ours += bool(events.read_text())
        capture = cv2.VideoCapture(str(video))
        frames = np.array([cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(150)])
        peer += any(mog2_boxes(mog2_blobs(frames, 16), 100))
    header = ["Quiet scenes", f"With a false alarm, of {len(photos)}"]
    print_table(header, [["kinegate, defaults", ours], ["MOG2, defaults", peer]])


def identities_by_walker(tracks: Path, truth: list[Record]) -> dict[int, Counter[int]]:
    """For each walker, how often each identity's box held its body and no other's."""
    held: dict[int, Counter[int]] = defaultdict(Counter)
    for frame, identity, (x, y, width, height) in read_tracks(tracks):
        inside = [
            w[0] for w in truth[frame]["walkers"] if x < w[1] < x + width and y < w[2] < y + height
        ]
        if len(inside) == 1:
            held[inside[0]][identity] += 1
    return held


def bench_walkers(bench: Bench) -> None:
    events, tracks, line = bench.scratch / "events.jsonl", bench.scratch / "tracks.csv", 290
    totals: Counter[str] = Counter()
    for seed in range(6):
        video, _, truth = bench.render("walkers", seed, 600, 480, 272)
        outputs = ["--events", events, "--set=events.types=cross", "--tracks", tracks]
        bench.kinegate(video, "--line", f"line={line},0,{line},271", *outputs)
        counted = [(e["frame"], e["direction"]) for e in parse_lines(events.read_text())]
        for frame, (before, now) in enumerate(itertools.pairwise(truth), 1):
            for was, walker in zip(before["walkers"], now["walkers"], strict=True):
                if was[0] == walker[0] and (was[1] < line) != (walker[1] < line):
                    way = "right" if was[1] < line else "left"
                    near = [c for c in counted if c[1] == way and abs(c[0] - frame) <= 2 * RATE]
                    totals.update({"Crossings": 1, "Counted": bool(near)})
                    if near:
                        counted.remove(near[0])
        totals["False crossings"] += len(counted)
        for identities in identities_by_walker(tracks, truth).values():
            totals["Walkers"] += 1
            totals["Kept one identity"] += sum(count >= 10 for count in identities.values()) <= 1
    print_table(list(totals), [totals.values()])


def main() -> None:
    benches = [bench_events, bench_quiet, bench_walkers]
    parts = {bench.__name__.removeprefix("bench_"): bench for bench in benches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=1600, help="of the first rendered scene")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build, arguments.data, Path(scratch), arguments.seed)
        for name in arguments.parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
