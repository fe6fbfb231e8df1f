#!/usr/bin/python3
"""What a still, noisy 1080p camera costs to watch and to record: recording.py DATA

Everything runs on one thread. A live run takes as long as the footage, which is 14 s.
"""

import argparse
import tempfile
from pathlib import Path

from report import cost_of, output_of, print_table

LEAD_IN = ("--set", "clips.lead_in=10")
DRAWN = """version: 1
stages:
  clip: {type: source}
  picture: {type: overlay, view: [objects]}
  clips: {type: clips, from: [picture, watch], path: drawn/%d.mp4}
  watch: {type: zones}
"""


def make_camera(clip: Path, folder: Path) -> Path:
    """One picture under fresh noise, at 4 Mbit/s with a key frame every two seconds."""
    group, camera = folder / "group.mp4", folder / "camera.mp4"
    scene = "trim=end_frame=1,scale=1920:1080,loop=49:1,setpts=N/25/TB,noise=alls=8:allf=t"
    coding = ["-r", 25, "-c:v", "libx264", "-preset", "superfast", "-bf", 0, "-b:v", "4M"]
    output_of("ffmpeg", "-v", "error", "-nostdin", "-i", clip, "-an", "-vf", scene, *coding, group)
    output_of("ffmpeg", "-v", "error", "-stream_loop", 6, "-i", group, "-c", "copy", camera)
    return camera


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kinegate", type=Path, default="build/kinegate")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        camera = make_camera(arguments.data / "clips/test/dog.mp4", folder)
        (folder / "drawn.yaml").write_text(DRAWN)
        decode = ["ffmpeg", "-v", "error", "-threads", 1, "-re", "-i", camera, "-f", "null", "-"]
        run = [arguments.kinegate.resolve(), "run", camera, "--live", "--threads", 1]
        commands = {
            "FFmpeg, only decoding": decode,
            "`--events`": [*run, "--events", "events.jsonl"],
            "Unmarked segments": [*run, "--unmarked", "-o", "all/%d.mp4", "--segment", 4],
            "`--clips` with a 10 s lead-in": [*run, "--clips", "clips/%d.mp4", *LEAD_IN],
            "The same with objects drawn": [*run, "-c", "drawn.yaml", *LEAD_IN],
        }
        costs = {label: cost_of(*words, folder=folder) for label, words in commands.items()}
    floor = next(iter(costs.values())).cpu_seconds
    print_table(
        ["Run", "CPU time over decoding", "Peak memory, MB"],
        [
            [label, f"{cost.cpu_seconds / floor:.2f}x", round(cost.megabytes)]
            for label, cost in costs.items()
        ],
    )


if __name__ == "__main__":
    main()
