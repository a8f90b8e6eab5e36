"""The role that sees faces."""

from collections.abc import Iterator

from numpy.typing import ArrayLike

from . import envelope
from .cipher import Encryptor
from .settings import Settings


class Client:
    """Encrypts templates and probes alike, with the public key."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._encryptor = Encryptor(settings.key)

    def encrypt(self, rows: ArrayLike) -> list[bytes]:
        return list(self.encrypt_lazily(rows))

    def encrypt_lazily(self, rows: ArrayLike) -> Iterator[bytes]:
        """Checks all rows at once, and encrypts each when it is asked for: they are large."""
        self._settings.check(rows)
        fields = {"settings": self._settings.fingerprint}
        return (
            envelope.pack("template", fields, [self._encryptor.encrypt(vector)])
            for vector in self._settings.encode(rows)
        )
