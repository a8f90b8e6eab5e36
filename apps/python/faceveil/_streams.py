"""Frames of other pipelines, one by one, as the arrays of any library that speaks DLPack."""

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from types import TracebackType
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from faceveil._boxes import BoxFormat, check_box_format, in_pixels
from faceveil._core import (
    Engine,
    PublicKey,
    SecretKey,
    _FrameOptions,
    _Masker,
    _Reader,
    _Unmasker,
    _Writer,
)
from faceveil._types import Error, MaskedFrame, RecordedFrame, UsageError, VideoSummary

Layout = Literal["nv12", "i420", "p010", "rgb", "bgr"]
_Path = str | os.PathLike[str]

_CUDA = 2  # DLPack's number
_LEGACY_DEFAULT_STREAM = 1
_MICROSECONDS = 1_000_000
_LATEST_TIME = 1e12


def _planes(frame: Any) -> list[Any]:
    planes = list(frame) if isinstance(frame, tuple | list) else [frame]
    if not planes or not all(hasattr(plane, "__dlpack_device__") for plane in planes):
        raise UsageError("a frame must be an array, or a tuple of its planes")
    return planes


def _capsule(plane: Any) -> object:
    """Its library puts the work that fills it before ours. A mask on a copy hides nothing."""
    try:
        return plane.__dlpack__(stream=_LEGACY_DEFAULT_STREAM, max_version=(1, 0), copy=False)
    except TypeError:  # DLPack before 1.0, which never copies
        return plane.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)


def _exported(frame: Any) -> list[object]:
    return [
        _capsule(plane) if plane.__dlpack_device__()[0] == _CUDA else plane
        for plane in _planes(frame)
    ]


class _Intake:
    """Turns what comes with a frame into what the library takes."""

    def __init__(self, layout: Layout, full_range: bool, box_format: BoxFormat) -> None:
        check_box_format(box_format)
        self._is_yuv = layout not in ("rgb", "bgr")
        self._full_range = full_range
        self._box_format = box_format

    def __call__(
        self, frame: Any, time: float | None, boxes: ArrayLike | None
    ) -> tuple[list[object], bool, int | None, list[list[float]]]:
        if time is not None and not math.fabs(time) < _LATEST_TIME:
            raise UsageError(f"a frame's time is {time}; give it in seconds")
        rects: list[list[float]] = []
        if boxes is not None:
            planes = _planes(frame)
            height, width = [*planes[0].shape, 0, 0][:2]
            if self._is_yuv and len(planes) == 1:
                height = height * 2 // 3
            rects = in_pixels(boxes, self._box_format, width, height)
        microseconds = None if time is None else round(time * _MICROSECONDS)
        return _exported(frame), self._full_range, microseconds, rects


class FrameEncryptor:
    """Masks frames in place, on the host or on a card, and seals their faces into packets.

    A frame is one array, or a tuple of its planes: see docs/formats/frames.md.
    """

    def __init__(
        self,
        recipients: PublicKey | Sequence[PublicKey],
        *,
        layout: Layout,
        full_range: bool = False,
        fps: float = 30,
        box_format: BoxFormat = "xywh",
        detector: Literal["auto", "haar", "opencv", "yunet", "none"] = "auto",
        model: _Path | None = None,
        min_face: int | None = None,
        shape: Literal["rectangle", "ellipse"] = "rectangle",
        margin: float = 0.25,
        keep: Sequence[Sequence[float]] = (),
        mask: Literal["solid", "noise", "blur", "pixelate"] = "solid",
        engine: Engine | None = None,
    ) -> None:
        self._intake = _Intake(layout, full_range, box_format)
        options = _FrameOptions(fps, detector, model, min_face, shape, margin, keep, mask)
        self._masker = _Masker(recipients, layout, options, engine)

    def push(
        self, frame: Any, *, time: float | None = None, boxes: ArrayLike | None = None
    ) -> list[MaskedFrame]:
        """Returns the frames that are done, which lag by about a second of video.

        Until it is returned, a frame still shows its faces, and must be left as it is.
        """
        return self._masker.push(frame, *self._intake(frame, time, boxes))

    def finish(self) -> list[MaskedFrame]:
        """Returns the rest, the last of which ends the recording."""
        return self._masker.finish()


class FrameDecryptor:
    """Puts the faces of each packet back into its frame, in place."""

    def __init__(
        self, keys: SecretKey | Sequence[SecretKey], *, layout: Layout, engine: Engine | None = None
    ) -> None:
        self._unmasker = _Unmasker(keys, layout, engine)

    def restore(self, frame: Any, packet: bytes) -> None:
        """Raises Refused at a packet that is altered or out of order."""
        self._unmasker.restore(_exported(frame), bytes(packet))

    @property
    def complete(self) -> bool:
        """Whether the packets so far were a whole recording, from its start to its end."""
        return self._unmasker.complete


class RecordingWriter:
    """Writes frames as the MP4 recording that `encrypt_video` makes. Use it in a `with` block."""

    def __init__(
        self,
        output: _Path,
        recipients: PublicKey | Sequence[PublicKey],
        *,
        layout: Layout,
        full_range: bool = False,
        matrix: Literal["unspecified", "bt601", "bt709", "bt2020"] = "unspecified",
        fps: float = 30,
        overwrite: bool = False,
        box_format: BoxFormat = "xywh",
        detector: Literal["auto", "haar", "opencv", "yunet", "none"] = "auto",
        model: _Path | None = None,
        min_face: int | None = None,
        shape: Literal["rectangle", "ellipse"] = "rectangle",
        margin: float = 0.25,
        keep: Sequence[Sequence[float]] = (),
        mask: Literal["solid", "noise", "blur", "pixelate"] = "solid",
        faces: Literal["raw", "lossless", "lossy"] = "lossless",
        lossless: bool = False,
        encoder: str | None = None,
        crf: float | None = None,
        preset: str | None = None,
        engine: Engine | None = None,
    ) -> None:
        self._intake = _Intake(layout, full_range, box_format)
        options = _FrameOptions(fps, detector, model, min_face, shape, margin, keep, mask)
        writing = (matrix, overwrite, faces, lossless, encoder or "", crf, preset or "")
        self._writer = _Writer(output, recipients, layout, options, *writing, engine)
        self._summary: VideoSummary | None = None

    def write(
        self, frame: Any, *, time: float | None = None, boxes: ArrayLike | None = None
    ) -> None:
        """Copies the frame, whose array is then free for the next."""
        self._writer.write(*self._intake(frame, time, boxes))

    def close(self) -> VideoSummary:
        """Ends the recording. It may be called again for its summary."""
        if self._summary is None:
            self._summary = self._writer.finish()
        return self._summary

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
        elif isinstance(error, KeyboardInterrupt):  # which is how a camera is stopped
            with contextlib.suppress(Error):
                self.close()
        else:
            self._writer.abandon()


def read_recording(
    input: _Path,
    keys: SecretKey | Sequence[SecretKey],
    *,
    layout: Layout = "rgb",
    device: int | None = None,
    tracks: Sequence[int] = (),
    engine: Engine | None = None,
) -> Iterator[RecordedFrame]:
    """Yields each frame with its faces restored, or those of `tracks`, and all its masks' boxes.

    Frames are NumPy arrays or, with `device`, objects on that GPU for `from_dlpack`. Raises Refused
    as `decrypt_video` does and, after the last frame, Partial if the recording is not whole.
    """
    reader = _Reader(input, keys, layout, device, tracks, engine)
    with contextlib.closing(reader):
        yield from iter(reader.read, None)
