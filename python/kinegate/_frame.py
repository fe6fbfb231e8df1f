"""What an analysis gives for each frame."""

import json
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _kinegate

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

# The names that `give` takes, each of which is the attribute that it brings.
PARTS = {
    "vectors": _kinegate.GIVE_VECTORS,
    "camera": _kinegate.GIVE_CAMERA,
    "flow": _kinegate.GIVE_FLOW,
    "confidence": _kinegate.GIVE_FLOW | _kinegate.GIVE_FLOW_CONFIDENCE,
    "backward_flow": _kinegate.GIVE_BACKWARD_FLOW,
    "backward_confidence": _kinegate.GIVE_BACKWARD_FLOW | _kinegate.GIVE_FLOW_CONFIDENCE,
    "objects": _kinegate.GIVE_OBJECTS,
    "mask": _kinegate.GIVE_MASK,
    "events": _kinegate.GIVE_EVENTS | _kinegate.GIVE_JSON,
    "prediction": _kinegate.GIVE_PREDICTED_COLOUR | _kinegate.GIVE_RGB,
    "unusual": _kinegate.GIVE_PREDICTION,
    "overlay": _kinegate.GIVE_OVERLAY | _kinegate.GIVE_RGB,
    "image": _kinegate.GIVE_IMAGE | _kinegate.GIVE_RGB,
    "record": _kinegate.GIVE_JSON,
}


class Camera(NamedTuple):
    """How the background moved in the picture, about its centre. What is unknown is NaN."""

    dx: float  # Since the previous frame: pixels, degrees clockwise and a factor.
    dy: float
    rotation: float
    zoom: float
    path_dx: float  # The same since the start or the last cut.
    path_dy: float
    path_rotation: float
    path_zoom: float
    yaw: float  # Of the camera, in degrees a second. These three need `fov`.
    pitch: float
    roll: float
    quality: float  # From 0 to 1.
    moving: float  # The share of cells that move against the background.
    lost: bool  # Too little agrees to tell the background from what moves.


class Object(NamedTuple):
    """A mover against the background. Speeds are in pixels a second, unless you gave a unit."""

    id: int
    seen: bool  # In this frame.
    x: float  # Its box, from the top left corner.
    y: float
    width: float
    height: float
    u: float
    v: float
    speed: float
    direction: float  # Degrees clockwise from rightwards.
    ground_x: float  # Its foot's place, with `ground`. u and v are then on the ground too.
    ground_y: float


class Event(NamedTuple):
    """A crossing, a cut or the like. A field that its type lacks is None or NaN."""

    type: str
    frame: int
    time: float
    zone: str | None
    line: str | None
    object: int | None
    direction: str | None
    speed: float
    duration: float
    change: float
    surprise: float
    unusual: float
    box: tuple[float, float, float, float] | None  # x, y, width and height.
    ground_x: float
    ground_y: float
    record: dict[str, Any]  # All of it, as the command's --events writes it.


class Point(NamedTuple):
    """Where a followed point is. While it is hidden, that is where it is expected."""

    x: float
    y: float
    visible: bool
    confidence: float


class Prediction(NamedTuple):
    """A frame as earlier ones predicted it. The numbers are NaN until there are enough of those."""

    image: Bytes  # RGB [height, width, 3].
    cell_surprise: Floats  # [rows, columns, 2]: the error in grey levels, and the surprise.
    acceleration: Floats  # [rows, columns, 2], in pixels a frame a frame.
    psnr: float  # In dB, of this and of repeating the previous frame.
    psnr_repeat: float
    surprise: float  # Near or below 1 in a steady scene.


class Frame:
    """One frame's results. Those from `camera` on are there only if `give` names them.

    Motion is in pixels, right and down, since the previous frame, and is NaN in the first frame and
    at a cut. A cell is 8x8 pixels. The arrays stay valid for as long as you hold them.
    """

    number: int
    time: float  # Seconds from the first frame.
    has_vectors: bool  # If not, it has only these three and `events`. See `push` and `frameless`.
    cut: bool
    duplicate: bool
    interval: float  # The seconds that the motion took.
    vectors: Floats  # [rows, columns, 3]: each cell's u, v and confidence.

    camera: Camera
    flow: Floats  # [height, width, 2], from the previous frame to this one. Read-only.
    confidence: Floats  # [height, width], from 0 to 1. Read-only.
    backward_flow: Floats  # From this frame to the previous one. Read-only.
    backward_confidence: Floats
    objects: list[Object]
    mask: Bytes  # [height, width]: 255 on objects, and 0 elsewhere. Read-only.
    points: dict[str, Point]  # These come with `points`, and not with `give`.
    events: list[Event]
    prediction: Prediction
    unusual: float  # How rare the rarest motion is, in bits. It also comes with `prediction`.
    overlay: Bytes  # The annotated picture, as RGB [height, width, 3].
    image: Bytes  # The frame itself, likewise.
    record: dict[str, Any]  # As the command's --frames writes it.

    if not TYPE_CHECKING:  # Which would then let every misspelt name pass.

        def __getattr__(self, name: str) -> object:
            is_part = name in PARTS and self.has_vectors
            hint = f": ask for it with give=[{name!r}]" if is_part else ""
            raise AttributeError(f"this frame has no {name!r}{hint}")

    def __repr__(self) -> str:
        parts = ", ".join(name for name in PARTS if name in vars(self))
        return f"<Frame {self.number} at {self.time:.3f} s: {parts}>"


class Memory:
    """Part of a result, for NumPy. An array keeps this alive, and this keeps the result."""

    def __init__(
        self, owner: object, address: int, shape: tuple[int, ...], kind: str, read_only: bool
    ) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "data": (address, read_only),
            "shape": shape,
            "typestr": kind,
            "version": 3,
        }


def events_of(result: "_kinegate.Result") -> list[Event]:
    return [Event._make([*fields, json.loads(text)]) for *fields, text in result["events"]]


def add_measurements(frame: Frame, result: "_kinegate.Result", parts: Collection[str]) -> None:
    def array(address: int, shape: tuple[int, ...], kind: str = "<f4", shared: bool = False) -> Any:  # noqa: ANN401
        return np.asarray(Memory(result["owner"], address, shape, kind, shared))

    size = result["size"]
    cells, rows, columns, frame.interval = result["vectors"]
    frame.cut, frame.duplicate = result["cut"], result["duplicate"]
    frame.vectors = array(cells, (rows, columns, 3))
    if result["camera"]:
        frame.camera = Camera._make(result["camera"])
    # Other stages may still be reading the flow.
    for names in ("flow", "confidence"), ("backward_flow", "backward_confidence"):
        for name, address, shape in zip(
            names, result[names[0]] or (0, 0), ((*size, 2), size), strict=True
        ):
            if address:
                setattr(frame, name, array(address, shape, shared=True))
    for name in "overlay", "image":
        if result[name]:
            address, height, width = result[name]
            setattr(frame, name, array(address, (height, width, 3), "|u1"))
    mask, stride = result["mask"]
    if mask:
        frame.mask = array(mask, (size[0], stride), "|u1", shared=True)[:, : size[1]]
    if result["points"]:
        frame.points = {name: Point._make(fields) for name, fields in result["points"]}
    if result["prediction"]:
        frame.unusual = result["unusual"]
    if result["prediction"] and "prediction" in parts:
        rgb, surprise, acceleration, *scores = result["prediction"]
        pairs = (array(address, (rows, columns, 2)) for address in (surprise, acceleration))
        frame.prediction = Prediction._make([array(rgb, (*size, 3), "|u1"), *pairs, *scores])


def frame_of(result: "_kinegate.Result", parts: Collection[str]) -> Frame:
    frame = Frame()
    frame.number, frame.time = result["number"], result["time"]
    frame.has_vectors = result["vectors"] is not None
    if "events" in parts:
        frame.events = events_of(result)
    if frame.has_vectors:
        add_measurements(frame, result, parts)
        if "objects" in parts:
            frame.objects = [Object._make(fields) for fields in result["objects"]]
        if "record" in parts:
            frame.record = json.loads(result["record"])
    return frame
