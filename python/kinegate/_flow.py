"""Dense flow between two images."""

import functools
import os
import threading
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _kinegate
from ._errors import exception_for
from ._images import FLOATS, describe, pixels_of

Floats = NDArray[np.float32]
Path = str | os.PathLike[str]


def open_estimator(
    size: tuple[int, ...],
    pixel_format: str,
    preset: str,
    threads: int,
    model: bytes,
    _changed: int,
) -> "_kinegate.Handle":
    height, width = size
    return _kinegate.open_estimator(height, width, pixel_format, preset, model, threads)


class Estimators(threading.local):
    """Each thread keeps its latest few, since opening one costs more than a small pair does."""

    def __init__(self) -> None:
        self.get = functools.lru_cache(maxsize=4)(open_estimator)


estimators = Estimators()
os.register_at_fork(after_in_child=lambda: estimators.get.cache_clear())


@overload
def flow(
    first: ArrayLike,
    second: ArrayLike,
    *,
    preset: str = ...,
    threads: int = ...,
    confidence: Literal[False] = ...,
    backward: Literal[False] = ...,
    bgr: bool = ...,
    model: Path | None = ...,
) -> Floats: ...
@overload
def flow(
    first: ArrayLike,
    second: ArrayLike,
    *,
    preset: str = ...,
    threads: int = ...,
    confidence: Literal[True],
    backward: bool = ...,
    bgr: bool = ...,
    model: Path | None = ...,
) -> tuple[Floats, ...]: ...
@overload
def flow(
    first: ArrayLike,
    second: ArrayLike,
    *,
    preset: str = ...,
    threads: int = ...,
    confidence: bool = ...,
    backward: Literal[True],
    bgr: bool = ...,
    model: Path | None = ...,
) -> tuple[Floats, ...]: ...
def flow(
    first: ArrayLike,
    second: ArrayLike,
    *,
    preset: str = "balanced",
    threads: int = 1,
    confidence: bool = False,
    backward: bool = False,
    bgr: bool = False,
    model: Path | None = None,
) -> Floats | tuple[Floats, ...]:
    """Where each pixel of `first` is in `second`, as OpenCV's `calc` gives it.

    Args:
        first, second: Images of one size and type, [height, width] or [height, width, 3 or 4].
            uint16 and floats may have any range.
        preset: "fast", "balanced" or "accurate".
        threads: How many to use. 0 is one for each core.
        confidence: Also give a value from 0 to 1 for each pixel, after its flow.
        backward: Also give the flow from `second` to `first`.
        bgr: Colour is in OpenCV's order, and not RGB.
        model: A velocity model's file, in place of the built-in one.

    Returns:
        float32 [height, width, 2], in pixels right and down. If more was asked for, a tuple of
        what there is of (flow, confidence, backward flow, backward confidence).
    """
    one, other = pixels_of(first, bgr), pixels_of(second, bgr)
    _, pixel_format, size = one
    if one[1:] != other[1:]:
        raise ValueError(
            f"the images differ: the first is {describe(one)}, the second {describe(other)}"
        )
    vectors = np.empty((*size, 2), FLOATS)
    extras = (
        np.empty(size, FLOATS) if confidence else None,
        np.empty_like(vectors) if backward else None,
        np.empty(size, FLOATS) if backward and confidence else None,
    )
    name, changed = (os.fsencode(model), os.stat(model).st_mtime_ns) if model else (b"builtin", 0)
    try:
        estimator = estimators.get(size, pixel_format, preset, threads, name, changed)
        _kinegate.flow(estimator, one[0], other[0], vectors, *extras)
    except _kinegate.Failure as failure:
        raise exception_for(failure) from None
    if confidence or backward:
        return vectors, *(array for array in extras if array is not None)
    return vectors


def colour_flow(flow: ArrayLike) -> NDArray[np.uint8]:
    """A picture of a flow or of a frame's vectors, as RGB [height, width, 3], for `plt.imshow`.

    Right is red, down yellow, left cyan and up violet. Rest is white, the fastest motion has full
    colour, and NaN is black.
    """
    array = np.asarray(flow)
    if array.ndim != 3 or array.shape[2] not in (2, 3):
        raise ValueError(f"a flow is [height, width, 2], not {list(array.shape)}")
    height, width = array.shape[:2]
    rgb = np.empty((height, width, 3), np.uint8)
    _kinegate.colour_flow(rgb, np.require(array[..., :2], FLOATS, ["C", "A"]), height, width)
    return rgb
