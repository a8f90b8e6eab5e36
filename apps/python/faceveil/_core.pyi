import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceveil._types import MaskedFrame, Matches, RecordedFrame, VideoSummary

_Path: TypeAlias = str | os.PathLike[str]
_Progress: TypeAlias = Callable[[int, int], object]  # done, and the total or 0
_Box: TypeAlias = Sequence[float]  # x, y, width, height
_Detector: TypeAlias = Literal["auto", "haar", "opencv", "yunet", "none"]

__version__: str
SCHEMES: tuple[str, ...]
GALLERY_SCHEMES: tuple[str, ...]

@final
class Engine:
    def __new__(
        cls,
        backend: Literal["auto", "cuda", "simd", "reference"] = "auto",
        *,
        threads: int = 0,
        devices: Sequence[int] = (),
    ) -> Engine: ...
    @property
    def backend(self) -> str: ...
    @property
    def hardware(self) -> str: ...
    @property
    def threads(self) -> int: ...

@final
class PublicKey:
    @staticmethod
    def load(path: _Path) -> PublicKey: ...
    @staticmethod
    def parse(text: str) -> PublicKey: ...
    @property
    def scheme(self) -> str: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def text(self) -> str: ...

@final
class SecretKey:
    @staticmethod
    def generate(scheme: str = "newhope1024") -> SecretKey: ...
    @staticmethod
    def load(path: _Path, passphrase: str | None = None) -> SecretKey: ...
    @staticmethod
    def parse(text: str, passphrase: str | None = None) -> SecretKey: ...
    @property
    def public_key(self) -> PublicKey: ...
    def save(self, name: _Path, passphrase: str | None = None) -> None: ...

@final
class GalleryPublicKey:
    @staticmethod
    def load(path: _Path) -> GalleryPublicKey: ...
    @staticmethod
    def parse(text: str) -> GalleryPublicKey: ...
    @property
    def scheme(self) -> str: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def text(self) -> str: ...

@final
class GallerySecretKey:
    @staticmethod
    def generate(scheme: str = "kyber768") -> GallerySecretKey: ...
    @staticmethod
    def load(path: _Path, passphrase: str | None = None) -> GallerySecretKey: ...
    @staticmethod
    def parse(text: str, passphrase: str | None = None) -> GallerySecretKey: ...
    @property
    def public_key(self) -> GalleryPublicKey: ...
    def save(self, name: _Path, passphrase: str | None = None) -> None: ...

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
) -> VideoSummary: ...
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
) -> VideoSummary: ...
def verify_video(
    input: _Path,
    keys: SecretKey | Sequence[SecretKey],
    *,
    progress: _Progress | None = None,
    engine: Engine | None = None,
) -> VideoSummary: ...
def inspect_video(input: _Path) -> VideoSummary: ...
def plan_encryption(
    input: _Path, output: _Path
) -> list[tuple[Path, Path, Literal["new", "stale", "taken"]]]: ...
@final
class _FolderTask:
    @property
    def input_sha256(self) -> str: ...
    def commit(self, draft: _Path, whole: bool) -> list[str]: ...

@final
class FolderRun:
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
    def files(self) -> list[tuple[Path, Path]]: ...
    def encrypt(
        self, input: _Path, *, progress: _Progress | None = None, engine: Engine | None = None
    ) -> VideoSummary | None: ...
    def _begin(self, input: _Path) -> _FolderTask | None: ...

def _forbid_core_dumps() -> None: ...
def _printable(text: bytes) -> str: ...
def _is_key_file(path: _Path) -> bool: ...
def canonical_id(id: str, *, new: bool = False) -> str: ...
def _visible_id(id: str) -> str: ...
def load_embeddings(path: _Path) -> NDArray[np.float32]: ...
def load_ids(path: _Path, rows: ArrayLike, *, claims: bool = False) -> list[str]: ...
def load_labels(path: _Path, rows: ArrayLike) -> list[str]: ...
def load_pairs(path: _Path, rows: ArrayLike) -> NDArray[np.int64]: ...  # a, b, same
@final
class Settings:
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
    def parse(text: str) -> Settings: ...
    @property
    def text(self) -> str: ...
    @property
    def key(self) -> GalleryPublicKey: ...
    @property
    def encoding(self) -> Literal["lssc", "bits", "ternary"]: ...
    @property
    def dim(self) -> int: ...
    @property
    def template_bytes(self) -> int: ...
    def encode(self, rows: ArrayLike, *, probes: bool = False) -> NDArray[np.int8]: ...
    def check(self, rows: ArrayLike, ids: Sequence[str] | None = None) -> None: ...
    def verify_threshold(self) -> int | None: ...
    def identify_threshold(self, templates: int, beta: int | None = None) -> int | None: ...
    def out_of_reach(self, threshold: int, beta: int | None = None) -> bool: ...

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
    def __init__(
        self, key: GallerySecretKey, settings: Settings, *, engine: Engine | None = None
    ) -> None: ...
    def answer(self, question: bytes) -> bytes: ...

@final
class Gallery:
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
    ) -> Gallery: ...
    @staticmethod
    def connect(
        address: str,
        tls: _Path,
        *,
        expected_key: GalleryPublicKey | None = None,
        timeout: int = 120,
        engine: Engine | None = None,
    ) -> Gallery: ...
    @property
    def settings(self) -> Settings: ...
    def size(self) -> tuple[int, int]: ...  # ids, templates
    def ids(self) -> dict[str, int]: ...  # and their numbers of templates
    def enroll(
        self, rows: ArrayLike, ids: Sequence[str], *, progress: _Progress | None = None
    ) -> None: ...
    def remove(self, ids: Sequence[str]) -> int: ...
    def unlock(self, ids: Sequence[str] = ..., *, clients: Sequence[str] = ...) -> None: ...
    def verify(
        self,
        probes: ArrayLike,
        ids: Sequence[str],
        *,
        threshold: int | None = None,
        scores: bool = False,
        progress: _Progress | None = None,
    ) -> Matches: ...
    def identify(
        self,
        probes: ArrayLike,
        *,
        top: int = 1,
        beta: int | None = None,
        threshold: int | None = None,
        scores: bool = False,
        progress: _Progress | None = None,
    ) -> Matches: ...

def rekey(
    path: _Path,
    old_key: GallerySecretKey,
    new_key: GalleryPublicKey,
    *,
    progress: _Progress | None = None,
    engine: Engine | None = None,
) -> None: ...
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
