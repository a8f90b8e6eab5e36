"""Rollback detection: a file beside a gallery remembers what was erased from it."""

import os
from collections.abc import Iterable
from pathlib import Path

from faceveil import Error

_ERASED, _ENROLLED = b"-", b"+"


class RemovalWitness:
    """Knows templates by their checksums, which tell nothing to whoever lacks the ciphertext."""

    def __init__(self, gallery: Path) -> None:
        real = gallery.resolve()
        # Hidden, so that `cp backup/* .` does not take it back along with the gallery.
        self.path = real.with_name(f".{real.name}-removals")

    def erased(self) -> set[bytes]:
        try:
            lines = self.path.read_bytes().split()
        except FileNotFoundError:
            return set()
        except OSError as error:
            raise Error(f"cannot read {self.path}: {error.strerror}") from error
        last = {line[1:]: line[:1] for line in lines}
        return {checksum for checksum, sign in last.items() if sign == _ERASED}

    def note_erased(self, checksums: Iterable[bytes]) -> None:
        self._append(_ERASED, [written(checksum) for checksum in checksums])

    def note_enrolled(self, checksums: Iterable[bytes]) -> None:
        """A client may send the very ciphertext again."""
        self._append(_ENROLLED, self.erased().intersection(map(written, checksums)))

    def _append(self, sign: bytes, checksums: Iterable[bytes]) -> None:
        # Each line starts with its break, so one that a crash has cut spoils no other.
        if not (text := b"".join(b"\n" + sign + checksum for checksum in checksums)):
            return
        try:
            with open(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as f:
                f.write(text)
                f.flush()
                os.fsync(f.fileno())
        except OSError as error:
            raise Error(
                f"the change is made, but: cannot write {self.path}: {error.strerror}"
            ) from error


def written(checksum: bytes) -> bytes:
    return checksum.hex().encode()
