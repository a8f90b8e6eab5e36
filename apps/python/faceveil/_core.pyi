import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Self, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceveil._types import MaskedFrame, Match, Matches, RecordedFrame, VideoSummary

_Path: TypeAlias = str | os.PathLike[str]
_Progress: TypeAlias = Callable[[int, int], object]  # done, and the total or 0
_Box: TypeAlias = Sequence[float]  # x, y, width, height
_Detector: TypeAlias = Literal["auto", "haar", "opencv", "yunet", "none"]

__version__: str
SCHEMES: tuple[str, ...]
GALLERY_SCHEMES: tuple[str, ...]

@final
class Engine:
    """Where the arithmetic runs. Threads may share it."""

    def __new__(
        cls,
        backend: Literal["auto", "cuda", "simd", "reference"] = "auto",
        *,
        threads: int = 0,
        devices: Sequence[int] = (),
    ) -> Engine: ...
    @property
    def backend(self) -> str:
        """The back end in use."""

    @property
    def hardware(self) -> str:
        """The card's name, or the CPU's instruction set."""

    @property
    def threads(self) -> int:
        """How many threads it may use."""

@final
class PublicKey:
    """Encrypts faces in videos and frames, and may be shared."""

    @staticmethod
    def load(path: _Path) -> PublicKey:
        """Reads a key's file."""

    @staticmethod
    def parse(text: str) -> PublicKey:
        """Reads the text of a key's file."""

    @property
    def scheme(self) -> str:
        """The name of its scheme."""

    @property
    def fingerprint(self) -> str:
        """16 hexadecimal digits by which people can tell keys apart."""

    @property
    def text(self) -> str:
        """The contents of its file."""

@final
class SecretKey:
    """Restores faces. It cannot be pickled."""

    @staticmethod
    def generate(scheme: str = "newhope1024") -> SecretKey:
        """Makes a new pair."""

    @staticmethod
    def load(path: _Path, passphrase: str | None = None) -> SecretKey:
        """Reads a key's file."""

    @staticmethod
    def parse(text: str, passphrase: str | None = None) -> SecretKey:
        """Reads the text of a key's file."""

    @property
    def public_key(self) -> PublicKey:
        """The other half of the pair."""

    def save(self, name: _Path, passphrase: str | None = None) -> None:
        """Writes NAME.key and NAME.pub, and overwrites neither. A passphrase locks the first."""

@final
class GalleryPublicKey:
    """Encrypts templates, and may be shared."""

    @staticmethod
    def load(path: _Path) -> GalleryPublicKey:
        """Reads a key's file."""

    @staticmethod
    def parse(text: str) -> GalleryPublicKey:
        """Reads the text of a key's file."""

    @property
    def scheme(self) -> str:
        """The name of its scheme."""

    @property
    def fingerprint(self) -> str:
        """16 hexadecimal digits by which people can tell keys apart."""

    @property
    def text(self) -> str:
        """The contents of its file."""

@final
class GallerySecretKey:
    """Compares and decrypts templates. It cannot be pickled."""

    @staticmethod
    def generate(scheme: str = "kyber768") -> GallerySecretKey:
        """Makes a new pair."""

    @staticmethod
    def load(path: _Path, passphrase: str | None = None) -> GallerySecretKey:
        """Reads a key's file."""

    @staticmethod
    def parse(text: str, passphrase: str | None = None) -> GallerySecretKey:
        """Reads the text of a key's file."""

    @property
    def public_key(self) -> GalleryPublicKey:
        """The other half of the pair."""

    def save(self, name: _Path, passphrase: str | None = None) -> None:
        """Writes NAME.key and NAME.pub, and overwrites neither. A passphrase locks the first."""

def encrypt_video(
    input: _Path,
    output: _Path,
    recipients: PublicKey | Sequence[PublicKey],
    *,
    overwrite: bool = False,
    detector: _Detector = "auto",
    model: _Path | None = None,
    min_face: int | None = None,
    shape: Literal["rectangle", "ellipse"] = "rectangle",
    margin: float = 0.25,
    regions: _Path | None = None,
    conceal: Sequence[_Box] = (),
    keep: Sequence[_Box] = (),
    mask: Literal["solid", "noise", "blur", "pixelate"] = "solid",
    faces: Literal["raw", "lossless", "lossy"] | None = None,
    lossless: bool = False,
    encoder: str | None = None,
    crf: float | None = None,
    preset: str | None = None,
    duration: float | None = None,
    segment: float | None = None,
    certificate: _Path | None = None,
    insecure: bool = False,
    progress: _Progress | None = None,
    engine: Engine | None = None,
) -> VideoSummary:
    """Conceals the faces of a video, a stream or a photo, and seals them for the recipients."""

def decrypt_video(
    input: _Path,
    output: _Path,
    keys: SecretKey | Sequence[SecretKey],
    *,
    overwrite: bool = False,
    tracks: Sequence[int] = (),
    lossless: bool = False,
    encoder: str | None = None,
    crf: float | None = None,
    preset: str | None = None,
    progress: _Progress | None = None,
    engine: Engine | None = None,
) -> VideoSummary:
    """Restores the faces of a recording or a photo: all, or those of `tracks`."""

def verify_video(
    input: _Path,
    keys: SecretKey | Sequence[SecretKey],
    *,
    progress: _Progress | None = None,
    engine: Engine | None = None,
) -> VideoSummary:
    """Opens every face of a recording, and writes nothing."""

def inspect_video(input: _Path) -> VideoSummary:
    """Describes a recording, with no key."""

def plan_encryption(
    input: _Path, output: _Path
) -> list[tuple[Path, Path, Literal["new", "stale", "taken"]]]:
    """Each file of a folder, its output, and whether that name is free."""
@final
class _FolderTask:
    @property
    def input_sha256(self) -> str: ...
    def commit(self, draft: _Path, whole: bool) -> list[str]: ...

@final
class FolderRun:
    """Encrypts a folder file by file, and resumes where an earlier run stopped."""

    def __new__(
        cls,
        input: _Path,
        output: _Path,
        recipients: PublicKey | Sequence[PublicKey],
        *,
        overwrite: bool = False,
        detector: _Detector = "auto",
        model: _Path | None = None,
        min_face: int | None = None,
        shape: Literal["rectangle", "ellipse"] = "rectangle",
        margin: float = 0.25,
        conceal: Sequence[_Box] = (),
        keep: Sequence[_Box] = (),
        mask: Literal["solid", "noise", "blur", "pixelate"] = "solid",
        faces: Literal["raw", "lossless", "lossy"] | None = None,
        lossless: bool = False,
        encoder: str | None = None,
        crf: float | None = None,
        preset: str | None = None,
    ) -> FolderRun: ...
    @property
    def files(self) -> list[tuple[Path, Path]]:
        """Each input, and its output."""

    def encrypt(
        self, input: _Path, *, progress: _Progress | None = None, engine: Engine | None = None
    ) -> VideoSummary | None:
        """Encrypts one of the files. None if that was done before."""

    def _begin(self, input: _Path) -> _FolderTask | None: ...

def _forbid_core_dumps() -> None: ...
def _printable(text: bytes) -> str: ...
def _is_key_file(path: _Path) -> bool: ...
def canonical_id(id: str, *, new: bool = False) -> str:
    """An id as galleries store it. A `new` one may hold no invisible character."""

def _visible_id(id: str) -> str: ...
def load_embeddings(path: _Path) -> NDArray[np.float32]:
    """Reads .npy, .npz, JSON or CSV, with a row for each face."""

def load_ids(path: _Path, rows: ArrayLike, *, claims: bool = False) -> list[str]:
    """Reads an id for each row: to enrol, or with `claims` to verify."""

def load_labels(path: _Path, rows: ArrayLike) -> list[str]:
    """Reads the person in each row."""

def load_pairs(path: _Path, rows: ArrayLike) -> NDArray[np.int64]:
    """Reads pairs of rows, as the columns a, b and same."""
@final
class Settings:
    """A gallery's public key, encoding and thresholds. None of it is secret."""

    def __init__(
        self,
        key: GalleryPublicKey,
        *,
        calibrate: ArrayLike | None = None,
        labels: Sequence[str] | None = None,
        dim: int | None = None,
        encoding: Literal["lssc", "bits", "ternary"] | None = None,
        cuts: Sequence[float] = (),
        alpha: int | None = None,
        beta: int | None = None,
        threshold: int | None = None,
        identify_threshold: int | None = None,
        fmr: float | None = None,
        fpir: float | None = None,
    ) -> None: ...
    @staticmethod
    def parse(text: str) -> Settings:
        """Reads what `text` gives."""

    @property
    def text(self) -> str:
        """As JSON."""

    @property
    def key(self) -> GalleryPublicKey:
        """The gallery's public key."""

    @property
    def encoding(self) -> Literal["lssc", "bits", "ternary"]:
        """How a row becomes a template."""

    @property
    def dim(self) -> int:
        """The number of values in a row."""

    @property
    def template_bytes(self) -> int:
        """The size of one encrypted template."""

    def encode(self, rows: ArrayLike, *, probes: bool = False) -> NDArray[np.int8]:
        """The plain templates."""

    def check(self, rows: ArrayLike, ids: Sequence[str] | None = None) -> None:
        """Raises the Error with which a gallery would refuse the rows. Without ids, as probes."""

    def verify_threshold(self) -> int | None:
        """The threshold of `verify`, if there is one."""

    def identify_threshold(self, templates: int, beta: int | None = None) -> int | None:
        """The threshold of a search among that many templates, if there is one."""

    def out_of_reach(self, threshold: int, beta: int | None = None) -> bool:
        """Whether not even an enrolled row could reach that threshold."""

def _length_if_random(sample: ArrayLike) -> float | None: ...
def _require_fit(
    rows: ArrayLike,
    centre: Sequence[float],
    quartiles: Sequence[float],
    length: float | None = None,
) -> None: ...
def _require_strangers(
    distances: Sequence[float], median: float, first_percentile: float, people: float, whose: str
) -> None: ...
def _require_few_matches(matches: int, comparisons: int, whose: str) -> None: ...
@final
class KeyHolder:
    """Answers the questions of a Gallery that has a function in place of its key."""

    def __init__(
        self, key: GallerySecretKey, settings: Settings, *, engine: Engine | None = None
    ) -> None: ...
    def answer(self, question: bytes) -> bytes:
        """Whoever may call this can have anything decrypted."""

@final
class Gallery:
    """Faces that are never stored in the clear. `len` counts its ids. Threads may share it."""

    def __init__(
        self,
        path: _Path,
        key: GallerySecretKey | Callable[[bytes], bytes] | None = None,
        *,
        engine: Engine | None = None,
    ) -> None: ...
    @staticmethod
    def create(
        path: _Path,
        settings: Settings,
        key: GallerySecretKey | None = None,
        *,
        overwrite: bool = False,
        engine: Engine | None = None,
    ) -> Gallery:
        """Makes an empty gallery, and opens it."""

    @staticmethod
    def connect(
        address: str,
        tls: _Path,
        *,
        expected_key: GalleryPublicKey | None = None,
        next_key: GalleryPublicKey | None = None,
        timeout: int = 120,
        engine: Engine | None = None,
    ) -> Gallery:
        """The gallery of the server at HOST:PORT. `tls` is the folder of the caller's identity.

        With `expected_key`, no face is sent to a gallery that has neither that key nor `next_key`.
        """

    @property
    def settings(self) -> Settings:
        """A server's hold no thresholds."""

    def close(self) -> None:
        """Lets go of the file or the connection, as the end of a `with` block does."""

    def __enter__(self) -> Self: ...
    def __exit__(self, kind: object, error: object, traceback: object) -> None: ...
    def __len__(self) -> int: ...
    def __bool__(self) -> bool: ...
    def __contains__(self, id: object) -> bool: ...
    def size(self) -> tuple[int, int]:
        """The numbers of ids and of templates."""

    def ids(self) -> dict[str, int]:
        """Each id's number of templates."""

    def enroll(
        self, rows: ArrayLike, ids: Sequence[str], *, progress: _Progress | None = None
    ) -> None:
        """Adds each row to its id, new or not: all of them, or none."""

    def remove(self, ids: Sequence[str]) -> int:
        """Erases the ids, or none if one is unknown. Returns how many templates they had."""

    def remove_template(self, id: str, number: int) -> None:
        """Erases one of an id's templates, which count from 1 in the order of their enrolment."""

    def rename(self, old: str, new: str) -> None:
        """Gives an id's templates an id that is not enrolled yet."""

    def duplicates(self, rows: ArrayLike, ids: Sequence[str]) -> list[Match]:
        """The rows that match another id than their own, each with the best such id."""

    def unlock(self, ids: Sequence[str] = ..., *, clients: Sequence[str] = ...) -> None:
        """Forgets the failed attempts that the gallery's server has counted against these."""

    def verify(
        self,
        probes: ArrayLike,
        ids: Sequence[str],
        *,
        threshold: int | None = None,
        scores: bool = False,
        progress: _Progress | None = None,
    ) -> Matches:
        """One Match for each probe, against the id that it claims."""

    def identify(
        self,
        probes: ArrayLike,
        *,
        top: int = 1,
        beta: int | None = None,
        threshold: int | None = None,
        scores: bool = False,
        progress: _Progress | None = None,
    ) -> Matches:
        """For each probe the ids that match, best first, or else one Match with no id.

        With `scores`, the best ids whether they match or not.
        """

@final
class PhotoEmbedder:
    """Turns photos into embeddings. Given a gallery's settings, only by that gallery's model."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        model: _Path | None = None,
        preprocess: str = "",
        detector_model: _Path | None = None,
        largest_face: bool = False,
    ) -> None: ...
    @property
    def dim(self) -> int:
        """The number of values in a row."""

    def embed(
        self, photos: Sequence[_Path | bytes], *, progress: _Progress | None = None
    ) -> NDArray[np.float32]:
        """A row for each photo, which is a path or a file's bytes. Raises UnusablePhoto."""

def rekey(
    path: _Path,
    old_key: GallerySecretKey,
    new_key: GalleryPublicKey,
    *,
    progress: _Progress | None = None,
    engine: Engine | None = None,
) -> None:
    """Encrypts a gallery afresh for another key: all or nothing."""
@final
class _FrameOptions:
    def __new__(
        cls,
        fps: float,
        detector: str,
        model: _Path | None,
        min_face: int | None,
        shape: str,
        margin: float,
        keep: Sequence[_Box],
        mask: str,
    ) -> _FrameOptions: ...

@final
class _Masker:
    def __init__(
        self,
        recipients: PublicKey | Sequence[PublicKey],
        layout: str,
        options: _FrameOptions,
        engine: Engine | None,
    ) -> None: ...
    def push(
        self,
        frame: object,
        arrays: list[object],
        full_range: bool,
        microseconds: int | None,
        boxes: Sequence[_Box],
    ) -> list[MaskedFrame]: ...
    def finish(self) -> list[MaskedFrame]: ...

@final
class _Unmasker:
    def __init__(
        self, keys: SecretKey | Sequence[SecretKey], layout: str, engine: Engine | None
    ) -> None: ...
    def restore(self, arrays: list[object], packet: bytes) -> None: ...
    @property
    def complete(self) -> bool: ...

@final
class _Writer:
    def __init__(
        self,
        path: _Path,
        recipients: PublicKey | Sequence[PublicKey],
        layout: str,
        options: _FrameOptions,
        matrix: str,
        overwrite: bool,
        faces: str,
        lossless: bool,
        encoder: str,
        crf: float | None,
        preset: str,
        engine: Engine | None,
    ) -> None: ...
    def write(
        self,
        arrays: list[object],
        full_range: bool,
        microseconds: int | None,
        boxes: Sequence[_Box],
    ) -> None: ...
    def finish(self) -> VideoSummary: ...
    def abandon(self) -> None: ...

@final
class _Reader:
    def __init__(
        self,
        path: _Path,
        keys: SecretKey | Sequence[SecretKey],
        layout: str,
        device: int | None,
        tracks: Sequence[int],
        engine: Engine | None,
    ) -> None: ...
    def read(self) -> RecordedFrame | None: ...
    def close(self) -> None: ...

@final
class _FrameEncryptor:
    def __init__(
        self,
        recipients: PublicKey | Sequence[PublicKey],
        channels: str | None,
        options: _FrameOptions,
        engine: Engine | None,
    ) -> None: ...
    def add(
        self, frame: NDArray[np.uint8], boxes: Sequence[_Box], last: bool
    ) -> list[tuple[NDArray[np.uint8], bytes]]: ...

@final
class _FrameDecryptor:
    def __init__(self, keys: SecretKey | Sequence[SecretKey], engine: Engine | None) -> None: ...
    def restore(self, frame: NDArray[np.uint8], packet: bytes) -> NDArray[np.uint8]: ...
    @property
    def first(self) -> int: ...
    @property
    def frames(self) -> int: ...
    @property
    def complete(self) -> bool: ...
