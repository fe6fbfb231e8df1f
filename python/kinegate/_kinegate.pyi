from typing import Any

from numpy.typing import NDArray

class Handle: ...

Array = NDArray[Any]
Edits = list[tuple[str, bytes]]
Result = dict[str, Any]

VERSION: str
INVALID: int
INCOMPLETE: int
GIVE_VECTORS: int
GIVE_CAMERA: int
GIVE_PREDICTION: int
GIVE_PREDICTED_COLOUR: int
GIVE_OBJECTS: int
GIVE_EVENTS: int
GIVE_FLOW: int
GIVE_BACKWARD_FLOW: int
GIVE_FLOW_CONFIDENCE: int
GIVE_OVERLAY: int
GIVE_IMAGE: int
GIVE_RGB: int
GIVE_JSON: int
GIVE_MASK: int

class Failure(Exception):
    args: tuple[int, str]  # The status and the reason.

def take_warnings(handle: Handle, /) -> str: ...
def stop(handle: Handle, /) -> None: ...
def close_handle(handle: Handle, /) -> None: ...
def open_estimator(
    height: int, width: int, pixel_format: str, preset: str, model: bytes, threads: int, /
) -> Handle: ...
def flow(
    handle: Handle,
    first: Array,
    second: Array,
    flow: Array,
    confidence: Array | None,
    backward: Array | None,
    backward_confidence: Array | None,
    /,
) -> None: ...
def colour_flow(rgb: Array, flow: Array, height: int, width: int, /) -> None: ...
def check_edits(edits: Edits, /) -> Handle: ...
def flags() -> dict[str, bool]: ...  # Whether each takes a value.
def open_analyser(
    edits: Edits,
    give: int,
    threads: int,
    overwrite: bool,
    height: int,
    width: int,
    pixel_format: str,
    rate: float,
    ticks_per_second: int,
    /,
) -> Handle: ...
def push(handle: Handle, image: Array, timestamp: int, restart: bool, /) -> Result: ...
def finish(handle: Handle, /) -> Result: ...
def open_puller(edits: Edits, give: int, threads: int, overwrite: bool, /) -> Handle: ...
def pull(handle: Handle, seconds: float, /) -> Result | int | None: ...  # Or the last status.
