"""A client and a gallery in one object, with the calls of `faceveil.Gallery`."""

from collections.abc import Sequence
from typing import Self

from numpy.typing import ArrayLike

from faceveil import Matches, UsageError
from faceveil._ids import canonical_ids

from .client import Client
from .files import PathLike
from .key_holder import KeyHolder
from .keys import SecretKey
from .server import Ask, GalleryServer, Progress
from .settings import Settings
from .store import Store


def _asker(key: SecretKey | Ask | None, settings: Settings) -> Ask | None:
    if isinstance(key, SecretKey):
        return KeyHolder(key, settings, allow_scores=True).answer
    if key is None or callable(key):
        return key
    raise UsageError("the key must be a faceveil.homomorphic.SecretKey, or a KeyHolder's answer")


class Gallery:
    """Takes rows of embeddings; `GalleryServer` describes each call.

    Only `verify` and `identify` need `key`: the secret key, or a function that asks its holder.
    """

    def __init__(self, path: PathLike, key: SecretKey | Ask | None = None) -> None:
        self._server = GalleryServer(path)
        self._server.ask = _asker(key, self.settings)
        self._client = Client(self.settings)

    @classmethod
    def create(
        cls,
        path: PathLike,
        settings: Settings,
        key: SecretKey | Ask | None = None,
        *,
        overwrite: bool = False,
    ) -> Self:
        """Writes an empty gallery with mode 0600."""
        if not isinstance(settings, Settings):
            raise UsageError("this gallery takes a faceveil.homomorphic.Settings")
        ask = _asker(key, settings)
        Store.create(path, settings, overwrite=overwrite)
        return cls(path, ask)

    @property
    def settings(self) -> Settings:
        return self._server.settings

    def size(self) -> tuple[int, int]:
        return self._server.size()

    def ids(self) -> dict[str, int]:
        return self._server.ids()

    def enroll(
        self, rows: ArrayLike, ids: Sequence[str], *, progress: Progress | None = None
    ) -> None:
        self.settings.check(rows, canonical_ids(ids, new=True))
        self._server.enroll(self._client.encrypt_lazily(rows), ids, progress=progress)

    def remove(self, ids: Sequence[str]) -> int:
        return self._server.remove(ids)

    def verify(
        self,
        probes: ArrayLike,
        ids: Sequence[str],
        *,
        threshold: float | None = None,
        scores: bool = False,
        progress: Progress | None = None,
    ) -> Matches:
        sent = self._client.encrypt_lazily(probes)
        return self._server.verify(sent, ids, threshold=threshold, scores=scores, progress=progress)

    def identify(
        self,
        probes: ArrayLike,
        *,
        top: int = 1,
        threshold: float | None = None,
        scores: bool = False,
        progress: Progress | None = None,
    ) -> Matches:
        sent = self._client.encrypt_lazily(probes)
        return self._server.identify(
            sent, top=top, threshold=threshold, scores=scores, progress=progress
        )
