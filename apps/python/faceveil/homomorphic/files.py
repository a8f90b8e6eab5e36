"""Files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from faceveil import Error
from faceveil._core import _is_key_file
from faceveil._disk import explained, sync

PathLike: TypeAlias = str | os.PathLike[str]


def read(path: PathLike) -> bytes:
    with explained(f"read {path}"):
        return Path(path).read_bytes()


@contextmanager
def create(path: Path, *, mode: int = 0o600, overwrite: bool = False) -> Iterator[Path]:
    """Yields a private file to fill, which takes the name `path` once it is on the disk."""
    # Only then, for reading a gallery's file would drop this process's locks on it.
    if overwrite and _is_key_file(path):
        raise Error(f"{path} is a key file, which is never overwritten")
    try:
        with tempfile.TemporaryDirectory(prefix=".faceveil-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(mode)
            yield draft
            sync(draft)
            (os.replace if overwrite else os.link)(draft, path)
        sync(path.parent)
    except FileExistsError as error:
        raise Error(f"{path} exists already; choose another name") from error
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from error
