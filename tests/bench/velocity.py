#!/usr/bin/python3
"""Velocity's error and speed, beside OpenCV's DIS and Farneback in the same run.

tests/bench/velocity.py BUILD DATA [SECTION...] [--pairs FOLDER] [--plot X.png] [--quick]
"""

import argparse
import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator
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
PEERS = ("DIS ultrafast", "DIS fast", "DIS medium", "Farneback")
MOVING_CLIPS = ("driving_highway.mp4", "cockatoo.mp4", "phone_1080p.mp4")
SETS = ("flow", "flow-large")
CELL = 8
TEXTURED = 8  # A cell's standard deviation, in grey levels.


def peer(name: str) -> Method:
    if name == "Farneback":
        return lambda a, b: np.asarray(
            cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 5, 15, 3, 5, 1.2, 0)
        )
    dis = cv2.DISOpticalFlow_create(("ultrafast", "fast", "medium").index(name.split()[1]))
    if name.endswith("at full size"):
        dis.setFinestScale(0)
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
    first, second = (cv2.imread(str(next(folder.glob(f"{n}.*"))), 0) for n in ("first", "second"))
    return Pair(folder.name, first, second, truth)


def read_pairs(folder: Path, pattern: str = "*") -> list[Pair]:
    return [read_pair(path) for path in sorted(folder.glob(pattern))]


@dataclass
class Result:
    flow: Floats
    confidence: Floats  # Of each pixel.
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
    sets: dict[str, list[Pair]]
    plot: Path | None
    timed_frames: int
    rounds: int

    @property
    def pairs(self) -> list[Pair]:
        return [pair for pairs in self.sets.values() for pair in pairs]

    def ratios(self, errors: NDArray[np.float64], others: NDArray[np.float64]) -> list[str]:
        """For each set, from the errors on all the pairs."""
        ends = np.cumsum([len(pairs) for pairs in self.sets.values()])[:-1]
        return [f"{geometric_mean(part):.3f}" for part in np.split(errors / others, ends)]

    def run(
        self, frames: Grey, preset: str, cpu: str = "auto", threads: int = 1, options: str = ""
    ) -> Result:
        count, height, width = frames.shape
        raw, out = self.scratch / "frames", self.scratch / "result"
        frames.tofile(raw)
        program = self.build / "tests" / "bench_velocity_steps"
        words = (raw, width, height, count, threads, cpu, preset, f"{{{options}}}", out)
        steps = [float(word) for word in output_of(program, *words).split()]
        area = width * height
        flow, sure, cells = np.split(np.fromfile(out, np.float32), [2 * area, 3 * area])
        cells = np.moveaxis(cells.reshape(3, -(-height // CELL), -1), 0, 2)
        return Result(flow.reshape(height, width, 2), sure.reshape(height, width), cells, steps)

    def ours(self, preset: str, cpu: str = "auto", options: str = "") -> Method:
        return lambda a, b: self.run(np.stack([a, b]), preset, cpu, 1, options).flow

    def errors(self, method: Method) -> NDArray[np.float64]:
        return np.array([pair.error(method(pair.first, pair.second)) for pair in self.pairs])

    def frames(self, clip: str, size: tuple[int, int] | None = None) -> Grey:
        video = cv2.VideoCapture(str(self.data / "clips" / "test" / clip))
        frames = [
            cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(self.timed_frames)
        ]
        return np.stack(
            [cv2.resize(f, size, None, 0, 0, cv2.INTER_CUBIC) for f in frames] if size else frames
        )

    def best_run(self, frames: Grey, preset: str, cpu: str = "auto", threads: int = 1) -> Result:
        runs = [self.run(frames, preset, cpu, threads) for _ in range(self.rounds)]
        return min(runs, key=lambda result: result.milliseconds)


def time_peer(name: str, frames: Grey, rounds: int) -> float:
    method, best = peer(name), np.inf
    method(frames[0], frames[1])
    for _ in range(1 if name == "Farneback" else rounds):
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


def error(bench: Bench) -> None:
    errors = {name: bench.errors(bench.ours(name)) for name in PEER_OF}
    errors |= {f"{name}, c": bench.errors(bench.ours(name, "c")) for name in PEER_OF}
    errors |= {name: bench.errors(peer(name)) for name in PEERS}
    rows = []
    for name, own in errors.items():
        rival = PEER_OF.get(name.split(",")[0], "DIS medium")
        rows.append([name, rival, *bench.ratios(own, errors[rival])])
    print_table(["Method", "Against", *bench.sets], rows)
    shown = [*PEER_OF, "DIS ultrafast", "DIS medium"]
    columns = [[f"{value:.3f}" for value in errors[name]] for name in shown]
    print_table(["Pair", *shown], zip([p.name for p in bench.pairs], *columns, strict=True))


def speed(bench: Bench) -> None:
    narrower = [f"{name}, avx2" for name in PEER_OF] + ["balanced, c"]
    times: dict[str, list[float]] = {name: [] for name in (*PEER_OF, *narrower, *PEERS)}
    for frames in map(bench.frames, MOVING_CLIPS):
        for name, spent in times.items():
            if name in PEERS:
                spent.append(time_peer(name, frames, bench.rounds))
            else:
                preset, _, cpu = name.partition(", ")
                spent.append(bench.best_run(frames, preset, cpu or "auto").milliseconds)
    rows = []
    for name, spent in times.items():
        rival = PEER_OF.get(name.split(",")[0], "DIS medium")
        both = zip(spent, times[rival], strict=True)
        rows.append([name, rival, *(f"{own:.1f} ms, {other / own:.1f}x" for own, other in both)])
    print_table(["Method", "Against", *(Path(clip).stem for clip in MOVING_CLIPS)], rows)
    if bench.plot:
        methods = {n: bench.ours(n) for n in PEER_OF} | {n: peer(n) for n in PEERS}
        errors = {name: bench.errors(method) for name, method in methods.items()}
        ratios = {name: geometric_mean(e / errors["DIS medium"]) for name, e in errors.items()}
        draw_plot(bench.plot, {name: spent[1] for name, spent in times.items()}, ratios)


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


def drift(bench: Bench) -> None:
    """The mean vector, by confidence, over the true one, while a picture drifts by 2 px."""
    random = np.random.default_rng(1)
    picture = next(p for p in bench.pairs if p.name.endswith("whale")).first[:256]
    spectrum, width = np.fft.rfft(np.hstack([picture, picture[:, ::-1]])), picture.shape[1]
    speeds, rows = (0.02, 0.05, 0.25), []
    for contrast, noise in ((1, 0), (1, 2), (0.3, 0), (0.3, 4)):
        row = [f"Contrast {contrast}, noise {noise}"]
        for step in speeds:
            shifts = np.arange(0, 2.001, step)[:, None, None]
            moved = np.fft.irfft(
                spectrum * np.exp(-2j * np.pi * np.fft.rfftfreq(2 * width, 1) * shifts)
            )
            seen = contrast * moved[..., 16:272] + random.normal(0, noise, (len(shifts), 256, 256))
            frames = np.clip(seen.round(), 0, 255).astype(np.uint8)
            cells = [bench.run(frames[n : n + 2], "balanced").cells for n in range(len(frames) - 1)]
            row.append(
                f"{np.mean([np.average(c[..., 0], weights=c[..., 2]) for c in cells]) / step:.2f}"
            )
        rows.append(row)
    print_table(["Measured / true", *(f"{step} px a frame" for step in speeds)], rows)


def vortex(lost: float, side: int = 256) -> Pair:
    """Particles 2.5 px wide in a Lamb-Oseen vortex, whose fastest move 4 px. Some are replaced."""
    random = np.random.default_rng(1)

    def motion(places: NDArray[np.complex128]) -> NDArray[np.complex128]:
        arm = places - side / 2 * (1 + 1j)
        radius = (np.abs(arm) + 1e-6) / (side / 6)
        turn = 4 / 0.638 * (1 - np.exp(-(radius**2))) / radius**2 / (side / 6)
        return np.asarray(arm * (np.exp(1j * turn) - 1))

    def scatter(count: int) -> NDArray[np.complex128]:
        return np.asarray(random.uniform(-8, side + 8, (count, 2)) @ [1, 1j])

    def draw(places: NDArray[np.complex128]) -> Grey:
        x, y = (
            np.exp(-8 * ((np.arange(side) - c[:, None]) / 2.5) ** 2)
            for c in (places.real, places.imag)
        )
        light = (y * peaks[:, None]).T @ x + random.normal(8, 2, (side, side))
        return np.asarray(np.clip(light.round(), 0, 255).astype(np.uint8))

    places = scatter(side * side // 20)
    peaks = random.uniform(100, 230, len(places))
    later = np.where(
        random.random(len(places)) < lost, scatter(len(places)), places + motion(places)
    )
    field = motion(np.arange(side) + 1j * np.arange(side)[:, None])
    truth = np.dstack([field.real, field.imag]).astype(np.float32)
    return Pair(f"Vortex, {lost:.0%} lost", draw(places), draw(later), truth)


def particles(bench: Bench) -> None:
    """Mean errors on the published pairs, and RMS errors on the vortex, away from its rim."""
    methods = {name: bench.ours(name) for name in ("balanced", "accurate")}
    methods["DIS medium at full size"] = peer("DIS medium at full size")
    pairs = read_pairs(bench.data / "lab", "piv-*")
    errors = np.array([[p.error(m(p.first, p.second)) for m in methods.values()] for p in pairs])
    rows = [[p.name, *(f"{e:.3f}" for e in row)] for p, row in zip(pairs, errors, strict=True)]
    rows.append(["Error ratio", *(f"{geometric_mean(e / errors[:, -1]):.2f}" for e in errors.T)])
    for pair in map(vortex, (0, 0.2, 0.4)):
        misses = [
            (m(pair.first, pair.second) - pair.truth)[16:-16, 16:-16] for m in methods.values()
        ]
        rows.append([pair.name, *(f"{np.sqrt(2 * np.mean(miss**2)):.3f}" for miss in misses)])
    print_table(["Particles", *methods], rows)


def mover_pairs(size: int, speed: int) -> Iterator[tuple[Grey, Grey, complex]]:
    """A square of one picture crosses another, which rests or pans. It starts on cell (12, 12)."""
    random = np.random.default_rng(size + speed)

    def picture(side: int, shift: int = 0) -> Floats:
        layers = (
            cv2.GaussianBlur(random.normal(0, 50 * s, (side, side + shift)), (0, 0), s)
            for s in (1, 3, 8)
        )
        return np.asarray(random.uniform(70, 180) + sum(layers), np.float32)

    for trial in range(20):
        pan, move = trial % 2 * 2, np.round(speed * np.exp(2j * np.pi * random.random()))
        behind, square, frames = picture(200, pan), picture(size), []
        for n in (0, 1):
            frame = behind[:, n * pan :][:, :200] + random.normal(0, 1.5, (200, 200))
            x, y = (int(100 - size // 2 + n * part) for part in (move.real, move.imag))
            frame[y : y + size, x : x + size] = square
            frames.append(np.clip(frame, 0, 255).astype(np.uint8))
        yield frames[0], frames[1], move


def movers(bench: Bench) -> None:
    """How many of 20 squares have their centre's vector right to a pixel."""
    methods = {name: bench.ours(name) for name in PEER_OF} | {"DIS medium": peer("DIS medium")}
    cases = ((16, 6), (16, 12), (24, 12), (24, 24), (40, 24), (40, 40))
    rows = []
    for name, method in methods.items():
        found = [
            sum(
                abs(complex(*method(a, b)[100, 100]) - move) < 1
                for a, b, move in mover_pairs(*case)
            )
            for case in cases
        ]
        rows.append([name, *map(str, found)])
    print_table(["Width / move, px", *(f"{size} / {speed}" for size, speed in cases)], rows)


def cells_of(values: NDArray[np.generic]) -> Floats:
    """The whole cells, with each one's pixels along axis 2."""
    rows, columns = values.shape[0] // CELL, values.shape[1] // CELL
    whole = values[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL, -1)
    return whole.swapaxes(1, 2).reshape(rows, columns, CELL * CELL, -1).astype(np.float32)


def cell_outcomes(pair: Pair, cells: Floats) -> Floats:
    """The confidence of each textured cell, and whether it is within a pixel."""
    truth = cells_of(pair.truth)
    known = np.isfinite(truth[..., 0]).sum(2)
    truth = np.nansum(truth, 2) / np.maximum(known, 1)[..., None]
    cells = cells[: truth.shape[0], : truth.shape[1]]
    right = np.linalg.norm(cells[..., :2] - truth, axis=2) <= 1
    used = (known >= CELL) & (cells_of(pair.first)[..., 0].std(2) >= TEXTURED)
    return np.stack([cells[..., 2][used], right[used]])


def pixel_outcomes(pair: Pair, result: Result) -> Floats:
    miss = np.linalg.norm(result.flow - pair.truth, axis=2)[::3, ::3]
    known = np.isfinite(miss)
    return np.stack([result.confidence[::3, ::3][known], miss[known] <= 1])


def confidence(bench: Bench) -> None:
    rows = []
    for (name, pairs), preset in itertools.product(bench.sets.items(), PEER_OF):
        results = [(p, bench.run(np.stack([p.first, p.second]), preset)) for p in pairs]
        sure, hit = cells = np.hstack([cell_outcomes(p, result.cells) for p, result in results])
        pixels = np.hstack([pixel_outcomes(p, result) for p, result in results])
        tenths = [np.minimum(sure * 10, 9).astype(int) == tenth for tenth in range(10)]
        gap = max(abs(hit[tenth].mean() - sure[tenth].mean()) for tenth in tenths)
        shares = " ".join(f"{hit[tenth].mean():.2f}" for tenth in tenths)
        areas = [f"{area_under_roc(c[h == 1], c[h == 0]):.3f}" for c, h in (cells, pixels)]
        rows.append([name, preset, shares, f"{gap:.2f}", *areas])
    header = ["Share within 1 px, by tenth", "Largest gap", "AUC, cells", "AUC, pixels"]
    print_table(["Set", "Preset", *header], rows)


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


def silenced_model(path: Path, *tensors: str) -> str:
    """The option for the built-in model with these tensors zero, so that a part says nothing."""
    weights = Path(__file__).parents[2] / "models" / "weights" / "cfgrbm.safetensors"
    data = bytearray(weights.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    for name in tensors:
        begin, end = header[name]["data_offsets"]
        data[start + begin : start + end] = bytes(end - begin)
    header["__metadata__"].pop("kinegate_checksum", None)
    data[8:start] = json.dumps(header, separators=(",", ":")).encode().ljust(start - 8)
    path.write_bytes(data)
    return f"model: {path}"


def ablation(bench: Bench) -> None:
    def interpolated(first: Grey, second: Grey) -> Floats:
        cells = bench.run(np.stack([first, second]), "balanced").cells[..., :2]
        dense = cv2.resize(cells, None, fx=CELL, fy=CELL)
        return np.asarray(dense[: first.shape[0], : first.shape[1]])

    removals = {
        "Nothing": "",
        "The cfgRBM": silenced_model(bench.scratch / "1.safetensors", "pooling"),
        "The chooser": silenced_model(bench.scratch / "2.safetensors", "chooser.last"),
        "The judge": silenced_model(bench.scratch / "3.safetensors", "judge.last"),
        "The filler": "fill_level: 11",
        "Offers from neighbours": "reach: 0",
        "Probes": "probes: 0",
        "The far search": "far_cells: 0",
        "Measuring backwards": "two_way_level: 11",
        "Filling and smoothing": "sweeps: 0",
    }
    methods = {name: bench.ours("balanced", options=text) for name, text in removals.items()}
    methods["Blending by pixel (bilinear instead)"] = interpolated
    medium = bench.errors(peer("DIS medium"))
    rows = [[name, *bench.ratios(bench.errors(m), medium)] for name, m in methods.items()]
    print_table(["Taken out of balanced", *bench.sets], rows)


def main() -> None:
    everything = (
        error,
        speed,
        scaling,
        subpixel,
        drift,
        movers,
        particles,
        confidence,
        light,
        ablation,
    )
    sections = {section.__name__: section for section in everything}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", default=list(sections), help=" ".join(sections))
    parser.add_argument("--pairs", type=Path, help="in place of DATA/flow and DATA/flow-large")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--quick", action="store_true", help="time 10 frames once, not 30 thrice")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    folders = [given.pairs] if given.pairs else [given.data / name for name in SETS]
    sets = {folder.name: read_pairs(folder) for folder in folders}
    timing = (12, 1) if given.quick else (32, 3)
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.sections:
            sections[name](Bench(given.build, given.data, Path(scratch), sets, given.plot, *timing))


if __name__ == "__main__":
    main()
