#!/usr/bin/python3
"""The cuts that kinegate finds, beside those of FFmpeg's scdet.

tests/bench/cuts.py BUILD DATA [edited] [joined] [unbroken] [--preset NAME]
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from report import output_of, print_table

# A video, and the frames within which each of its cuts may be reported.
Case = tuple[Path, list[range]]

# Model-labelled.
TEARS = """52 122 158 221 309 715 788 872 901 987 1127 1157 1203 1234 1246 1284 1345 1378 1430 1472
1525 1571 1618 1650 1689"""
BIKES = "30 76 137 187 242"

PAIRS = [
    ("scenes/moving-car-roundabout.mp4", "watch/motorway.mp4"),
    ("clips/train/bigbuckbunny.mp4", "shaky/meshflow-8.m4v"),
    ("scenes/highway.mp4", "clips/train/flower.mp4"),
    ("clips/train/friday.mp4", "scenes/moving-camel.mp4"),
]
TRANSITIONS = {
    "Dissolves": ["fade", "fade", "dissolve"],
    "Fades through black or white": ["fadeblack", "fadewhite"],
    "Straight wipes": ["wipeleft", "wipedown"],
    "Circles and soft wipes": ["circleopen", "smoothright"],
}
LEAD = 15  # Frames before a transition, and after it.


def frames_in(text: str) -> list[range]:
    return [range(frame, frame + 1) for frame in map(int, text.split())]


def filtered(scratch: Path, graph: str, *inputs: Path) -> Path:
    video = scratch / "clip.y4m"
    named = [word for path in inputs for word in ("-i", path)]
    output_of(
        "ffmpeg", "-v", "error", "-y", *named, "-lavfi", f"{graph},format=yuv420p", "-an", video
    )
    return video


def edited(data: Path, scratch: Path) -> Iterator[tuple[str, Case]]:
    bikes = data / "clips/test/bikes.mp4"
    yield "`bikes`", (bikes, frames_in(BIKES))
    yield "`bikes`, cropped upright", (filtered(scratch, "crop=152:272", bikes), frames_in(BIKES))
    upright = filtered(scratch, "crop=152:272,pad=484:272:166:0", bikes)
    yield "`bikes`, upright between bars", (upright, frames_in(BIKES))
    yield "`tears_of_steel`", (data / "clips/train/tears_of_steel.webm", frames_in(TEARS))


def joined(data: Path, scratch: Path) -> Iterator[tuple[str, Case]]:
    shots: dict[str, Path] = {}
    for name in (name for pair in PAIRS for name in pair):
        graph = "trim=end_frame=70,scale=480:270,setsar=1,setpts=N/25/TB,fps=25"
        shots[name] = filtered(scratch, graph, data / name).rename(scratch / f"{len(shots)}.y4m")
    for row, kinds in TRANSITIONS.items():
        for i, kind in enumerate(kinds):
            for j, (first, second) in enumerate(PAIRS):
                length = (8, 15, 25, 40)[(i + j) % 4]
                graph = f"xfade={kind}:{length / 25}:{LEAD / 25},trim=end_frame={length + 2 * LEAD}"
                video = filtered(scratch, graph, shots[first], shots[second])
                yield row, (video, [range(LEAD, LEAD + length + 2)])
    for shot in shots.values():
        graph = f"trim=end_frame={2 * LEAD},split[a][b];[b]scale=720:404,crop=480:270[c];"
        graph += f"[a][c]overlay=enable='gte(n,{LEAD})'"
        yield "Cuts to a close-up", (filtered(scratch, graph, shot), frames_in(str(LEAD)))


def unbroken(data: Path, _: Path) -> Iterator[tuple[str, Case]]:
    for pattern in ("scenes/*.mp4", "watch/*", "shaky/*", "clips/test/[cdpvw]*"):
        for video in sorted(data.glob(pattern)):
            yield "Clips of one shot", (video, [])


def our_cuts(build: Path, video: Path, preset: str) -> list[int]:
    flags = ["-q", "--preset", preset, "--events", "-", "--event-types", "cut"]
    lines = output_of(build / "kinegate", "run", video, *flags)
    return [json.loads(line)["frame"] for line in lines.splitlines()]


def scdet_cuts(video: Path) -> list[int]:
    graph = "scdet,metadata=print:key=lavfi.scd.time:file=-"
    sink = ["-enc_time_base", "1/90000", "-f", "null", "-"]
    lines = output_of("ffmpeg", "-v", "error", "-i", video, "-an", "-vf", graph, *sink)
    return [int(word[6:]) for word in lines.split() if word.startswith(b"frame:")]


def score(cuts: list[int], truth: list[range]) -> list[int]:
    """Found and false. A second cut in one transition is false."""
    found = sum(any(cut in span for cut in cuts) for span in truth)
    return [found, len(cuts) - found]


def main() -> None:
    parts = {"edited": edited, "joined": joined, "unbroken": unbroken}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--preset", default="balanced")
    given = parser.parse_args()
    totals: dict[str, list[int]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.parts:
            for row, (video, truth) in parts[part](given.data, Path(scratch)):
                ours, theirs = our_cuts(given.build, video, given.preset), scdet_cuts(video)
                counts = [1, len(truth), *score(ours, truth), *score(theirs, truth)]
                totals[row] = [a + b for a, b in zip(counts, totals.get(row, [0] * 6), strict=True)]
    header = ["Footage", "Clips", "Cuts", "kinegate found", "False", "`scdet` found", "False"]
    print_table(header, ([row, *counts] for row, counts in totals.items()))


if __name__ == "__main__":
    main()
