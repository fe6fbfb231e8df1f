#!/usr/bin/python3
"""Scores next-frame prediction. Each command prints one Markdown table.

prediction.py quality DATA      against repeating, the DIS warp and our own simpler models
prediction.py horizon DATA      up to 10 frames ahead
prediction.py adapt DATA        after `kinegate adapt` on the first half of vtest.avi
prediction.py layers            one layer against two, on rendered accelerating scenes
prediction.py surprise          finding planted surprises, against frame differencing
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.uint8]
Scores = NDArray[np.float64]

ROOT = Path(__file__).resolve().parents[2]
BASELINES = Path(__file__).resolve().parent / "baselines"
FIRST, COUNT = 4, 100
FIVE = ("dog", "bikes", "vtest", "cockatoo", "driving_highway")
SURPRISES = ("stop", "turn", "collision", "appearance")


def output_of(*words: object) -> bytes:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE).stdout


def luma_of(video: Path, count: int = COUNT) -> Frames:
    stream = output_of(
        *("ffmpeg", "-v", "error", "-i", video, "-an", "-fps_mode", "passthrough"),
        *("-vf", "extractplanes=y", "-frames:v", count, "-f", "yuv4mpegpipe", "-"),
    )
    header, body = stream.split(b"\n", 1)
    width, height = (int(word[1:]) for word in header.split()[1:3])
    marker = len(b"FRAME\n")
    frames = np.frombuffer(body, np.uint8).reshape(-1, marker + width * height)
    return frames[:, marker:].reshape(-1, height, width)


def seconds_for(video: Path, count: int) -> float:
    """A time by which the video has shown `count` frames, even if its rate varies."""
    probe = ("ffprobe", "-v", "error", "-select_streams", "v:0", "-of", "json")
    streams = json.loads(output_of(*probe, "-show_entries", "stream=avg_frame_rate", video))
    return 1.15 * count / float(Fraction(streams["streams"][0]["avg_frame_rate"]))


def mean_psnr(guesses: Iterable[Frames], truth: Iterable[Frames]) -> float:
    errors = [cv2.norm(a, b, cv2.NORM_L2SQR) / a.size for a, b in zip(guesses, truth, strict=True)]
    return float(np.mean(10 * np.log10(255**2 / np.maximum(errors, 0.1))))


def dis_warp(older: Frames, latest: Frames) -> Frames:
    """I(x + B(x + B(x))), where B is the flow from the latest frame to the older."""
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    back = dis.calc(np.ascontiguousarray(latest), np.ascontiguousarray(older), None)
    grid = np.indices(latest.shape, np.float32)[::-1].transpose(1, 2, 0).copy()
    back = cv2.remap(back, grid + back, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    warped: Frames = cv2.remap(
        latest, grid + back, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return warped


def area_under_roc(positives: Sequence[float], negatives: Sequence[float]) -> float:
    return float(np.mean(np.sign(np.subtract.outer(positives, negatives))) / 2 + 0.5)


def print_row(label: object, values: Iterable[float], style: str = ".2f") -> None:
    print(f"| {label} | " + " | ".join(format(value, style) for value in values) + " |", flush=True)


def print_heading(*names: object) -> None:
    print("| " + " | ".join(map(str, names)) + " |\n|---|" + "---:|" * (len(names) - 1))


@dataclass
class Bench:
    build: Path
    data: Path
    model: str
    folder: Path

    def clips(self) -> list[Path]:
        return sorted((self.data / "clips/test").iterdir())

    def kinegate(self, *words: object) -> bytes:
        return output_of(self.build / "kinegate", *words, "-q", "-y")

    def score(self, video: Path, truth: Frames, model: object, horizon: int = 1) -> float:
        """From the pictures that kinegate writes, not from the figures that it reports."""
        predicted = self.folder / "predicted.y4m"
        self.kinegate(
            *("run", video, "--predicted", predicted, "--predictor", model),
            *("--horizon", horizon, "--end", seconds_for(video, len(truth))),
        )
        first = FIRST + horizon - 1
        return mean_psnr(luma_of(predicted, len(truth))[first:], truth[first:])

    def scene(self, kind: str, seed: int, moment: int, count: int) -> Path:
        path = self.folder / "scene.y4m"
        program = self.build / "tests/bench_staged_scenes"
        path.write_bytes(output_of(program, kind, seed, moment, count))
        return path

    def models(self) -> list[object]:
        return [*(BASELINES / f"{n}.safetensors" for n in ("warp", "blend", "gae")), self.model]

    def compare(self, video: Path) -> list[float]:
        truth = luma_of(video)
        warps = (dis_warp(truth[n - 2], truth[n - 1]) for n in range(FIRST, len(truth)))
        peers = [mean_psnr(truth[FIRST - 1 : -1], truth[FIRST:]), mean_psnr(warps, truth[FIRST:])]
        return [*peers, max(peers), *(self.score(video, truth, model) for model in self.models())]

    @staticmethod
    def print_comparison_heading(subject: str) -> None:
        ours = ("Our warp", "Fixed blend", "One layer", "HGAE")
        print_heading(subject, "Repeat", "DIS warp", "Better of those", *ours)

    def quality(self) -> None:
        self.print_comparison_heading("Clip")
        rows = {}
        for clip in self.clips():
            rows[clip.stem] = self.compare(clip)
            print_row(clip.stem, rows[clip.stem])
        print_row("**Mean**", np.mean(list(rows.values()), axis=0))
        print_row("Mean of " + ", ".join(FIVE), np.mean([rows[name] for name in FIVE], axis=0))

    def layers(self) -> None:
        self.print_comparison_heading("Scenes")
        for kind in ("accelerating", "steady"):
            rows = [self.compare(self.scene(kind, seed, 12, 24)) for seed in range(1, 11)]
            print_row(kind.capitalize(), np.mean(rows, axis=0))

    def horizon(self) -> None:
        horizons = range(1, 11)
        rows = []
        for clip in self.clips():
            truth = luma_of(clip)
            repeats = [mean_psnr(truth[FIRST - 1 : -k], truth[FIRST + k - 1 :]) for k in horizons]
            rows.append([repeats, [self.score(clip, truth, self.model, k) for k in horizons]])
        repeat, ours = np.mean(rows, axis=0)
        print_heading("Horizon", *horizons)
        print_row("Repeat", repeat)
        print_row("HGAE", ours)
        print_row("Gain", ours - repeat, "+.2f")
        print_row("Least gain on a clip", np.min(np.diff(rows, axis=1)[:, 0], axis=0), "+.2f")

    def surprise_scores(self, video: Path) -> Scores:
        """Each frame's surprise, its mean difference, and that of its most changed region."""
        lines = self.kinegate("run", video, "--frames", "-", "--predictor", self.model).splitlines()
        ours = [(json.loads(line)["prediction"] or {}).get("surprise", 0) for line in lines]
        frames = luma_of(video).astype(np.float32)
        changes = np.diff(frames, axis=0, prepend=frames[:1]) ** 2
        peaks = [cv2.blur(change, (24, 24)).max() for change in changes]
        return np.column_stack([ours, changes.mean(axis=(1, 2)), peaks])

    def surprise(self, first_seed: int = 1) -> None:
        moment, settled = 14, 6
        planted: dict[str, list[Scores]] = {kind: [] for kind in SURPRISES}
        steady: list[Scores] = []
        for index in range(25 * len(SURPRISES)):
            kind = SURPRISES[index % len(SURPRISES)]
            scores = self.surprise_scores(self.scene(kind, first_seed + index, moment, moment + 2))
            planted[kind].append(scores[moment + 1])
            steady.extend(scores[settled : moment + 1])
        planted["**all**"] = [row for kind in SURPRISES for row in planted[kind]]
        print_heading("Planted", "Surprise", "Frame difference", "Its most changed region")
        for kind, rows in planted.items():
            pairs = zip(np.transpose(rows), np.transpose(steady), strict=True)
            print_row(kind, [area_under_roc(*pair) for pair in pairs], ".3f")

    def adapt(self) -> None:
        frames = luma_of(self.data / "clips/test/vtest.avi", 10**6)
        halves = [self.folder / "first.y4m", self.folder / "second.y4m"]
        header = f"YUV4MPEG2 W{frames.shape[2]} H{frames.shape[1]} F10:1 C420jpeg\n".encode()
        grey = bytes([128]) * (frames[0].size // 2)
        for path, half in zip(halves, np.array_split(frames, 2), strict=True):
            path.write_bytes(header + b"".join(b"FRAME\n" + f.tobytes() + grey for f in half))
        adapted = self.folder / "adapted.safetensors"
        self.kinegate("adapt", halves[0], "--model", self.model, "--minutes", 2, "-o", adapted)
        truth = luma_of(halves[1], len(frames))
        before, after = (self.score(halves[1], truth, model) for model in (self.model, adapted))
        repeat = mean_psnr(truth[FIRST - 1 : -1], truth[FIRST:])
        print_heading("Footage", "Repeat", "Built-in", "Adapted", "Gain")
        print_row("vtest, second half", [repeat, before, after, after - before])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["quality", "horizon", "adapt", "layers", "surprise"])
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds clips/test")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--model", default="builtin")
    given = parser.parse_args()
    if not given.data and given.command not in ("layers", "surprise"):
        parser.error(f"{given.command} needs the data folder")
    with tempfile.TemporaryDirectory() as folder:
        getattr(Bench(given.build, given.data, given.model, Path(folder)), given.command)()


if __name__ == "__main__":
    main()
