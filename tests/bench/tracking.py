"""A plain tracker for the peers' masks, and the scores of tracks and crossings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Box = tuple[float, float, float, float]  # x, y, width, height
Tracks = dict[int, dict[int, Box]]  # By frame, then by identity.
Line = tuple[int, int, int, int]
Crossing = tuple[int, Line, str]  # Its frame, line and direction.


def overlap(a: Box, b: Box) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    common = max(width, 0) * max(height, 0)
    return common / (a[2] * a[3] + b[2] * b[3] - common)


def centre(box: Box) -> complex:
    return complex(box[0] + box[2] / 2, box[1] + box[3] / 2)


def follow(masks: Iterable[NDArray[np.uint8]]) -> Tracks:
    """Each blob continues the nearest track, which is reported from its third sighting."""
    tracks: Tracks = {}
    recent: dict[int, tuple[Box, int]] = {}
    sightings: Counter[int] = Counter()
    for frame, mask in enumerate(masks):
        closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        blobs = cv2.connectedComponentsWithStats(closed)[2][1:].tolist()
        free = {identity: box for identity, (box, seen) in recent.items() if frame - seen <= 5}
        recent = {identity: recent[identity] for identity in free}
        for x, y, width, height, area in sorted(blobs, key=itemgetter(4), reverse=True):
            if area < mask.size / 1500:
                break
            box = (x, y, width, height)
            gaps = [(abs(centre(box) - centre(other)), i) for i, other in free.items()]
            gap, identity = min(gaps, default=(np.inf, 0))
            identity = identity if gap < 0.7 * max(width, height) else len(sightings) + 1
            free.pop(identity, None)
            recent[identity] = box, frame
            sightings[identity] += 1
            if sightings[identity] >= 3:
                tracks.setdefault(frame, {})[identity] = box
    return tracks


def crossings_of(tracks: Tracks, lines: Sequence[Line]) -> list[Crossing]:
    """Where a box's centre has passed 4 px beyond a level or upright line."""
    crossings: list[Crossing] = []
    for line in lines:
        upright = line[0] == line[2]
        sides: dict[int, float] = {}
        for frame, boxes in sorted(tracks.items()):
            for identity, box in boxes.items():
                x, y = centre(box).real, centre(box).imag
                past = x - line[0] if upright else y - line[1]
                between = line[1] <= y <= line[3] if upright else line[0] <= x <= line[2]
                if abs(past) < 4:
                    continue
                if between and sides.get(identity, past) * past < 0:
                    ways = ("left", "right") if upright else ("up", "down")
                    crossings.append((frame, line, ways[past > 0]))
                sides[identity] = past
    return crossings


def match_crossings(found: Iterable[tuple[Any, ...]], truth: list[Crossing], frames: int) -> int:
    """How many true crossings were found within so many frames."""
    left = list(truth)
    for frame, *which in found:
        near = [t for t in left if list(t[1:]) == which and abs(t[0] - frame) <= frames]
        if near:
            left.remove(near[0])
    return len(truth) - len(left)


def mota_and_idf1(tracks: Tracks, truth: Tracks) -> tuple[float, float]:
    """At an overlap of 0.5 (Bernardin and Stiefelhagen 2008; Ristani et al. 2016)."""
    errors = 0
    latest: dict[int, int] = {}
    shared: Counter[tuple[int, int]] = Counter()
    for frame in sorted(tracks.keys() | truth.keys()):
        real, seen = list(truth.get(frame, {}).items()), list(tracks.get(frame, {}).items())
        gains = np.zeros((len(real), len(seen)))
        for i, j in np.ndindex(gains.shape):
            if (fit := overlap(real[i][1], seen[j][1])) >= 0.5:
                shared[real[i][0], seen[j][0]] += 1
                gains[i, j] = 1 + fit + 100 * (latest.get(real[i][0]) == seen[j][0])
        errors += len(real) + len(seen)
        for i, j in zip(*linear_sum_assignment(-gains), strict=True):
            if gains[i, j]:
                errors += (latest.get(real[i][0], seen[j][0]) != seen[j][0]) - 2
                latest[real[i][0]] = seen[j][0]
    counts = np.zeros(np.max([(0, 0), *shared], axis=0) + 1)
    for pair, count in shared.items():
        counts[pair] = count
    true, reported = (sum(map(len, boxes.values())) for boxes in (truth, tracks))
    return 1 - errors / true, 2 * counts[linear_sum_assignment(-counts)].sum() / (true + reported)
