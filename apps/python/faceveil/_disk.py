"""What every durable write needs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faceveil._types import Error


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turns the system's errors into ours: "cannot DOING: the cause"."""
    try:
        yield
    except OSError as error:
        raise Error(f"cannot {doing}: {error.strerror or error}") from error


def sync(path: Path) -> None:
    file = os.open(path, os.O_RDONLY)
    try:
        os.fsync(file)
    finally:
        os.close(file)
