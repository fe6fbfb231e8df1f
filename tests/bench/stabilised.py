#!/usr/bin/python3
"""--stabilised beside FFmpeg's vid.stab filters, and --lock beside OpenCV on known drifts.

tests/bench/stabilised.py BUILD DATA [shake] [speed] [lock]
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from report import cost_of, output_of, print_table, run_parts

Frames = NDArray[np.uint8]
Floats = NDArray[np.float64]
FFMPEG = ("ffmpeg", "-v", "fatal", "-y", "-threads", 1, "-filter_threads", 1)
ALL_FRAMES = ("-fps_mode", "passthrough")


def stabilise(build: Path, video: Path, scratch: Path) -> tuple[float, float]:
    """Writes theirs.mp4 and ours.mp4 with the same encoder, and gives the CPU seconds of each."""
    peer = ("env", "OMP_NUM_THREADS=1", *FFMPEG, "-i", video, "-an", "-vf")
    encoder = (*ALL_FRAMES, "-threads", 1, "-preset", "veryfast", "-crf", 23)
    passes = [("vidstabdetect", "-f", "null", "-"), ("vidstabtransform", *encoder, "theirs.mp4")]
    theirs = sum(cost_of(*peer, *words, folder=scratch).cpu_seconds for words in passes)
    flags = ("--stabilised", "ours.mp4", "-y", "--threads", 1, "--set", "stabilised.mute=true")
    return theirs, cost_of(build / "kinegate", "run", video, *flags, folder=scratch).cpu_seconds


def frames_of(video: Path) -> Frames:
    raw = output_of(*FFMPEG, "-i", video, *ALL_FRAMES, "-f", "rawvideo", "-pix_fmt", "gray", "-")
    return np.frombuffer(raw, np.uint8).reshape(
        -1, *cv2.VideoCapture(str(video)).read()[1].shape[:2]
    )


def judge(frames: Frames, original: Frames) -> tuple[float, float]:
    """The jitter in the original's pixels, and the share of its area that is shown."""
    jitters, zooms = [], []
    for n in range(1, len(frames) - 1, 4):
        corners = cv2.goodFeaturesToTrack(frames[n], 150, 0.01, 15)
        others = (frames[n - 1], frames[n + 1], original[n])
        tracks = [
            cv2.calcOpticalFlowPyrLK(frames[n], other, corners, None, maxLevel=4)
            for other in others
        ]
        found = np.all([track[1][:, 0] for track in tracks], axis=0)
        here, (before, after, source) = corners[found], (track[0][found] for track in tracks)
        zooms.append(np.sqrt(abs(np.linalg.det(cv2.estimateAffine2D(source, here)[0][:, :2]))))
        jitters.append(np.median(np.linalg.norm(before + after - 2 * here, axis=2)) / zooms[-1])
    return float(np.mean(jitters)), float(np.mean(np.power(zooms, -2.0)))


def bench_shake(build: Path, data: Path, scratch: Path) -> None:
    rows = []
    for video in sorted((data / "shaky").iterdir()):
        stabilise(build, video, scratch)
        original = frames_of(video)
        before = judge(original, original)
        theirs, ours = (
            judge(frames_of(scratch / name), original) for name in ("theirs.mp4", "ours.mp4")
        )
        jitters = (f"{value:.2f}" for value in (before[0], theirs[0], ours[0], ours[0] / theirs[0]))
        rows.append([f"`{video.stem}`", *jitters, f"{theirs[1]:.1%}", f"{ours[1]:.1%}"])
    jitter = ["Jitter before, px", "After vid.stab", "After kinegate", "Ratio"]
    print_table(["Clip", *jitter, "View, vid.stab", "View, kinegate"], rows)


def bench_speed(build: Path, data: Path, scratch: Path) -> None:
    sets = {"The three clips, 640x360": "shaky/*", "`phone_1080p`": "clips/test/phone_1080p.mp4"}
    rows = []
    for name, pattern in sets.items():
        theirs, ours = np.sum([stabilise(build, v, scratch) for v in data.glob(pattern)], axis=0)
        rows.append([name, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.2f}x"])
    print_table(["CPU seconds", "vid.stab", "kinegate", "Speed"], rows)


def blurred_noise(random: np.random.Generator, sigma: float) -> Floats:
    noise: Floats = cv2.GaussianBlur(random.standard_normal((384, 384)), (0, 0), sigma)
    return noise / float(noise.std())


def shifted(picture: Floats, x: float, y: float) -> Floats:
    down, across = (np.fft.fftfreq(size, 1.0) for size in picture.shape)
    turn = np.outer(np.exp(-2j * np.pi * down * y), np.exp(-2j * np.pi * across * x))
    return np.array(np.fft.ifft2(np.fft.fft2(picture) * turn).real)


def specimens(data: Path) -> Iterator[tuple[str, Floats, list[Floats]]]:
    """A name, each frame's drift, and its photons before noise."""
    random = np.random.default_rng(7)
    drift = np.cumsum(np.vstack([np.zeros(2), random.normal(0.2, 0.6, (39, 2))]), axis=0)

    def tissue() -> Floats:
        cells = 1 / (1 + np.exp(5 - 6 * blurred_noise(random, 9)))
        return np.array(cells * (1 + 0.3 * blurred_noise(random, 2)).clip(0))

    cell = cv2.imread(str(data / "lab/pc12.tif"), cv2.IMREAD_UNCHANGED)
    cell = np.pad(cell / 10, [(92, 91), (92, 93)], "edge")
    yield "`pc12`, one cell on black", drift, [shifted(cell, *at) for at in drift]
    beads = cv2.GaussianBlur(5000.0 * (random.random((384, 384)) < 3e-4), (0, 0), 1.3)
    yield "About 20 beads", drift, [shifted(beads, *at) for at in drift]
    still = tissue()
    frames = [100 * shifted(still, *at) for at in drift]
    yield "Tissue, 100 photons a pixel", drift, frames
    yield "The same, bleached to a fifth", drift, [f * 0.96**n for n, f in enumerate(frames)]
    yield "The same, 10 photons a pixel", drift, [f / 10 for f in frames]
    jumps = np.array(drift + np.outer(np.arange(40) // 15, [22, -14]), np.float64)
    yield "The same, with jumps of 26 px", jumps, [100 * shifted(still, *at) for at in jumps]
    crawling = tissue() * (blurred_noise(random, 15) > 0.5)
    others = [100 * shifted(crawling, x + n / 2, y) for n, (x, y) in enumerate(drift)]
    yield "The same, with cells that crawl", drift, list(np.maximum(frames, others))


def left_by_lock(build: Path, stack: NDArray[np.uint16], drift: Floats, scratch: Path) -> Floats:
    """A second channel holds a spot that drifts too. Its centre in the output tells the error."""
    y, x = np.mgrid[: stack.shape[1], : stack.shape[2]] - 128
    for n, (page, (dx, dy)) in enumerate(zip(stack, drift, strict=True)):
        spot = 50000 * np.exp(-((x - dx) ** 2 + (y - dy) ** 2) / 18)
        for channel, pixels in enumerate((page, spot.round().astype(np.uint16))):
            cv2.imwrite(str(scratch / f"stack/t{n:02}_c{channel + 1}.tif"), pixels)
    flags = ("--channel", 1, "--stabilised", scratch / "locked.tif", "--lock", "-q", "-y")
    output_of(build / "kinegate", "run", scratch / "stack", *flags)
    spots = cv2.imreadmulti(str(scratch / "locked.tif"), flags=cv2.IMREAD_UNCHANGED)[1][1::2]
    return np.array([[np.average(axis, weights=spot) for axis in (x, y)] for spot in spots])


def opencv_drift(stack: NDArray[np.uint16]) -> Floats:
    """Phase correlation with the first frame, and then ECC."""
    pages = [cv2.GaussianBlur(page.astype(np.float32), (0, 0), 1.5) for page in stack]
    window = cv2.createHanningWindow(pages[0].shape[::-1], cv2.CV_32F)
    shifts = []
    for page in pages:
        start = cv2.phaseCorrelate((pages[0] - pages[0].mean()), (page - page.mean()), window)[0]
        guess = np.column_stack([np.eye(2), start]).astype(np.float32)
        found = cv2.findTransformECC(pages[0], page, guess, cv2.MOTION_TRANSLATION, (3, 30, 1e-6))
        shifts.append(found[1][:, 2])
    return np.array(shifts)


def bench_lock(build: Path, data: Path, scratch: Path) -> None:
    (scratch / "stack").mkdir()
    rows, random = [], np.random.default_rng(8)
    for name, drift, frames in specimens(data):
        light = np.array(frames)[:, 64:-64, 64:-64].clip(0) + 5
        stack = (100 + random.poisson(light) + random.normal(0, 2, light.shape)).astype(np.uint16)
        errors = [left_by_lock(build, stack, drift, scratch), opencv_drift(stack) - drift]
        lengths = [np.hypot(*error[1:].T) for error in errors]
        rows.append([name, *(f"{each.mean():.3f} ({each.max():.3f})" for each in lengths)])
    print_table(["Mean (largest) drift left, px", "kinegate", "OpenCV"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    run_parts(__doc__, {"shake": bench_shake, "speed": bench_speed, "lock": bench_lock})
