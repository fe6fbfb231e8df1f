#!/usr/bin/python3
"""Scores `unusual` and `surprise`. Each command prints one Markdown table.

unusual.py ped2 DATA        UCSD Ped2, played twice and scored the second time
unusual.py traffic          rendered vehicles that go the wrong way, in the wrong place or too fast
unusual.py ordinary DATA    the events that ordinary footage raises
unusual.py damage DATA      how many dropped and damaged frames raise a surprise
"""

from __future__ import annotations

import argparse
import csv
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from report import area_under_roc, output_of, print_table

ROOT = Path(__file__).resolve().parents[2]
INTRUDERS = ("wrong-way", "wrong-place", "too-fast")
ORDINARY = (
    *("watch/one-by-one.mp4", "clips/test/vtest.avi", "scenes/highway.mp4"),
    *("watch/motorway.mp4", "scenes/canoe.mp4", "watch/rain.mp4"),
)
# Every 40th frame is spoilt. Dropping closes the gap in the timestamps, so only the motion tells.
SPOILT = "eq(mod(n,40),39)"
SQUARES = ((0.2, 0.7, "white"), (0.5, 0.2, "black"), (0.8, 0.5, "white"), (0.5, 0.8, "black"))
DAMAGES = {
    "Dropped": f"select='not({SPOILT})',setpts=N/FRAME_RATE/TB",
    "A smeared band": "split[a][b];[b]crop=iw:2:0:ih*0.6,scale=iw:64[c];"
    f"[a][c]overlay=0:H*0.6:enable='{SPOILT}'",
    "A displaced block": "split[a][b];[b]crop=48:48:iw/4:ih/4[c];"
    f"[a][c]overlay=W/2:H/2:enable='{SPOILT}'",
    "Four small squares": ",".join(
        f"drawbox=iw*{x}:ih*{y}:16:16:{colour}:fill:enable='{SPOILT}'" for x, y, colour in SQUARES
    ),
}


@dataclass
class Run:
    unusual: NDArray[np.float64]
    surprise: NDArray[np.float64]
    events: dict[str, list[int]]  # The frames of each type.


def ffmpeg(*words: object) -> None:
    output_of("ffmpeg", "-v", "error", "-y", *words)


@dataclass
class Bench:
    build: Path
    data: Path
    folder: Path

    def run(self, video: Path) -> Run:
        events = self.folder / "events.jsonl"
        lines = output_of(
            *(self.build / "kinegate", "run", video, "--frames", "-", "--threads", 1, "-q", "-y"),
            *("--events", events, "--event-types", "unusual,surprise"),
        )
        records = [json.loads(line) for line in lines.splitlines()]
        raised = [json.loads(line) for line in events.read_text().splitlines()]
        return Run(
            np.array([record["unusual"] or 0 for record in records]),
            np.array([(record["prediction"] or {}).get("surprise", 0) for record in records]),
            {t: [e["frame"] for e in raised if e["type"] == t] for t in ("unusual", "surprise")},
        )

    def ped2(self) -> None:
        with (self.data / "ped2/anomalies.tsv").open() as file:
            clips = list(csv.DictReader(file, delimiter="\t"))
        labels, inputs = [], []
        for clip in clips:
            path = self.data / f"ped2/{clip['clip']}.mp4"
            probe = ("ffprobe", "-v", "error", "-show_entries", "stream=nb_frames")
            frames = np.arange(int(output_of(*probe, "-of", "csv=p=0", path)))
            labels.append((frames >= int(clip["first"])) & (frames <= int(clip["last"])))
            inputs += ["-i", str(path)]
        video = self.folder / "ped2.y4m"
        ffmpeg(*inputs, *inputs, "-filter_complex", f"concat={2 * len(clips)}", video)
        run, rare = self.run(video), np.concatenate(labels)
        rows = []
        for name, scores in (("`unusual`", run.unusual), ("`surprise`", run.surprise)):
            areas = (area_under_roc(half[rare], half[~rare]) for half in np.split(scores, 2))
            rows.append([name, *(f"{area:.3f}" for area in areas)])
        print_table(["Score", "First time", "Second time"], rows)

    def scene(self, kind: str, seed: int, moment: int, frames: int) -> Run:
        path = self.folder / "scene.y4m"
        program = self.build / "tests/bench_traffic_scene"
        path.write_bytes(output_of(program, kind, seed, moment, frames))
        return self.run(path)

    def traffic(self) -> None:
        moment, seeds, rows = 200, range(2, 7), []
        for kind in INTRUDERS:
            runs = [self.scene(kind, seed, moment, moment + 25) for seed in seeds]
            before = np.concatenate([run.unusual[moment // 2 : moment] for run in runs])
            during = np.concatenate([run.unusual[moment + 5 :] for run in runs])
            found = sum(any(frame >= moment for frame in run.events["unusual"]) for run in runs)
            others = sum(len(run.events["unusual"]) for run in runs) - found
            area = area_under_roc(during, before)
            rows.append([kind, f"{area:.3f}", f"{found} of {len(runs)}", str(others)])
        print_table(["Intruder", "AUC", "Raise an event", "Other events"], rows)

    def ordinary(self) -> None:
        runs = {Path(name).stem: self.run(self.data / name) for name in ORDINARY}
        rows = [
            [name, len(run.unusual), len(run.events["unusual"]), len(run.events["surprise"])]
            for name, run in runs.items()
        ]
        print_table(["Clip", "Frames", "`unusual` events", "`surprise` events"], rows)

    def damage(self) -> None:
        clips = ("clips/test/vtest.avi", "scenes/highway.mp4", "clips/test/driving_highway.mp4")
        count, video, rows = 5, self.folder / "spoilt.y4m", []
        for name, graph in DAMAGES.items():
            period = 39 if name == "Dropped" else 40
            spoilt = {39 + period * i for i in range(count)}
            rows.append([name])
            for clip in clips:
                ffmpeg("-i", self.data / clip, "-vf", graph, "-frames:v", 40 * count + 2, video)
                found = spoilt.intersection(self.run(video).events["surprise"])
                rows[-1].append(f"{len(found)} of {count}")
        print_table(["Damage", *(Path(clip).stem for clip in clips)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["ped2", "traffic", "ordinary", "damage"])
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds ped2 and clips")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    given = parser.parse_args()
    if not given.data and given.command != "traffic":
        parser.error(f"{given.command} needs the data folder")
    with tempfile.TemporaryDirectory() as folder:
        getattr(Bench(given.build, given.data, Path(folder)), given.command)()


if __name__ == "__main__":
    main()
