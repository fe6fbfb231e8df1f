#!/usr/bin/python3
"""Points, displacement from a reference, and double frames, against known truth and OpenCV.

tests/bench/laboratory.py BUILD DATA [points|hidden|real|reference|pairs|speed ...]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from report import cost_of, output_of, print_table, stage_seconds

Array = NDArray[Any]
Motion = Callable[[int], Array]  # A frame's 2x3 matrix, from the first frame's pixels to its own.

WIDTH, HEIGHT, NOISE = 320, 240, 2
PICTURES = {
    "Street": "flow/kitti-2015-0/first.png",
    "Toys": "flow/middlebury-rubberwhale/first.png",
    "Plant": "flow/middlebury-hydrangea/first.png",
    "Particles": "lab/piv-sqg-00001/first.tif",
}


def rigid(x: float, y: float, degrees: float = 0, zoom: float = 1) -> Array:
    matrix: Array = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, zoom)
    matrix[:, 2] += x, y
    return matrix


MOTIONS: dict[str, Motion] = {
    "Slow": lambda n: rigid(0.23 * n, -0.11 * n),
    "Slow, turning and growing": lambda n: rigid(0.1 * n, 0.07 * n, 0.1 * n, 1 + n / 1000),
    "Fast": lambda n: rigid(45 * np.sin(n / 3), 25 * np.sin(n / 4.3), 4 * np.sin(n / 5)),
}


def moved(matrix: Array, points: Array) -> Array:
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def with_noise(frames: Array) -> Array:
    noise = np.random.default_rng(1).standard_normal(frames.shape, np.float32)
    return np.asarray(np.clip(frames + NOISE * noise + 0.5, 0, 255), np.uint8)


def film(path: Path, motion: Motion, count: int) -> Array:
    """Drawn at twice the size and reduced, as a sensor would, so that no tracker's own
    interpolation is favoured."""
    picture = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    picture = cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4)
    corner = (np.array(picture.shape[::-1]) - (2 * WIDTH, 2 * HEIGHT)) // 2
    frames = []
    for n in range(count):
        matrix = motion(n)
        matrix[:, 2] = 2 * matrix[:, 2] + 0.5 - matrix[:, :2] @ (corner + 0.5)
        size = (2 * WIDTH, 2 * HEIGHT)
        large = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REFLECT)
        frames.append(cv2.resize(large, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))
    return np.array(frames)


def corners(frame: Array, count: int, margin: int) -> Array:
    mask = np.zeros_like(frame)
    mask[margin:-margin, margin:-margin] = 1
    return np.asarray(cv2.goodFeaturesToTrack(frame, count, 0.01, 10, mask=mask)[:, 0])


def lucas_kanade(frames: Array, points: Array) -> Array:
    """OpenCV's defaults: windows of 21 pixels, on four levels."""
    track = [points]
    for before, now in pairwise(frames):
        track.append(cv2.calcOpticalFlowPyrLK(before, now, track[-1], None)[0])
    return np.array(track)


def chained(vectors: Array, points: Array) -> Array:
    """By the cells' vectors alone, which tell where content came from."""
    track = [points]
    for cells in vectors[1:]:
        place = track[-1]
        for _ in range(3):
            at = np.asarray((place[None] - 3.5) / 8, np.float32)
            step = cv2.remap(cells, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            place = track[-1] + step[0, :, :2]
        track.append(place)
    return np.array(track)


def errors(found: Array, truth: Array) -> Array:
    return np.asarray(np.linalg.norm(found[..., :2] - truth, axis=-1))


class Bench:
    def __init__(self, build: Path, data: Path, folder: Path) -> None:
        self.build, self.data, self.folder = build, data, folder

    def command(self, frames: Array, *options: object) -> list[object]:
        clip = self.folder / "clip.y4m"
        heading = f"YUV4MPEG2 W{frames.shape[2]} H{frames.shape[1]} F25:1 Cmono\n".encode()
        clip.write_bytes(heading + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
        return [self.build / "kinegate", "run", clip, "-y", "--threads", 1, *options]

    def point_command(self, frames: Array, points: Array) -> list[object]:
        flags = [f"--point=p{i}={x},{y}" for i, (x, y) in enumerate(points)]
        return self.command(frames, *flags, "--points", self.folder / "points.csv")

    def follow(self, frames: Array, points: Array) -> Array:
        """[frame, point]: x, y and whether it is visible."""
        output_of(*self.point_command(frames, points), "-q")
        table = np.loadtxt(self.folder / "points.csv", delimiter=",", skiprows=1, usecols=(3, 4, 5))
        return table.reshape(len(frames), -1, 3)

    def vectors(self, frames: Array, *options: object) -> Array:
        output_of(*self.command(frames, *options, "-q", "--vectors", self.folder / "v.npy"))
        return np.asarray(np.load(self.folder / "v.npy"))

    def points(self) -> None:
        rows = []
        for title, motion in MOTIONS.items():
            found = []
            for path in PICTURES.values():
                frames = with_noise(film(self.data / path, motion, 121))
                points = corners(frames[0], 20, 60)
                truth = np.array([moved(motion(n), points) for n in range(len(frames))])
                tracks = [self.follow(frames, points), lucas_kanade(frames, points)]
                tracks.append(chained(self.vectors(frames), points))
                found.append([errors(track, truth)[-20:].mean() for track in tracks])
            rows.append([title, *(f"{error:.3f}" for error in np.mean(found, axis=0))])
        print_table(["Mean error, px", "kinegate", "Lucas-Kanade", "Vectors alone"], rows)

    def hidden(self) -> None:
        """A bar of another picture, 50 pixels wide, sweeps over every point."""
        rows, motion, paths = [], MOTIONS["Slow"], list(PICTURES.values())
        for speed in 2, 8:
            scores, count = [], 310 // speed + 10
            for path, other in zip(paths, paths[1:] + paths[:1], strict=True):
                frames = film(self.data / path, motion, count)
                bar = film(self.data / other, motion, 1)[0][:, 100:150]
                lefts = speed * np.arange(count)
                for frame, left in zip(frames, lefts, strict=True):
                    frame[:, left : left + 50] = bar[:, : max(WIDTH - left, 0)]
                frames = with_noise(frames)
                points = corners(frames[0], 20, 65)
                truth = np.array([moved(motion(n), points) for n in range(count)])
                depth = 25 - np.abs(truth[..., 0] - lefts[:, None] - 24.5)
                ours, theirs = self.follow(frames, points), lucas_kanade(frames, points)
                seen = ours[..., 2] > 0
                found = [errors(each, truth)[-1] < 0.5 for each in (ours, theirs)]
                shares = ~seen[depth > 3], seen[depth < -6], found[0] & seen[-1], found[1]
                scores.append([share.mean() for share in shares])
            rows.append([speed, *(f"{share:.0%}" for share in np.mean(scores, axis=0))])
        header = ["Bar, px a frame", "Called hidden", "Called visible", "Found again"]
        print_table([*header, "Lucas-Kanade"], rows)

    def real(self) -> None:
        """One step of the pairs with published truth; and real clips played there and back."""
        ours, theirs = [], []
        for truth_path in sorted(self.data.glob("flow/*/truth.flo")):
            names = [truth_path.with_name(name) for name in ("first.png", "second.png")]
            frames = np.array([cv2.imread(str(name), cv2.IMREAD_GRAYSCALE) for name in names])
            points = corners(frames[0], 100, 20)
            step = cv2.readOpticalFlow(str(truth_path))[tuple(points.astype(int).T[::-1])]
            known = np.abs(step).max(axis=1) < 1e9
            ours.extend(errors(self.follow(frames, points)[1], points + step)[known])
            theirs.extend(errors(lucas_kanade(frames, points)[1], points + step)[known])
        found = {"Middlebury and Sintel, one step": (ours, theirs)}
        for name in "vtest.avi", "dog.mp4", "carphone_pristine.mp4", "cockatoo.mp4":
            video = cv2.VideoCapture(str(self.data / "clips/test" / name))
            there = [cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(31)]
            scale = min(480 / there[0].shape[1], 1)
            there = [cv2.resize(f, None, None, scale, scale, cv2.INTER_AREA) for f in there]
            # It returns by other frames than it went by, and is judged at frame 1.
            frames = np.array(there[::2] + there[-2::-2])
            points = corners(frames[0], 50, 20)
            ours, theirs = (
                list(
                    errors(track(frames, points)[-1], track(np.array(there[:2]), points)[1, :, :2])
                )
                for track in (self.follow, lucas_kanade)
            )
            found[f"{Path(name).stem}, there and back"] = ours, theirs
        rows = [
            [title, *(f"{np.median(e):.2f}" for e in both)]
            + [f"{np.mean(np.less(e, 1)):.0%}" for e in both]
            for title, both in found.items()
        ]
        print_table(["", "Median, px", "Lucas-Kanade", "Within 1 px", "Lucas-Kanade"], rows)

    def reference(self) -> None:
        cells = np.moveaxis(np.mgrid[:HEIGHT:8, :WIDTH:8][::-1] + 3.5, 0, -1)
        motions: dict[str, Motion] = {
            "Vibration": lambda n: rigid(0.6 * np.sin(n / 2), 0.3 * np.sin(n / 3)),
            "Strain of 3%": lambda n: np.array([[1 + 3e-4 * n, 0, 0], [0, 1 - 1e-4 * n, 0]]),
            "Travel of 130 px": lambda n: rigid(1.273 * n, 0.264 * n),
            "A turn of 60 degrees": lambda n: rigid(0, 0, 0.6 * n),
        }
        rows = []
        for title, motion in motions.items():
            there = moved(motion(100), cells)
            inside = (np.minimum(cells, there) > 8) & (there < (WIDTH - 12, HEIGHT - 12))
            inside = inside.all(axis=-1)
            row = []
            for path in PICTURES.values():
                frames = with_noise(film(self.data / path, motion, 101))
                ours = errors(self.vectors(frames, "--reference", 0)[-1], there - cells)[inside]
                track = lucas_kanade(frames, cells[inside].astype(np.float32))
                theirs = errors(track[-1], there[inside])
                row.append(f"{ours.mean():.3f} ({theirs.mean():.2f})")
            rows.append([title, *row])
        print_table(["Mean error at frame 100, px (Lucas-Kanade)", *PICTURES], rows)

    def pairs(self) -> None:
        folders = sorted(self.data.glob("lab/piv-*"))
        names = [folder / name for folder in folders for name in ("first.tif", "second.tif")]
        frames = np.array([cv2.imread(str(name), cv2.IMREAD_GRAYSCALE) for name in names])
        rows = []
        for folder, ours in zip(folders, self.vectors(frames, "--pairs"), strict=True):
            truth = cv2.blur(cv2.readOpticalFlow(str(folder / "truth.flo")), (8, 8))
            y, x = np.mgrid[4 : truth.shape[0] : 8, 4 : truth.shape[1] : 8].astype(np.float32)
            # The truth is on the first frame's grid, so it is read where each cell came from.
            came = x - ours[..., 0], y - ours[..., 1]
            truth = cv2.remap(truth, *came, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            rows.append([folder.name, f"{errors(ours, truth).mean():.3f}"])
        print_table(["Particle pair", "Mean error, px"], rows)

    def speed(self) -> None:
        frames = with_noise(film(self.data / PICTURES["Toys"], MOTIONS["Slow"], 121))
        rows = []
        for count in 10, 100:
            points = corners(frames[0], count, 30)
            stages = stage_seconds(
                cost_of(*self.point_command(frames, points), "--timings").printed
            )
            began = time.process_time()
            lucas_kanade(frames, points)
            theirs = time.process_time() - began
            seconds = stages["patches"] + stages["velocity"], stages["points"], theirs
            rows.append([len(points), *(f"{1000 * each / len(frames):.2f}" for each in seconds)])
        print_table(["Points", "Vectors, ms a frame", "Points", "Lucas-Kanade"], rows)


def main() -> None:
    parts = ["points", "hidden", "real", "reference", "pairs", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        for part in given.parts:
            getattr(Bench(given.build, given.data, Path(folder)), part)()


if __name__ == "__main__":
    main()
