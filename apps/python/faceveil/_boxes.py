"""Boxes as detectors give them, turned into x, y, width and height in pixels."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from faceveil._types import UsageError

BoxFormat = Literal[
    "xywh", "xyxy", "yxyx", "cxcywh", "rel_xywh", "rel_xyxy", "rel_yxyx", "rel_cxcywh"
]

# A share passes 1 only where a face leaves the picture, and no face fits in so few pixels.
_LARGEST_SHARE = 2


def check_box_format(box_format: str) -> None:
    if box_format not in get_args(BoxFormat):
        names = ", ".join(get_args(BoxFormat))
        raise UsageError(f"box_format must be one of {names}, not {box_format!r}")


def in_pixels(
    boxes: ArrayLike, box_format: BoxFormat, width: int, height: int
) -> list[list[float]]:
    """Raises UsageError for boxes that cannot be meant as `box_format` says."""
    try:
        given = np.array(boxes, dtype=float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise UsageError(f"a frame's boxes are not rows of four numbers: {error}") from error
    if given.size == 0:
        return []
    if given.shape[1:] != (4,):
        raise UsageError(f"a frame's boxes have the shape {given.shape}; give four numbers each")

    layout = box_format.removeprefix("rel_")
    relative = layout != box_format
    ordered = given[:, [1, 0, 3, 2]] if layout == "yxyx" else given
    start, size = np.hsplit(ordered * ([width, height] * 2 if relative else 1), 2)
    if layout in ("xyxy", "yxyx"):
        size = size - start
    elif layout == "cxcywh":
        start = start - size / 2

    for box, sides in zip(given, size, strict=True):
        shown = tuple(box.tolist())
        if not (np.isfinite(box).all() and (sides > 0).all()):
            raise UsageError(f"{shown} is not a box under box_format={box_format!r}")
        if (np.abs(box).max() <= _LARGEST_SHARE) != relative:
            unit, other = (
                ("pixels", layout) if relative else ("shares of the frame", f"rel_{layout}")
            )
            raise UsageError(
                f"the box {shown} looks like {unit}; give a box_format such as {other!r}"
            )
    pixels: list[list[float]] = np.hstack([start, size]).tolist()
    return pixels
