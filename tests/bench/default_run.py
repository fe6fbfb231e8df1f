#!/usr/bin/python3
"""The default run beside FFmpeg's motion overlay, and beside FFmpeg only transcoding.

tests/bench/default_run.py BUILD VIDEO...
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from report import print_table

ROUNDS = 3


def measure(*words: object) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    command = [str(word) for word in words]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(build: Path, video: Path, output: Path) -> None:
    ffmpeg = ("ffmpeg", "-v", "error", "-nostdin", "-y", "-i", video)
    encode = ("-c:v", "libx264", "-preset", "veryfast", output)
    overlay = (*ffmpeg, "-vf", "mestimate=epzs,codecview=mv=pf", *encode)
    commands: dict[str, tuple[object, ...]] = {
        "FFmpeg, mestimate and codecview": overlay,
        "kinegate": (build / "kinegate", "run", video, "-q", "-y", "-o", output),
        "FFmpeg, transcoding only": (*ffmpeg, *encode),
    }
    rounds = [[measure(*command) for command in commands.values()] for _ in range(ROUNDS)]
    best = [min(runs) for runs in zip(*rounds, strict=True)]
    rows = [
        [name, f"{wall:.2f}", f"{best[0][0] / wall:.2f}x", f"{cpu:.2f}", f"{memory:.0f}"]
        for name, (wall, cpu, memory) in zip(commands, best, strict=True)
    ]
    print_table([video.name, "Seconds", "Speed", "CPU seconds", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for video in given.videos:
            compare(given.build, video, Path(scratch) / "out.mp4")


if __name__ == "__main__":
    main()
