"""Motion in video, on a CPU: dense flow, camera motion, moving objects and events.

flow = kinegate.flow(first, second)            # float32 [height, width, 2]

for frame in kinegate.analyse("clip.mp4"):     # a file, a folder, a camera or a URL
    print(frame.time, frame.camera.dx)

with kinegate.Analyser() as analyser:          # frames of your own
    frame = analyser.push(image, time=0.04)
"""

from . import _kinegate
from ._analysis import Analyser, Analysis, analyse
from ._errors import Error, IncompleteInputWarning
from ._flow import colour_flow, flow
from ._frame import Camera, Event, Frame, Object, Point, Prediction

__version__ = _kinegate.VERSION
__all__ = [
    "Analyser",
    "Analysis",
    "Camera",
    "Error",
    "Event",
    "Frame",
    "IncompleteInputWarning",
    "Object",
    "Point",
    "Prediction",
    "analyse",
    "colour_flow",
    "flow",
]
