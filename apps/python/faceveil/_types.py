"""What the library returns and raises. All of it pickles."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex, overload


class Match(NamedTuple):
    """One row of the result of `verify` or `identify`. It is true only if it matches."""

    probe: int
    id: str | None  # None for a stranger
    match: bool
    score: int | float | None = None  # if scores were asked for

    def __bool__(self) -> bool:
        return self.match


class Matches(list[Match]):
    """The result of `verify` or `identify`. It is true only if each of its probes has a match."""

    def __bool__(self) -> bool:
        matched = {one.probe for one in self if one.match}
        return bool(matched) and all(one.probe in matched for one in self)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Match: ...
    @overload
    def __getitem__(self, index: slice) -> "Matches": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Match | Matches":
        if isinstance(index, slice):
            return Matches(super().__getitem__(index))
        return super().__getitem__(index)

    def copy(self) -> "Matches":
        return Matches(self)


@dataclass(frozen=True)
class VideoSummary:
    """What a run over a video met."""

    scheme: str
    frames: int
    faces: int
    frames_with_faces: int
    width: int
    height: int
    seconds: float
    bytes: int  # of the output, or of the input if there is none
    outputs: list[Path]
    detector: str | None
    lost_tracks: list[tuple[int, int]]  # the track, and the frame from which its face may show
    warnings: list[str]
    tracks: int = 0  # one or more for each person in each shot; `faces` counts their masks
    stages: dict[str, str] = field(default_factory=dict)  # where each ran: "cpu", "nvdec", …
    omitted: list[str] = field(default_factory=list)  # what the source has and the recording lacks
    original_extension: str = ""  # of a concealed photo


class Face(NamedTuple):
    """The rectangle of a mask, in pixels."""

    x: int
    y: int
    width: int
    height: int
    track: int  # 0 for a box that was given


class MaskedFrame(NamedTuple):
    """A frame that was pushed, now masked, and the packet that holds its faces sealed."""

    frame: Any
    time: float
    faces: list[Face]
    packet: bytes


class RecordedFrame(NamedTuple):
    """A frame of a recording, with its faces restored."""

    frame: Any
    number: int
    time: float
    faces: list[Face]
    full_range: bool
    matrix: str  # "bt601", "bt709", "bt2020" or "unspecified"


class Error(Exception):
    """Bad input, or a failure of the disk, the device or the network."""

    exit_code = 1


class UnknownId(Error):
    """An id that is not enrolled."""


class RateLimited(Error):
    """A client has sent too much, too fast."""


class Locked(Error):
    """An id or a client has failed too often, and must wait or be unlocked."""


class Unreachable(Error):
    """One of the servers gave no answer in time."""


class UnusablePhoto(Error):
    """A photo that has no face or several, or cannot be read."""


class UsageError(Error, ValueError):
    """Arguments that contradict each other or are out of range."""

    exit_code = 2


class Refused(Error):
    """A wrong key, altered data, a gap inside a recording, or a refused certificate."""

    exit_code = 3


class Partial(Error):
    """The input lacks its start or its end. Everything intact was processed, and is kept."""

    exit_code = 4

    def __init__(self, message: str, summary: VideoSummary | None = None) -> None:
        super().__init__(message)
        self.summary = summary  # None for frames
