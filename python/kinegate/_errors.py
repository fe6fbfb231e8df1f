"""The library's failures and warnings as Python's."""

import errno
import os
import re
import warnings

from . import _kinegate


class Error(OSError, ValueError):
    """The work could not be done, as when a file is not a video. The message names the cause."""


class IncompleteInputWarning(RuntimeWarning):
    """The input could be read only in part, so frames are missing."""


FLAGS = _kinegate.flags()
KEYWORDS = {"set": "settings"}


def in_python_terms(message: str) -> str:
    """Names the command's options as keywords."""

    def keyword(match: re.Match[str]) -> str:
        return match[1].replace("-", "_") + "=" if match[1] in FLAGS else match[0]

    message = re.sub(
        r"^--([a-z-]+): ",
        lambda match: f"{KEYWORDS.get(match[1], match[1]).replace('-', '_')}: ",
        message,
    )
    message = message.replace("-o still.png", 'output="still.png"')
    message = re.sub(r"(?<!\S)--([a-z-]+)(?: (?=[A-Z0-9]))?", keyword, message)
    return re.sub(r"(?<!\S)-y\b", "overwrite=True", message)


def exception_for(failure: _kinegate.Failure) -> Exception:
    status, reason = failure.args
    message = in_python_terms(reason)
    if message == "out of memory":
        return MemoryError()
    # The library ends a message with the system's own words for the cause, where there are any.
    for number in errno.errorcode:
        if message.endswith(f": {os.strerror(number)}"):
            return OSError(number, message)
    if message.endswith(("no images were found", "there is no such folder")):
        return FileNotFoundError(errno.ENOENT, message)
    return ValueError(message) if status == _kinegate.INVALID else Error(message)


def pass_on_warnings(handle: "_kinegate.Handle", stacklevel: int) -> None:
    for line in _kinegate.take_warnings(handle).splitlines():
        warnings.warn(in_python_terms(line), RuntimeWarning, stacklevel=stacklevel + 1)
