"""The two roles of a sharded gallery. Each instance is a process on some node."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from faceveil import Error, Gallery, GallerySecretKey, KeyHolder, Match, Refused, Settings
from faceveil._disk import explained
from faceveil._ids import with_twins

from ._files import locked
from ._nodes import result_of, worker_engine


class KeyActor:
    """Reads the secret key from its own node's disk, so that Ray never carries it."""

    def open(self, key: Path, passphrase_file: Path | None, settings: Settings) -> None:
        passphrase = None
        if passphrase_file:
            with explained(f"read {passphrase_file}"):
                first_line = passphrase_file.read_bytes().partition(b"\n")[0].removesuffix(b"\r")
            try:
                passphrase = first_line.decode()
            except UnicodeDecodeError:  # which would carry the bytes to the caller
                raise Error(f"{passphrase_file} is not UTF-8") from None
        secret = GallerySecretKey.load(key, passphrase)
        self._holder = KeyHolder(secret, settings, engine=worker_engine(0))

    def answer(self, question: bytes) -> bytes:
        return self._holder.answer(question)


class Shard:
    """One ordinary gallery, with no secret key. Every method after `open` can be repeated."""

    def open(self, path: Path, threads: int, new: Settings | None) -> Settings:
        self._path = path
        self._key_actor: Any = None
        engine = worker_engine(threads)
        with explained(f"open {path}"):
            if new:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                Gallery.create(path, new, overwrite=True, engine=engine)
            elif not path.exists():
                raise Error(f"{path} is missing; mount the folder there, or restore the file")
        self._gallery = Gallery(path, self._ask, engine=engine)
        return self._gallery.settings

    def call(self, key_actor: Any, method: str, *arguments: Any) -> Any:
        """The key actor comes with each call, since it may have been started anew."""
        self._key_actor = key_actor
        # A process that the cluster has given up for dead may still be writing.
        with locked(self._path.with_suffix(".lock"), shared=method not in ("enroll", "remove")):
            return getattr(self, method)(*arguments)

    def templates(self) -> int:
        return self._gallery.size()[1]

    def size(self, templates: int) -> tuple[int, int]:
        return self._checked(templates).size()

    def ids(self, templates: int, among: list[str] | None = None) -> dict[str, int]:
        ids = self._checked(templates).ids()
        return ids if among is None else {id: ids[id] for id in among if id in ids}

    def twins(self, templates: int, names: list[str]) -> dict[str, int]:
        ids = self.ids(templates)
        return {id: ids[id] for id in with_twins(names, ids)}

    def verify(
        self, templates: int, probes: NDArray[Any], ids: list[str], options: dict[str, Any]
    ) -> list[Match]:
        return self._checked(templates).verify(probes, ids, **options)

    def identify(
        self, templates: int, probes: NDArray[Any], options: dict[str, Any]
    ) -> list[Match]:
        return self._checked(templates).identify(probes, scores=True, **options)

    def enroll(self, before: int, after: int, rows: NDArray[Any], ids: list[str]) -> None:
        self._once(before, after, lambda gallery: gallery.enroll(rows, ids))

    def remove(self, before: int, after: int, names: list[str]) -> None:
        self._once(before, after, lambda gallery: gallery.remove(with_twins(names, gallery.ids())))

    def _once(self, before: int, after: int, change: Callable[[Gallery], object]) -> None:
        """A change is atomic and moves the count, so the count says whether it was made."""
        if self.templates() != after:
            change(self._checked(before))

    def _checked(self, templates: int) -> Gallery:
        if (found := self.templates()) != templates:
            raise Refused(
                f"{self._path} has {found} templates, and the manifest says {templates}: it was "
                "changed on its own, or the two are from different backups"
            )
        return self._gallery

    def _ask(self, question: bytes) -> bytes:
        answer: bytes = result_of(self._key_actor.answer.remote(question))
        return answer
