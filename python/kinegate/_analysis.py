"""A pipeline's results for each frame, of an input or of the caller's own frames."""

import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Mapping
from typing import Self

from numpy.typing import ArrayLike

from . import _kinegate
from ._errors import IncompleteInputWarning, exception_for, pass_on_warnings
from ._frame import Event, Frame, events_of, frame_of
from ._images import describe, pixels_of
from ._settings import Path, Shapes, bits_of, edits_of, parts_of

USUAL_RATE, HIGH_RATE = 25, 100  # Above the second, times are kept to the nanosecond.
MOST_TICKS = 1e18
SECONDS_BETWEEN_SIGNALS = 0.05  # Python handles Ctrl-C only between calls.


def close_unless_forked(handle: "_kinegate.Handle", process: int) -> None:
    if process == os.getpid():
        _kinegate.close_handle(handle)


class Session:
    """Owns a handle: one thread at a time, in one process, and closed by the time Python exits."""

    def __init__(self) -> None:
        self._handle: _kinegate.Handle | None = None
        self._lock = threading.RLock()
        self._closed = False

    def _adopt(self, handle: "_kinegate.Handle") -> "_kinegate.Handle":
        self._handle, self._process = handle, os.getpid()
        self._release = weakref.finalize(self, close_unless_forked, handle, self._process)
        return handle

    def _is_forked(self) -> bool:
        return self._handle is not None and self._process != os.getpid()

    def _own_lock(self) -> "threading.RLock":
        if self._is_forked():
            raise RuntimeError("this was begun in another process; begin one in each worker")
        return self._lock

    def _close(self) -> None:
        self._closed = True
        if self._handle:
            self._release()
            pass_on_warnings(self._handle, 3)

    def __enter__(self) -> Self:
        return self


class Analysis(Session):
    """The frames of `analyse`, as an iterator. Leaving a `with` block closes it."""

    complete: bool  # The input has been read to its end, and no frame was missing.
    closing_events: list[Event]  # Of a live input, those that came after its last frame.

    def __init__(self, handle: "_kinegate.Handle", parts: frozenset[str], frameless: bool) -> None:
        super().__init__()
        self._puller = self._adopt(handle)
        self._parts, self._frameless = parts, frameless
        self._ready: Frame | None = None
        self._stopped = False
        self.complete, self.closing_events = False, []

    def _end(self, status: int) -> None:
        self.complete = status > 0 and not self._stopped
        reasons = _kinegate.take_warnings(self._puller) if status == _kinegate.INCOMPLETE else ""
        self._close()
        if status == _kinegate.INCOMPLETE:
            message = reasons.strip() or "the input could be read only in part"
            warnings.warn(message, IncompleteInputWarning, stacklevel=4)

    def _take(self, frame: Frame) -> None:
        if frame.has_vectors or self._frameless:
            if self.closing_events:
                frame.events, self.closing_events = self.closing_events + frame.events, []
            self._ready = frame
        else:
            self.closing_events += frame.events

    def _fetch(self) -> None:
        """Waits until a frame is ready, or there will be none."""
        while not self._ready and not self._closed:
            with self._own_lock():
                if self._ready or self._closed:
                    return
                try:
                    result = _kinegate.pull(self._puller, SECONDS_BETWEEN_SIGNALS)
                except _kinegate.Failure as failure:
                    self._close()
                    raise exception_for(failure) from None
                if isinstance(result, int):
                    return self._end(result)
                if result:
                    self._take(frame_of(result, self._parts))
                pass_on_warnings(self._puller, 3)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        while True:
            self._fetch()
            with self._own_lock():
                frame, self._ready = self._ready, None
            if frame:
                return frame
            if self._closed:
                raise StopIteration

    def stop(self) -> None:
        """Ends the iteration after the few frames that are under way. Any thread may call it."""
        self._stopped = True
        _kinegate.stop(self._puller)

    def close(self) -> None:
        """Stops, and waits until any outputs are closed."""
        if not self._is_forked():
            self.stop()
            with self._lock:
                self._ready = None
                self._close()

    def __exit__(self, *exception: object) -> None:
        self.close()


def analyse(
    source: Path | int,
    *,
    give: str | Iterable[str] | None = None,
    preset: str | None = None,
    pipeline: Path | None = None,
    zones: Shapes | None = None,
    lines: Shapes | None = None,
    settings: Mapping[str, object] | None = None,
    threads: int = 0,
    overwrite: bool = False,
    frameless: bool = False,
    **options: object,
) -> Analysis:
    """Iterates over each frame's results. If you are slower than a camera, frames are skipped.

    Args:
        source: A video, a stack, a folder of images, a URL, or a camera's number or name.
        give: The attributes of `Frame` to compute, beyond its vectors. The default is "camera".
        preset: "fast", "balanced" or "accurate".
        pipeline: A YAML file, or its text, in place of the built-in pipeline.
        zones: Polygons to watch, by name: {"door": [(0, 0), (80, 0), (80, 96)]}.
        lines: Lines to count crossings of, by name. These two add objects, events and the record.
        settings: Options of stages, as for the command's --set: {"velocity.passes": 2}.
        threads: How many each stage may use. 0 is one for each core.
        overwrite: Replace outputs that exist.
        frameless: Give an event that comes with no picture, such as a camera's signal_lost, at once
            in a frame whose `has_vectors` is false. Otherwise it waits for the next picture.
        **options: Any option of `kinegate run`, with _ for -: scale="0.2 mm/px", start=10,
            channel=2, reference=0, pairs=True, points={"tip": (40, 25)}, view=["flow", "hud"],
            output="annotated.mp4", ground={(120, 60): (0, 30), ...}, speed_unit="km/h".
    """
    if not isinstance(source, int | str | bytes | os.PathLike):
        raise TypeError(
            f"a source is a path, a URL or a camera, not {type(source).__name__};"
            " push frames of your own to an Analyser"
        )
    name = f"camera:{source}" if isinstance(source, int) else os.fsdecode(source)
    options |= {"zones": zones, "lines": lines}
    parts, edits = parts_of(give, options), edits_of(pipeline, preset, settings, options)
    edits.insert(1, ("input", os.fsencode(name)))
    try:
        handle = _kinegate.open_puller(edits, bits_of(parts), threads, overwrite)
    except _kinegate.Failure as failure:
        raise exception_for(failure) from None
    analysis = Analysis(handle, parts, frameless)
    # A mistake is raised here and not in the loop, unless the first frame may be long in coming.
    if not ("://" in name or name.startswith("camera:") or name == "-"):
        try:
            analysis._fetch()
        except BaseException:
            analysis.close()
            raise
    return analysis


class Analyser(Session):
    """Analyses frames of your own, one at a time. The first frame fixes their size and type.

    It takes the arguments of `analyse`, and:
        rate: Frames a second. Frames that are pushed with no time go by it, or else by 25.
        bgr: Colour is in OpenCV's order, and not RGB. Pictures in the results are always RGB.
    """

    def __init__(
        self,
        *,
        give: str | Iterable[str] | None = None,
        preset: str | None = None,
        pipeline: Path | None = None,
        zones: Shapes | None = None,
        lines: Shapes | None = None,
        settings: Mapping[str, object] | None = None,
        threads: int = 1,
        overwrite: bool = False,
        rate: float | None = None,
        bgr: bool = False,
        **options: object,
    ) -> None:
        super().__init__()
        if rate is not None and not rate > 0:
            raise ValueError(f"rate is a positive number of frames a second, not {rate}")
        options |= {"zones": zones, "lines": lines}
        self._parts = parts_of(give, options)
        edits = edits_of(pipeline, preset, settings, options)
        try:
            _kinegate.check_edits(edits)
        except _kinegate.Failure as failure:
            raise exception_for(failure) from None
        self._arguments = edits, bits_of(self._parts), threads, overwrite
        self._rate, self._bgr = rate or 0, bgr
        self._ticks_per_second = 10**9 if self._rate > HIGH_RATE else 10**6
        self._origin = self._time = 0.0

    def _timestamp(self, time: float | None) -> int:
        if time is None:
            time = self._time + 1 / (self._rate or USUAL_RATE) if self._handle else 0
        origin = self._origin if self._handle else float(time)
        ticks = (float(time) - origin) * self._ticks_per_second
        if not abs(ticks) < MOST_TICKS:
            raise ValueError(f"time is a number of seconds, not {time}")
        self._origin, self._time = origin, float(time)
        return round(ticks)

    def push(self, image: ArrayLike, time: float | None = None, *, restart: bool = False) -> Frame:
        """Analyses one frame, and gives its results at once.

        Args:
            image: As for `flow`. It is not needed after the call.
            time: In seconds, from any origin. By default it goes on by `rate`, and
                where it does not advance, by the last interval.
            restart: Earlier frames are no history for this one, as after an outage.

        With pairs=True, the first frame of each pair gives a frame whose `has_vectors` is false.
        """
        pixels = pixels_of(image, self._bgr)
        array, pixel_format, (height, width) = pixels
        with self._own_lock():
            if self._closed:
                raise ValueError("the analyser is closed")
            if self._handle and describe(pixels) != self._kind:
                raise ValueError(
                    f"this frame is {describe(pixels)}, but the first was {self._kind}"
                )
            timestamp = self._timestamp(time)
            try:
                handle = self._handle or self._adopt(
                    _kinegate.open_analyser(
                        *self._arguments,
                        height,
                        width,
                        pixel_format,
                        self._rate,
                        self._ticks_per_second,
                    )
                )
                self._kind: str = describe(pixels)
                result = _kinegate.push(handle, array, timestamp, restart)
            except _kinegate.Failure as failure:
                self._close()
                raise exception_for(failure) from None
            pass_on_warnings(handle, 2)
        return frame_of(result, self._parts)

    def close(self) -> list[Event]:
        """Completes any outputs, and gives the events that the end brings, such as a motion_end."""
        if self._is_forked():
            return []
        with self._lock:
            try:
                if not self._handle or self._closed:
                    return []
                return events_of(_kinegate.finish(self._handle))
            except _kinegate.Failure as failure:
                raise exception_for(failure) from None
            finally:
                self._close()

    def __exit__(self, *exception: object) -> None:
        self.close()
