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
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from report import area_under_roc, output_of, print_table

Frames = NDArray[np.uint8]
Scores = NDArray[np.float64]

ROOT = Path(__file__).resolve().parents[2]
BASELINES = Path(__file__).resolve().parent / "baselines"
FIRST, COUNT = 4, 100
FIVE = ("dog", "bikes", "vtest", "cockatoo", "driving_highway")
COMPARED = ("Repeat", "DIS warp", "Better of those", "Our warp", "Fixed blend", "One layer", "HGAE")
HORIZONS = range(1, 11)
SURPRISES = ("stop", "turn", "collision", "appearance")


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


def psnrs(guesses: Iterable[Frames], truth: Iterable[Frames]) -> Scores:
    errors = [cv2.norm(a, b, cv2.NORM_L2SQR) / a.size for a, b in zip(guesses, truth, strict=True)]
    return np.asarray(10 * np.log10(255**2 / np.maximum(errors, 0.1)))


def mean_psnr(guesses: Iterable[Frames], truth: Iterable[Frames]) -> float:
    return float(psnrs(guesses, truth).mean())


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


def row(label: str, values: Iterable[float], style: str = ".2f") -> list[str]:
    return [label, *(format(value, style) for value in values)]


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

    def score(self, video: Path, truth: Frames, model: object) -> float:
        """From the pictures that kinegate writes, not from the figures that it reports."""
        predicted = self.folder / "predicted.y4m"
        end = seconds_for(video, len(truth))
        self.kinegate("run", video, "--predicted", predicted, "--predictor", model, "--end", end)
        return mean_psnr(luma_of(predicted, len(truth))[FIRST:], truth[FIRST:])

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

    def quality(self) -> None:
        scores = {clip.stem: self.compare(clip) for clip in self.clips()}
        rows = [row(name, values) for name, values in scores.items()]
        rows.append(row("**Mean**", np.mean(list(scores.values()), axis=0)))
        rows.append(row("Mean of " + ", ".join(FIVE), np.mean([scores[n] for n in FIVE], axis=0)))
        print_table(["Clip", *COMPARED], rows)

    def layers(self) -> None:
        rows = []
        for kind in ("accelerating", "steady"):
            scores = [self.compare(self.scene(kind, seed, 12, 24)) for seed in range(1, 11)]
            rows.append(row(kind.capitalize(), np.mean(scores, axis=0)))
        print_table(["Scenes", *COMPARED], rows)

    def horizon_scores(self, video: Path) -> list[tuple[float, float]]:
        """Repeating and predicting at each horizon, from one run with a stage for each."""
        stages: dict[str, object] = {
            name: {"type": name} for name in ("source", "patches", "cfgrbm")
        }
        stages |= {f"k{k}": {"type": "hgae", "horizon": k, "model": self.model} for k in HORIZONS}
        pipeline = self.folder / "horizons.yaml"
        pipeline.write_text(json.dumps({"stages": stages}))
        truth = luma_of(video)
        end = seconds_for(video, len(truth))
        lines = self.kinegate("run", video, "-c", pipeline, "--frames", "-", "--end", end)
        records = [json.loads(line) for line in lines.splitlines()[: len(truth)]]
        scores = []
        for k in HORIZONS:
            repeats = psnrs(truth[FIRST - 1 : -k], truth[FIRST + k - 1 :])
            found = [(r if k == 1 else r[f"k{k}"])["prediction"] for r in records[FIRST + k - 1 :]]
            # With too little history after a cut, the prediction is the repeat.
            ours = [f["psnr"] if f else repeat for f, repeat in zip(found, repeats, strict=True)]
            scores.append((float(repeats.mean()), float(np.mean(ours))))
        return scores

    def horizon(self) -> None:
        scores = np.array([self.horizon_scores(clip) for clip in self.clips()])
        repeat, ours = scores[..., 0], scores[..., 1]
        rows = [
            row("Repeat", repeat.mean(axis=0)),
            row("HGAE", ours.mean(axis=0)),
            row("Gain", (ours - repeat).mean(axis=0), "+.2f"),
            row("Least gain on a clip", (ours - repeat).min(axis=0), "+.2f"),
        ]
        print_table(["Horizon", *HORIZONS], rows)

    def surprise_scores(self, video: Path) -> Scores:
        """Each frame's surprise, its mean difference, and that of its most changed region."""
        lines = self.kinegate("run", video, "--frames", "-", "--predictor", self.model).splitlines()
        ours = [(json.loads(line)["prediction"] or {}).get("surprise", 0) for line in lines]
        frames = luma_of(video).astype(np.float32)
        changes = np.diff(frames, axis=0, prepend=frames[:1]) ** 2
        peaks = [cv2.blur(change, (24, 24)).max() for change in changes]
        return np.column_stack([ours, changes.mean(axis=(1, 2)), peaks])

    def surprise(self) -> None:
        moment, settled = 14, 6
        planted: dict[str, list[Scores]] = {kind: [] for kind in SURPRISES}
        steady: list[Scores] = []
        for index in range(25 * len(SURPRISES)):
            kind = SURPRISES[index % len(SURPRISES)]
            scores = self.surprise_scores(self.scene(kind, 1 + index, moment, moment + 2))
            planted[kind].append(scores[moment + 1])
            steady.extend(scores[settled : moment + 1])
        planted["**all**"] = [scores for kind in SURPRISES for scores in planted[kind]]
        rows = []
        for kind, positives in planted.items():
            areas = map(area_under_roc, np.transpose(positives), np.transpose(steady))
            rows.append(row(kind, areas, ".3f"))
        print_table(["Planted", "Surprise", "Frame difference", "Its most changed region"], rows)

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
        figures = row("vtest, second half", [repeat, before, after, after - before])
        print_table(["Footage", "Repeat", "Built-in", "Adapted", "Gain"], [figures])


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
