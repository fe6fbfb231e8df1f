#!/usr/bin/python3
"""The cuts that kinegate finds, beside those of FFmpeg's scdet. The truth is model-labelled.

tests/bench/cuts.py BUILD DATA
"""

import argparse
import json
from pathlib import Path

from report import output_of, print_table

TEARS = """52 122 158 221 309 715 788 872 901 987 1127 1157 1203 1234 1246 1284 1345 1378 1430 1472
1525 1571 1618 1650 1689"""
CUTS: dict[str, set[int]] = {
    "test/bikes.mp4": {30, 76, 137, 187, 242},
    "test/whip_pan_indoor.mp4": set(),
    "train/tears_of_steel.webm": {int(frame) for frame in TEARS.split()},
}


def our_cuts(build: Path, video: Path, preset: str) -> set[int]:
    lines = output_of(build / "kinegate", "run", video, "-q", "--preset", preset, "--frames", "-")
    return {record["frame"] for record in map(json.loads, lines.splitlines()) if record["cut"]}


def scdet_cuts(video: Path) -> set[int]:
    graph = "scdet,metadata=print:key=lavfi.scd.time:file=-"
    lines = output_of("ffmpeg", "-v", "error", "-i", video, "-an", "-vf", graph, "-f", "null", "-")
    return {int(word[6:]) for word in lines.split() if word.startswith(b"frame:")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    presets, rows = ("fast", "balanced", "accurate"), []
    for name, truth in CUTS.items():
        video = given.data / "clips" / name
        found = [*(our_cuts(given.build, video, preset) for preset in presets), scdet_cuts(video)]
        rows.append(
            [video.stem, len(truth), *(f"{len(f & truth)}, {len(f - truth)}" for f in found)]
        )
    print_table(["Found, false", "Cuts", *presets, "scdet"], rows)


if __name__ == "__main__":
    main()
