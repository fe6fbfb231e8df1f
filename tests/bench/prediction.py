#!/usr/bin/python3
"""Scores next-frame prediction. Each command prints one Markdown table.

prediction.py quality DATA      against repeating, the DIS warp and our own warp
prediction.py products DATA     what the factors' products are worth
prediction.py horizon DATA      up to 10 frames ahead
prediction.py adapt DATA        after `kinegate adapt` on the first half of vtest.avi
prediction.py surprise          finding planted surprises, against frame differencing
"""

from __future__ import annotations

import argparse
import json
import struct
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
HORIZONS = (1, 2, 4, 7, 10)
MIXTURES = ("Glass", "Shadow", "Dissolve")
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


def write_luma(path: Path, frames: Frames, rate: int) -> Path:
    header = f"YUV4MPEG2 W{frames.shape[2]} H{frames.shape[1]} F{rate}:1 C420jpeg\n".encode()
    grey = bytes([128]) * (frames[0].size // 2)
    path.write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() + grey for frame in frames))
    return path


def sliding(photo: Path, random: np.random.Generator) -> NDArray[np.float32]:
    """24 frames of the photo's middle, moving steadily by up to 3 pixels a frame each way."""
    image = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    size, velocity = (384, 256), random.uniform(-3, 3, 2)
    corner = (np.array(size) - image.shape[::-1]) / 2
    shifts = (np.column_stack([np.eye(2), corner + n * velocity]) for n in range(-12, 12))
    return np.array([cv2.warpAffine(image, m, size, flags=cv2.INTER_LANCZOS4) for m in shifts])


def mixture(kind: str, photos: list[Path], random: np.random.Generator) -> Frames:
    """Two pictures that move through each other."""
    under, over = (sliding(photos[i], random) for i in random.choice(len(photos), 2, replace=False))
    shares = np.linspace(0.2, 0.8, len(over)) if kind == "Dissolve" else random.uniform(0.3, 0.5, 1)
    over = under * over / 255 if kind == "Shadow" else over
    return np.asarray(
        np.clip(under + shares[:, None, None] * (over - under) + 0.5, 0, 255), np.uint8
    )


def write_zeroed(model: Path, tensor: str, path: Path) -> Path:
    stored = model.read_bytes()
    (length,) = struct.unpack_from("<Q", stored)
    header, values = json.loads(stored[8 : 8 + length]), bytearray(stored[8 + length :])
    header["__metadata__"].pop("kinegate_checksum", None)
    start, end = header[tensor]["data_offsets"]
    values[start:end] = bytes(end - start)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + values)
    return path


def row(label: str, values: Iterable[float], style: str = ".2f") -> list[str]:
    return [label, *(format(value, style) for value in values)]


@dataclass
class Bench:
    build: Path
    data: Path
    model: Path
    folder: Path

    def clips(self) -> list[Path]:
        return sorted((self.data / "clips/test").iterdir())

    def kinegate(self, *words: object) -> bytes:
        return output_of(self.build / "kinegate", *words, "--threads", 1, "-q", "-y")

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

    def compare(self, video: Path) -> list[float]:
        truth = luma_of(video)
        warps = (dis_warp(truth[n - 2], truth[n - 1]) for n in range(FIRST, len(truth)))
        peers = [mean_psnr(truth[FIRST - 1 : -1], truth[FIRST:]), mean_psnr(warps, truth[FIRST:])]
        models = (BASELINES / "warp.safetensors", self.model)
        return [*peers, *(self.score(video, truth, model) for model in models)]

    def quality(self) -> None:
        scores = {clip.stem: self.compare(clip) for clip in self.clips()}
        rows = [row(name, values) for name, values in scores.items()]
        rows.append(row("**Mean**", np.mean(list(scores.values()), axis=0)))
        print_table(["Clip", "Repeat", "DIS warp", "Our warp", "Built-in"], rows)

    def side_by_side(self, video: Path, predictors: list[tuple[Path, int]]) -> Scores:
        """Repeating and predicting for each model and horizon, from one run with a stage each."""
        stages: dict[str, object] = {
            name: {"type": name} for name in ("source", "patches", "cfgrbm")
        }
        for i, (model, horizon) in enumerate(predictors):
            stages[f"p{i}"] = {"type": "hgae", "horizon": horizon, "model": str(model)}
        pipeline = self.folder / "predictors.yaml"
        pipeline.write_text(json.dumps({"stages": stages}))
        truth = luma_of(video)
        end = seconds_for(video, len(truth))
        lines = self.kinegate("run", video, "-c", pipeline, "--frames", "-", "--end", end)
        records = [json.loads(line) for line in lines.splitlines()[: len(truth)]]
        scores = []
        for i, (_, k) in enumerate(predictors):
            repeats = psnrs(truth[FIRST - 1 : -k], truth[FIRST + k - 1 :])
            found = [(r[f"p{i}"] if i else r)["prediction"] for r in records[FIRST + k - 1 :]]
            # With too little history after a cut, the prediction is the repeat.
            ours = [f["psnr"] if f else repeat for f, repeat in zip(found, repeats, strict=True)]
            scores.append((repeats.mean(), np.mean(ours)))
        return np.array(scores)

    def products(self) -> None:
        tensors = ("first.w", "second.w")
        models = {
            "Built-in": self.model,
            **{f"No `{t}`": write_zeroed(self.model, t, self.folder / t) for t in tensors},
            "No products": BASELINES / "no-products.safetensors",
            "Features": BASELINES / "features.safetensors",
        }
        predictors = [(model, 1) for model in models.values()]
        scores = {clip.stem: self.side_by_side(clip, predictors)[:, 1] for clip in self.clips()}
        scores["**Mean**"] = np.mean(list(scores.values()), axis=0)
        photos, random = sorted((self.data / "more-photos").iterdir()), np.random.default_rng(1)
        for kind in MIXTURES:
            path = self.folder / "mixed.y4m"
            scenes = (write_luma(path, mixture(kind, photos, random), 25) for _ in range(5))
            scores[kind] = np.mean([self.side_by_side(s, predictors)[:, 1] for s in scenes], axis=0)
        rows = [
            row(name, values[:1]) + [f"{other - values[0]:+.2f}" for other in values[1:]]
            for name, values in scores.items()
        ]
        print_table(["Clip", *models], rows)

    def horizon(self) -> None:
        predictors = [(self.model, horizon) for horizon in HORIZONS]
        scores = np.array([self.side_by_side(clip, predictors) for clip in self.clips()])
        repeat, ours = scores[..., 0], scores[..., 1]
        rows = [
            row("Repeat", repeat.mean(axis=0)),
            row("Built-in", ours.mean(axis=0)),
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
        parts = enumerate(np.array_split(frames, 2))
        halves = [write_luma(self.folder / f"{i}.y4m", half, 10) for i, half in parts]
        adapted = self.folder / "adapted.safetensors"
        self.kinegate("adapt", halves[0], "--model", self.model, "-o", adapted)
        truth = luma_of(halves[1], len(frames))
        before, after = (self.score(halves[1], truth, model) for model in (self.model, adapted))
        repeat = mean_psnr(truth[FIRST - 1 : -1], truth[FIRST:])
        figures = row("vtest, second half", [repeat, before, after, after - before])
        print_table(["Footage", "Repeat", "Built-in", "Adapted", "Gain"], [figures])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["quality", "horizon", "products", "adapt", "surprise"])
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds clips/test")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--model", type=Path, default=ROOT / "models/weights/hgae.safetensors")
    given = parser.parse_args()
    if not given.data and given.command != "surprise":
        parser.error(f"{given.command} needs the data folder")
    with tempfile.TemporaryDirectory() as folder:
        getattr(Bench(given.build, given.data, given.model, Path(folder)), given.command)()


if __name__ == "__main__":
    main()
