"""Keyword arguments as edits to a pipeline."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from . import _kinegate
from ._errors import FLAGS
from ._frame import PARTS

Path = str | os.PathLike[str]
Shapes = Mapping[str, ArrayLike]

# The command gives these once for each name, and Python all in one mapping.
PLURALS = {"zones": "zone", "lines": "line", "points": "point"}


def text_of(value: object) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable):
        return ",".join(text_of(item) for item in value)
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def how_to_get(keyword: str) -> str:
    return f"; to get it in each frame, use give=[{keyword!r}]" if keyword in PARTS else ""


def flag_edits(keyword: str, value: object) -> Iterator[tuple[str, str]]:
    flag = keyword.replace("_", "-")
    if not isinstance(value, str | os.PathLike):  # `points` can name a file for them too.
        flag = PLURALS.get(keyword, flag)
    if flag not in FLAGS:
        if keyword in PARTS:
            raise TypeError(f"unknown option {keyword!r}{how_to_get(keyword)}")
        near = difflib.get_close_matches(flag, [*FLAGS, *PLURALS, "preset", "give", "threads"], 1)
        hint = f"; did you mean {near[0].replace('-', '_')!r}?" if near else ""
        raise TypeError(f"unknown option {keyword!r}{hint}")
    if value is None:
        return
    if keyword == "points" and isinstance(value, np.ndarray | list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        yield from ((flag, f"{text_of(name)}={text_of(shape)}") for name, shape in value.items())
    elif flag in (*PLURALS.values(), "ignore") and not isinstance(value, str):
        raise TypeError(f"{keyword} takes a dict of names and coordinates")
    elif not FLAGS[flag]:
        yield from [(flag, "")] if value else []
    elif isinstance(value, bool):  # An output's option would write a file called "true".
        raise TypeError(f"{keyword} takes a value, not {value}{how_to_get(keyword)}")
    elif isinstance(value, list | tuple) and all(isinstance(v, str | os.PathLike) for v in value):
        yield from ((flag, text_of(item)) for item in value)  # As if the flag were repeated.
    else:
        yield flag, text_of(value)


def edits_of(
    pipeline: Path | None,
    preset: str | None,
    settings: Mapping[str, object] | None,
    options: Mapping[str, object],
) -> "_kinegate.Edits":
    is_yaml = isinstance(pipeline, str) and "stages:" in pipeline
    edits = [("yaml" if is_yaml else "file", os.fspath(pipeline or ""))]
    if preset is not None:
        edits.append(("preset", preset))
    for keyword, value in options.items():
        edits.extend(flag_edits(keyword, value))
    edits.extend(("set", f"{name}={text_of(value)}") for name, value in (settings or {}).items())
    return [(name, os.fsencode(value)) for name, value in edits]


def parts_of(give: str | Iterable[str] | None, options: Mapping[str, object]) -> frozenset[str]:
    """Zones and lines would do nothing without the parts that report on them."""
    parts = {"camera"} if give is None else {give} if isinstance(give, str) else set(give)
    for unknown in parts - PARTS.keys():
        raise ValueError(f"cannot give {unknown!r}; the parts are {', '.join(PARTS)}")
    if any(options.get(name) for name in ("zones", "lines", "zone", "line")):
        parts |= {"objects", "events", "record"}
    return frozenset(parts)


def bits_of(parts: Iterable[str]) -> int:
    bits = _kinegate.GIVE_VECTORS
    for part in parts:
        bits |= PARTS[part]
    return bits
