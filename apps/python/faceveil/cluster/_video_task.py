"""Encrypts one file of a folder, on some node."""

import hashlib
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict

from faceveil import Error, Partial, PublicKey, encrypt_video
from faceveil._disk import explained, sync

from ._nodes import worker_engine

_Box: TypeAlias = tuple[int, int, int, int]


class VideoOptions(TypedDict, total=False):
    """Those of `encrypt_video` that suit a whole folder."""

    detector: Literal["auto", "haar", "opencv", "yunet", "none"]
    model: str | Path | None
    min_face: int | None
    shape: Literal["rectangle", "ellipse"]
    margin: float
    conceal: Sequence[_Box]
    keep: Sequence[_Box]
    mask: Literal["solid", "noise", "blur", "pixelate"]
    faces: Literal["raw", "lossless", "lossy"] | None
    lossless: bool
    encoder: str | None
    crf: float | None
    preset: str | None


@dataclass(frozen=True)
class FileResult:
    """What became of one file. A partial one has a recording, and an error that says why."""

    input: Path
    output: Path
    status: Literal["complete", "partial", "skipped", "failed"]
    error: Error | None = None
    node: str | None = None
    attempts: int = 0
    detector: str | None = None
    frames: int = 0
    faces: int = 0
    bytes: int = 0
    lost_tracks: list[tuple[int, int]] = field(default_factory=list)  # the track, and the frame
    warnings: list[str] = field(default_factory=list)


def encrypt_file(
    source: Path,
    draft: Path,
    sha256: str,
    recipients: list[PublicKey],
    threads: int,
    options: VideoOptions,
) -> FileResult:
    if not draft.parent.is_dir():
        raise Error(
            f"{source}: {socket.gethostname()} does not see {draft.parent.parent}; mount the "
            "output folder at the same path on every node"
        )
    with explained(f"read {source}"), source.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
            raise Error(
                f"{source} has changed, or is another file on {socket.gethostname()}; mount the "
                "input folder at the same path on every node"
            )
    shortfall = None
    try:
        summary = encrypt_video(source, draft, recipients, engine=worker_engine(threads), **options)
    except Partial as partial:
        assert partial.summary
        summary, shortfall = partial.summary, partial
    with explained(f"write the recording of {source}"):
        sync(draft)  # or it could die with this node after it was reported done
    warnings = summary.warnings
    return FileResult(
        source,
        draft,
        "partial" if shortfall else "complete",
        shortfall,
        detector=summary.detector,
        frames=summary.frames,
        faces=summary.faces,
        bytes=summary.bytes,
        lost_tracks=summary.lost_tracks,
        warnings=warnings,
    )
