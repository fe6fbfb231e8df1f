#!/usr/bin/python3
"""Each view's drawing time, as a share of the encoder's: views.py BUILD DATA

Both are CPU times from `--timings` on one thread, over the first seconds of each clip.
"""

import argparse
import tempfile
from pathlib import Path

from report import cost_of, print_table, stage_seconds

VIEWS = ("arrows,hud", "flow", "trails")
SECONDS = {
    "clips/test/vtest.avi": 8,
    "scenes/moving-camel.mp4": 3,
    "clips/test/dog.mp4": 3,
    "clips/test/cockatoo.mp4": 2,
    "clips/test/phone_1080p.mp4": 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for clip, seconds in SECONDS.items():
            run = [given.build / "kinegate", "run", given.data / clip, "--end", seconds]
            run += ["--threads", 1, "--timings", "-y", "-o", Path(folder) / "out.mp4"]
            spent = [stage_seconds(cost_of(*run, "--view", view).printed) for view in VIEWS]
            rows.append([Path(clip).name, *(f"{s['picture'] / s['movie']:.0%}" for s in spent)])
    print_table(["Clip", *(f"`{view}`" for view in VIEWS)], rows)


if __name__ == "__main__":
    main()
