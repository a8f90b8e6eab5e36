"""Hiding and restoring the faces in NumPy frames."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceveil._boxes import BoxFormat, check_box_format, in_pixels
from faceveil._core import (
    Engine,
    PublicKey,
    SecretKey,
    _FrameDecryptor,
    _FrameEncryptor,
    _FrameOptions,
)
from faceveil._types import Error, Partial, UsageError

Frame = NDArray[np.uint8]
Boxes = Sequence[Sequence[float]]

_MOST_CHANNELS = 4


def _pixels(frame: ArrayLike) -> Frame:
    # A copy, since a camera's reader may fill the same array again while this one waits.
    array = np.asarray(frame).copy()
    if array.dtype != np.uint8:
        raise Error(f"a frame has values of the type {array.dtype}, and must have uint8")
    return array


def _check_is_not_one_frame(frames: Iterable[ArrayLike]) -> None:
    """An array of any library gives its rows, or its channels, as if they were frames."""
    shape = tuple(getattr(frames, "shape", (0, 0, 0, 0)))
    if len(shape) < 3 or (len(shape) == 3 and shape[2] <= _MOST_CHANNELS):
        raise UsageError("this looks like one frame; give a list of frames, as in [frame]")
    if len(shape) == 3 and 3 <= shape[0] <= _MOST_CHANNELS:
        raise UsageError(
            f"the shape {shape} looks like one frame with its channels first; give a list of "
            "frames with their channels last, or list(frames) if these are grey frames"
        )


def _frame(given: ArrayLike) -> Frame:
    frame = _pixels(given)
    if frame.ndim == 2 and frame.shape[1] <= _MOST_CHANNELS:
        raise UsageError(
            f"the shape {frame.shape} looks like a row of one frame; give a list of frames, "
            "as in [frame]"
        )
    return frame


def _with_boxes(
    frames: Iterable[ArrayLike], boxes: Iterable[ArrayLike] | None, box_format: BoxFormat
) -> Iterator[tuple[Frame, Boxes]]:
    if boxes is None:
        yield from ((_frame(frame), ()) for frame in frames)
        return
    for given, some in itertools.zip_longest(frames, boxes):
        if given is None or some is None:
            raise UsageError("boxes must have a list, if only an empty one, for each frame")
        frame = _frame(given)
        height, width = np.atleast_2d(frame).shape[:2]
        yield frame, in_pixels(some, box_format, width, height)


def encrypt_frames(
    frames: Iterable[ArrayLike],
    recipients: PublicKey | Sequence[PublicKey],
    *,
    boxes: Iterable[ArrayLike] | None = None,
    box_format: BoxFormat = "xywh",
    channels: Literal["rgb", "bgr"] | None = None,
    fps: float = 30,
    detector: Literal["auto", "haar", "opencv", "yunet", "none"] = "auto",
    model: str | os.PathLike[str] | None = None,
    min_face: int | None = None,
    shape: Literal["rectangle", "ellipse"] = "rectangle",
    margin: float = 0.25,
    keep: Boxes = (),
    mask: Literal["solid", "noise", "blur", "pixelate"] = "solid",
    engine: Engine | None = None,
) -> Iterator[tuple[Frame, bytes]]:
    """Yields a copy of each frame with its faces masked, and a packet that holds them sealed.

    Frames are uint8, of the shape (height, width, 3) or (height, width). Without `channels` they
    are searched both as RGB and as BGR. `boxes` has, for each frame, a list of boxes to conceal
    beside the faces that are found: (x, y, width, height) in pixels, or as `box_format` says.
    """
    check_box_format(box_format)
    _check_is_not_one_frame(frames)
    options = _FrameOptions(fps, detector, model, min_face, shape, margin, keep, mask)
    encryptor = _FrameEncryptor(recipients, channels, options, engine)

    def results() -> Iterator[tuple[Frame, bytes]]:
        source = _with_boxes(frames, boxes, box_format)
        current = next(source, None)
        while current is not None:
            try:
                following = next(source, None)
            except BaseException:  # such as Ctrl-C at a camera: the frames so far are not lost
                yield from encryptor.add(*current, last=True)
                raise
            yield from encryptor.add(*current, last=following is None)
            current = following

    return results()


def decrypt_frames(
    concealed: Iterable[tuple[ArrayLike, bytes]],
    keys: SecretKey | Sequence[SecretKey],
    *,
    engine: Engine | None = None,
) -> Iterator[Frame]:
    """Yields a copy of each frame with the faces of its packet put back.

    Raises Refused at a packet that is altered or out of order, and, after the last frame, Partial
    if the start or the end was missing.
    """
    decryptor = _FrameDecryptor(keys, engine)

    def results() -> Iterator[Frame]:
        for frame, packet in concealed:
            yield decryptor.restore(_pixels(frame), bytes(packet))
        if decryptor.frames > 0 and not decryptor.complete:
            last = decryptor.first + decryptor.frames - 1
            raise Partial(f"only frames {decryptor.first} to {last} of the recording were given")

    return results()
