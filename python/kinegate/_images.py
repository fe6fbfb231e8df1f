"""Any image array as pixels that the library takes, with a copy only where one is needed."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

BYTES, WORDS, FLOATS = np.dtype("u1"), np.dtype("<u2"), np.dtype("<f4")
GREY = {BYTES: "gray", WORDS: "gray16le", FLOATS: "grayf32le"}
PACKED = {(3, False): "rgb24", (3, True): "bgr24", (4, False): "rgba", (4, True): "bgra"}
LARGEST_SIDE = 8192

# The pixels, FFmpeg's name for their format, and the height and width.
Pixels = tuple[NDArray[Any], str, tuple[int, ...]]


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 and (len(shape) != 3 or shape[2] not in (1, 3, 4)):
        hint = "; move the channels last" if len(shape) == 3 and shape[0] in (1, 3, 4) else ""
        raise ValueError(
            f"an image is [height, width] or [height, width, 1, 3 or 4], not {list(shape)}{hint}"
        )
    if not (0 < shape[0] <= LARGEST_SIDE and 0 < shape[1] <= LARGEST_SIDE):
        raise ValueError(f"an image's sides are from 1 to {LARGEST_SIDE}, not {list(shape[:2])}")


def with_packed_rows(array: NDArray[Any]) -> NDArray[Any]:
    if array.flags.c_contiguous and array.flags.aligned:
        return array
    row = array[0]
    is_usable = (
        row.flags.c_contiguous and array.flags.aligned and abs(array.strides[0]) >= row.nbytes
    )
    return array if is_usable else array.copy()


def with_known_type(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"an image holds real numbers, not {array.dtype}")
    return array.astype(WORDS if array.dtype.type is np.uint16 else FLOATS)


def pixels_of(image: ArrayLike, bgr: bool) -> Pixels:
    if image is None or isinstance(image, str | bytes | os.PathLike):
        raise TypeError(f"an image is an array of pixels, not {image!r:.80}")
    array = np.asarray(image)
    check_shape(array.shape)
    size = array.shape[:2]
    if array.dtype not in GREY:
        array = with_known_type(array)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim == 2:
        return with_packed_rows(array), GREY[array.dtype], size
    if array.dtype == BYTES:
        return with_packed_rows(array), PACKED[array.shape[2], bgr], size
    rgb = array[..., 2::-1] if bgr else array[..., :3]
    if array.dtype == WORDS:
        return with_packed_rows(rgb), "rgb48le", size
    return np.array([rgb[..., 1], rgb[..., 2], rgb[..., 0]], order="C"), "gbrpf32le", size


def describe(pixels: Pixels) -> str:
    array, pixel_format, (height, width) = pixels
    return (
        f"{width}x{height} {'grey' if array.ndim == 2 else 'colour'} {array.dtype} ({pixel_format})"
    )
