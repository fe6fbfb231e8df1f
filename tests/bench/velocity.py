#!/usr/bin/python3
"""Velocity's error and speed, beside OpenCV's DIS and Farneback in the same run.

tests/bench/velocity.py BUILD DATA [SECTION...] [--pairs FOLDER] [--plot X.png]
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from report import area_under_roc, geometric_mean, output_of, print_table

Grey = NDArray[np.uint8]
Floats = NDArray[np.float32]
Method = Callable[[Grey, Grey], Floats]

PEER_OF = {"fast": "DIS ultrafast", "balanced": "DIS medium", "accurate": "DIS medium"}
MOVING_CLIPS = ("driving_highway.mp4", "cockatoo.mp4", "phone_1080p.mp4")
TIMED_FRAMES, ROUNDS, CELL = 32, 3, 8
TEXTURED = 8  # A cell's standard deviation, in grey levels.


def peer(name: str) -> Method:
    if name == "Farneback":
        return lambda a, b: np.asarray(
            cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 5, 15, 3, 5, 1.2, 0)
        )
    dis = cv2.DISOpticalFlow_create(("DIS ultrafast", "DIS fast", "DIS medium").index(name))
    return lambda a, b: np.asarray(dis.calc(a, b, None))


@dataclass
class Pair:
    name: str
    first: Grey
    second: Grey
    truth: Floats  # NaN where unknown.

    def error(self, flow: Floats) -> float:
        return float(np.nanmean(np.linalg.norm(flow - self.truth, axis=2)))


def read_pair(folder: Path) -> Pair:
    if (folder / "truth.flo").exists():
        truth = cv2.readOpticalFlow(str(folder / "truth.flo"))
        truth[np.abs(truth).max(2) > 1e9] = np.nan
    else:
        kitti = cv2.imread(str(folder / "truth.png"), cv2.IMREAD_UNCHANGED).astype(np.float32)
        truth = (kitti[..., [2, 1]] - 32768) / 64
        truth[kitti[..., 0] == 0] = np.nan
    first, second = (cv2.imread(str(folder / f"{n}.png"), 0) for n in ("first", "second"))
    return Pair(folder.name, first, second, truth)


@dataclass
class Result:
    flow: Floats
    cells: Floats  # u, v and confidence.
    steps: list[float]  # Milliseconds a frame: pyramid, estimate, dense field, cells.

    @property
    def milliseconds(self) -> float:
        return sum(self.steps[:3])


@dataclass
class Bench:
    build: Path
    data: Path
    scratch: Path
    pairs: list[Pair]
    plot: Path | None

    def run(
        self, frames: Grey, preset: str, cpu: str = "auto", threads: int = 1, options: str = ""
    ) -> Result:
        count, height, width = frames.shape
        raw, out = self.scratch / "frames", self.scratch / "result"
        frames.tofile(raw)
        program = self.build / "tests" / "bench_velocity_steps"
        words = (raw, width, height, count, threads, cpu, preset, f"{{{options}}}", out)
        steps = [float(word) for word in output_of(program, *words).split()]
        flow, cells = np.split(np.fromfile(out, np.float32), [2 * width * height])
        cells = np.moveaxis(cells.reshape(3, -(-height // CELL), -1), 0, 2)
        return Result(flow.reshape(height, width, 2), cells, steps)

    def ours(self, preset: str, cpu: str = "auto", options: str = "") -> Method:
        return lambda a, b: self.run(np.stack([a, b]), preset, cpu, 1, options).flow

    def errors(self, method: Method) -> NDArray[np.float64]:
        return np.array([pair.error(method(pair.first, pair.second)) for pair in self.pairs])

    def frames(self, clip: str, size: tuple[int, int] | None = None) -> Grey:
        video = cv2.VideoCapture(str(self.data / "clips" / "test" / clip))
        frames = [cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(TIMED_FRAMES)]
        return np.stack(
            [cv2.resize(f, size, None, 0, 0, cv2.INTER_CUBIC) for f in frames] if size else frames
        )

    def best_run(self, frames: Grey, preset: str, cpu: str = "auto", threads: int = 1) -> Result:
        runs = [self.run(frames, preset, cpu, threads) for _ in range(ROUNDS)]
        return min(runs, key=lambda result: result.milliseconds)


def time_peer(name: str, frames: Grey) -> float:
    method, best = peer(name), np.inf
    method(frames[0], frames[1])
    for _ in range(1 if name == "Farneback" else ROUNDS):
        began = time.perf_counter()
        for a, b in zip(frames[1:], frames[2:], strict=False):
            method(a, b)
        best = min(best, 1000 * (time.perf_counter() - began) / (len(frames) - 2))
    return best


def draw_plot(path: Path, times: dict[str, float], ratios: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), dpi=110, layout="tight")
    axes = figure.subplots()
    families = {
        "#0a7d5a": list(PEER_OF),
        "#b4541a": ["DIS ultrafast", "DIS fast", "DIS medium"],
        "#555555": ["Farneback"],
    }
    for colour, names in families.items():
        axes.plot([times[n] for n in names], [ratios[n] for n in names], "o-", color=colour)
        for name in names:
            label = f"kinegate {name}" if name in PEER_OF else name
            place = (times[name], ratios[name])
            axes.annotate(label, place, (5, 6), textcoords="offset points", color=colour)
    axes.set(xscale="log", xlabel="ms a frame at 720p, one thread", ylabel="Error, DIS medium = 1")
    axes.set(xlim=(min(times.values()) / 1.5, max(times.values()) * 2.2))
    axes.set(ylim=(0, max(ratios.values()) * 1.12))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.savefig(path)


def headline(bench: Bench) -> None:
    peers = ("DIS ultrafast", "DIS fast", "DIS medium", "Farneback")
    errors = {name: bench.errors(peer(name)) for name in peers}
    times: dict[str, list[float]] = {}
    levels = [(preset, cpu) for cpu in ("auto", "avx2", "c") for preset in PEER_OF]
    label = {level: level[0] if level[1] == "auto" else ", ".join(level) for level in levels}
    errors |= {label[level]: bench.errors(bench.ours(*level)) for level in levels}
    for frames in map(bench.frames, MOVING_CLIPS):
        for name in peers:
            times.setdefault(name, []).append(time_peer(name, frames))
        for level in levels:
            times.setdefault(label[level], []).append(bench.best_run(frames, *level).milliseconds)
    middlebury = [pair.name.startswith("middlebury") for pair in bench.pairs]
    rows = []
    for name in [*label.values(), *peers]:
        rival = PEER_OF.get(name.split(",")[0], "DIS medium")
        row = [name, rival, f"{geometric_mean(errors[name] / errors[rival]):.3f}"]
        row.append(f"{errors[name][middlebury].mean():.3f}")
        spent = zip(times[name], times[rival], strict=True)
        rows.append(row + [f"{own:.1f} ms, {other / own:.1f}x" for own, other in spent])
    clips = [Path(clip).stem for clip in MOVING_CLIPS]
    print_table(["Method", "Against", "Error ratio", "Middlebury, px", *clips], rows)
    if bench.plot:
        ratios = {name: geometric_mean(e / errors["DIS medium"]) for name, e in errors.items()}
        draw_plot(bench.plot, {name: spent[1] for name, spent in times.items()}, ratios)


def each_pair(bench: Bench) -> None:
    methods = {preset: bench.ours(preset) for preset in PEER_OF}
    methods |= {name: peer(name) for name in ("DIS ultrafast", "DIS medium")}
    columns = [[f"{error:.3f}" for error in bench.errors(method)] for method in methods.values()]
    print_table(["Pair", *methods], zip([p.name for p in bench.pairs], *columns, strict=True))


def scaling(bench: Bench) -> None:
    moving = [bench.frames(clip) for clip in MOVING_CLIPS]
    fixed = bench.frames("vtest.avi")
    small, large = (bench.frames("phone_1080p.mp4", size) for size in ((1280, 720), (3840, 2160)))
    rows = []
    for preset in PEER_OF:

        def cost(frames: Grey, threads: int = 1, preset: str = preset) -> float:
            return bench.best_run(frames, preset, "auto", threads).milliseconds / int(
                frames[0].size
            )

        one, two = (geometric_mean([cost(frames, n) for frames in moving]) for n in (1, 2))
        row = [preset, *(f"{step:.2f}" for step in bench.best_run(moving[1], preset).steps)]
        ratios = (one / two, cost(fixed) / one, cost(large) / cost(small))
        rows.append(row + [f"{ratio:.2f}" for ratio in ratios])
    steps = ["Pyramid, ms", "Estimate", "Dense field", "Cells"]
    print_table(["Preset", *steps, "Two threads", "Fixed / moving", "4K / 720p"], rows)
    print(output_of(bench.build / "tests" / "bench_kernel_peak").decode())


def subpixel(bench: Bench) -> None:
    """Pans of the evaluation pairs' first frames, shifted exactly by the Fourier transform."""
    methods = {preset: bench.ours(preset) for preset in PEER_OF} | {
        "DIS medium": peer("DIS medium")
    }
    shifts = np.arange(31) / 10
    found: dict[str, list[list[float]]] = {name: [] for name in methods}
    for pair in [p for p in bench.pairs if p.name.endswith(("grove2", "hydrangea", "whale"))]:
        spectrum = np.fft.rfft(np.hstack([pair.first, pair.first[:, ::-1]]))
        width = pair.first.shape[1]
        for shift in shifts:
            moved = np.fft.irfft(
                spectrum * np.exp(-2j * np.pi * np.fft.rfftfreq(2 * width, 1) * shift)
            )
            second = np.clip(moved[:, :width].round(), 0, 255).astype(np.uint8)
            for name, method in methods.items():
                miss = method(pair.first, second)[16:-16, 16:-16] - (shift, 0)
                found[name].append([np.linalg.norm(miss, axis=2).mean(), miss[..., 0].mean()])
    rows = []
    for name, values in found.items():
        error, bias = np.array(values).reshape(-1, len(shifts), 2).mean(0).T
        rows.append([name, f"{error.mean():.3f}", f"{np.abs(bias).max():.3f}", f"{error[0]:.3g}"])
    print_table(["Pans of 0 to 3 px", "Mean error, px", "Largest bias", "Identical frames"], rows)


def cells_of(values: NDArray[np.generic]) -> Floats:
    """The whole cells, with each one's pixels along axis 2."""
    rows, columns = values.shape[0] // CELL, values.shape[1] // CELL
    whole = values[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL, -1)
    return whole.swapaxes(1, 2).reshape(rows, columns, CELL * CELL, -1).astype(np.float32)


def confidence(bench: Bench) -> None:
    rows = []
    for preset in PEER_OF:
        scored = []
        for pair in bench.pairs:
            truth = cells_of(pair.truth)
            known = np.isfinite(truth[..., 0]).sum(2)
            truth = np.nansum(truth, 2) / np.maximum(known, 1)[..., None]
            cells = bench.run(np.stack([pair.first, pair.second]), preset).cells
            cells = cells[: truth.shape[0], : truth.shape[1]]
            right = np.linalg.norm(cells[..., :2] - truth, axis=2) <= 1
            used = (known >= CELL) & (cells_of(pair.first)[..., 0].std(2) >= TEXTURED)
            scored.append(np.stack([cells[..., 2][used], right[used]]))
        sure, hit = np.hstack(scored)
        tenths = [np.minimum(sure * 10, 9).astype(int) == tenth for tenth in range(10)]
        gap = max(abs(hit[tenth].mean() - sure[tenth].mean()) for tenth in tenths)
        area = area_under_roc(sure[hit == 1], sure[hit == 0])
        shares = " ".join(f"{hit[tenth].mean():.2f}" for tenth in tenths)
        rows.append([preset, shares, f"{gap:.2f}", f"{area:.3f}"])
    print_table(["Confidence", "Share within 1 px, by tenth", "Largest gap", "ROC AUC"], rows)


def light(bench: Bench) -> None:
    """The second frame is changed and clipped. In the last column the first is dimmed instead."""
    changes = {"Gain 0.6": (0.6, 0), "Gain 1.6": (1.6, 0), "+40": (1, 40), "-40": (1, -40)}
    rows = []
    for name in [*PEER_OF, "DIS medium"]:
        method = bench.ours(name) if name in PEER_OF else peer(name)
        plain, row = bench.errors(method), [name]
        for gain, offset in changes.values():
            table = np.clip(np.arange(256) * gain + offset, 0, 255).round().astype(np.uint8)
            errors = [pair.error(method(pair.first, table[pair.second])) for pair in bench.pairs]
            row.append(f"{geometric_mean(errors / plain) - 1:+.0%}")
        dim = (np.arange(256) / 1.6).round().astype(np.uint8)
        errors = [pair.error(method(dim[pair.first], pair.second)) for pair in bench.pairs]
        rows.append([*row, f"{geometric_mean(errors / plain) - 1:+.0%}"])
    print_table(["Change in error", *changes, "Gain 1.6, not clipped"], rows)


def silenced_model(path: Path) -> Path:
    """The built-in cfgRBM with no pooling weights, whose posterior is the same for every pair."""
    weights = Path(__file__).parents[2] / "models" / "weights" / "cfgrbm.safetensors"
    data = bytearray(weights.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    begin, end = json.loads(data[8:start])["pooling"]["data_offsets"]
    data[start + begin : start + end] = bytes(end - begin)
    path.write_bytes(data)
    return path


def ablation(bench: Bench) -> None:
    def interpolated(first: Grey, second: Grey) -> Floats:
        cells = bench.run(np.stack([first, second]), "balanced").cells[..., :2]
        dense = cv2.resize(cells, None, fx=CELL, fy=CELL)
        return np.asarray(dense[: first.shape[0], : first.shape[1]])

    removals = {
        "Nothing": "",
        "The cfgRBM": f"model: {silenced_model(bench.scratch / 'silenced.safetensors')}",
        "Starts from neighbours": "reach: 0",
        "Probes": "probes: 0",
        "Smoothing": "sweeps: 0",
    }
    methods = {name: bench.ours("balanced", options=text) for name, text in removals.items()}
    methods["Blending by pixel (bilinear instead)"] = interpolated
    medium = bench.errors(peer("DIS medium"))
    rows = [
        [name, f"{geometric_mean(bench.errors(m) / medium):.3f}"] for name, m in methods.items()
    ]
    print_table(["Taken out of balanced", "Error ratio"], rows)


def main() -> None:
    everything = (headline, each_pair, scaling, subpixel, confidence, light, ablation)
    sections = {section.__name__: section for section in everything}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", default=list(sections), help=" ".join(sections))
    parser.add_argument("--pairs", type=Path, help="in place of DATA/flow")
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    pairs = [read_pair(folder) for folder in sorted((given.pairs or given.data / "flow").iterdir())]
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.sections:
            sections[name](Bench(given.build, given.data, Path(scratch), pairs, given.plot))


if __name__ == "__main__":
    main()
