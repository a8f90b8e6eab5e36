"""Locks and durable writes."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faceveil import Error
from faceveil._disk import explained, sync


@contextmanager
def locked(path: Path, *, shared: bool = False, busy: str | None = None) -> Iterator[None]:
    """Waits for the lock; or with `busy`, raises that if another holds it."""
    with explained(f"open {path}"):
        file = os.open(path, os.O_CREAT | (os.O_RDONLY if shared else os.O_RDWR), 0o600)
    try:
        with explained(f"lock {path}"):
            kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
            try:
                fcntl.flock(file, kind | (fcntl.LOCK_NB if busy else 0))
            except BlockingIOError:
                raise Error(busy) from None
        yield
    finally:
        os.close(file)


def replace_text(path: Path, text: str) -> None:
    """Leaves the old text or the new, whenever a crash comes."""
    draft = path.with_suffix(".partial")
    with explained(f"write {path}"):
        draft.write_text(text, encoding="utf-8")
        sync(draft)
        draft.replace(path)
        sync(path.parent)
