"""Scenes with known motion, a folder to work in, and the command to compare with."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

SAMPLE = Path(__file__).parents[2] / "samples" / "rendered.mp4"
PATIENCE = 120


def texture(height, width, seed=0):
    noise = np.fft.rfft2(np.random.default_rng(seed).normal(size=(height, width)))
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    field = np.fft.irfft2(noise * np.exp(-((frequency / 0.15) ** 2)), (height, width))
    return np.interp(field, (field.min(), field.max()), (0, 255)).round().astype(np.uint8)


def pan(count, height=64, width=96):
    """Frames whose content moves by u = 2, v = -1."""
    scene = texture(height, width)
    return [np.roll(scene, (-i, 2 * i), (0, 1)) for i in range(count)]


def walker(count=24):
    """A still scene of 160x96, with a square that moves right by 4 pixels a frame."""
    frames = [texture(96, 160) for _ in range(count)]
    for i, frame in enumerate(frames):
        frame[32:64, 16 + 4 * i : 48 + 4 * i] = texture(32, 32, seed=1)
    return frames


def write_y4m(path, frames):
    height, width = frames[0].shape
    header = f"YUV4MPEG2 W{width} H{height} F25:1 Cmono\n".encode()
    Path(path).write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    return Path(path)


def command(*words):
    program = os.environ.get("KINEGATE", "kinegate")
    subprocess.run([program, *map(str, words), "--quiet"], check=True, timeout=PATIENCE)


def python(code):
    """What a program of its own prints."""
    return subprocess.run(
        [sys.executable, "-c", code],
        check=True,
        timeout=PATIENCE,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout


class Case(unittest.TestCase):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_motion(self, flow, u, v):
        np.testing.assert_allclose(np.median(flow[..., :2], (0, 1)), (u, v), atol=0.05)
