"""A gallery whose ids are dealt among shards, with the calls and the answers of a single one."""

import hashlib
import logging
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeAlias, TypedDict, Unpack

import numpy as np
import ray
from numpy.typing import ArrayLike, NDArray

from faceveil import Error, Match, Matches, Refused, Settings, UnknownId, UsageError, canonical_id
from faceveil._disk import explained
from faceveil._ids import canonical_ids, first_unknown

from ._connection import ensure_connected
from ._files import locked
from ._manifest import FILE, Change, Manifest
from ._pool import ActorPool, KeyFile

_Path: TypeAlias = str | os.PathLike[str]
_MAX_SHARDS = 4096


class OpenOptions(TypedDict, total=False):
    key_node: str | None
    passphrase_file: _Path | None
    gpus: bool
    timeout: float


class ShardedGallery:
    """The gallery in the folder `path`. Each shard is an actor, and so is the key.

    `key` names the secret key's file, and `passphrase_file` its passphrase's, on the node called
    `key_node` or else on this one. `timeout` is the seconds that an actor may take to start.
    A call answers for every shard that it concerns, or raises.
    """

    def __init__(
        self, path: _Path, key: _Path | None = None, **options: Unpack[OpenOptions]
    ) -> None:
        folder = Path(path).absolute()
        self._open(folder, Manifest.load(folder), None, key, **options)

    @classmethod
    def create(
        cls,
        path: _Path,
        settings: Settings,
        key: _Path | None = None,
        *,
        shards: int,
        homes: Sequence[str] | None = None,
        **options: Unpack[OpenOptions],
    ) -> Self:
        """Makes an empty gallery in a new or empty folder, which every node must see at this path.

        With `homes` the shards are instead dealt to the nodes of those names, and stay on their
        disks, under this same path.
        """
        if not isinstance(settings, Settings):
            raise TypeError("settings must be a faceveil.Settings")
        if not 1 <= shards <= _MAX_SHARDS:
            raise UsageError(f"shards must be from 1 to {_MAX_SHARDS}, not {shards}")
        if homes is not None and (isinstance(homes, str) or not 1 <= len(homes) <= shards):
            raise UsageError("homes must be a list of nodes' names, and no longer than shards")
        dealt = [homes[shard % len(homes)] for shard in range(shards)] if homes else None
        manifest = Manifest(secrets.token_hex(8), [0] * shards, dealt)
        folder, gallery = Path(path).absolute(), cls.__new__(cls)
        with _new_folder(folder, manifest):
            gallery._open(folder, manifest, settings, key, **options)
            try:
                gallery._require_shared(manifest)
                manifest.save(folder)
            except BaseException:
                gallery.close()
                raise
        return gallery

    def close(self) -> None:
        """Ends the actors. Every change that has returned is on the disk already."""
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        return self._pool.settings

    def shard_of(self, id: str) -> int:
        return self._layout.shard_of(canonical_id(id))

    def size(self) -> tuple[int, int]:
        """The numbers of ids and of templates."""
        with self._reading() as manifest:
            sizes = self._ask_all(manifest, "size")
        return sum(ids for ids, _ in sizes), sum(templates for _, templates in sizes)

    def ids(self) -> dict[str, int]:
        """Each id, in order, with its number of templates."""
        with self._reading() as manifest:
            parts = self._ask_all(manifest, "ids")
        return dict(sorted(chain.from_iterable(part.items() for part in parts)))

    def enroll(self, rows: ArrayLike, ids: Sequence[str]) -> None:
        """Adds the rows. If it is broken off, the same call again adds those that are missing."""
        table = self._table(rows)
        names = canonical_ids(ids, len(table), new=True)
        self.settings.check(table, names)
        dealt = self._deal(names)
        with self._locked(shared=False) as manifest:
            change = _resumed(self._folder, manifest, "enroll", names, table)
            if not change:
                self._pool.ask("size", {shard: (manifest.templates[shard],) for shard in dealt})
                after = [n + len(dealt.get(s, ())) for s, n in enumerate(manifest.templates)]
                change = Change("enroll", _digest(names, table), after)
            parts = {s: (table[at], [names[row] for row in at]) for s, at in dealt.items()}
            self._apply(manifest, change, parts, key=False)

    def remove(self, ids: Sequence[str]) -> int:
        """Erases these ids, or none if one is unknown, and returns their number of templates."""
        needs_key = self.settings.encoding == "ternary"
        if needs_key:
            self._pool.require_key("erasing from an idface gallery")
        names = list(dict.fromkeys(canonical_ids(ids)))
        with self._locked(shared=False) as manifest:
            change = _resumed(self._folder, manifest, "remove", names)
            if not change:
                found = self._ask_all(manifest, "twins", names)  # whose hashes lead anywhere
                if unknown := first_unknown(names, chain.from_iterable(found)):
                    raise UnknownId(f'"{unknown}" is not enrolled, so nobody was removed')
                counts = zip(manifest.templates, found, strict=True)
                after = [before - sum(part.values()) for before, part in counts]
                change = Change("remove", _digest(names), after)
            parts = {
                shard: (names,)
                for shard in manifest.shards
                if change.templates[shard] != manifest.templates[shard]
            }
            self._apply(manifest, change, parts, key=needs_key)
        return sum(manifest.templates) - sum(change.templates)

    def abandon(self) -> list[int]:
        """Gives up an unfinished change as it stands, and returns the shards that it missed."""
        with self._locked(shared=False) as manifest:
            if not (change := manifest.unfinished):
                return []
            before, after = manifest.templates, change.templates
            found = self._pool.ask("templates", dict.fromkeys(manifest.shards, ()))
            now = [after[s] if found[s] == after[s] else before[s] for s in manifest.shards]
            settled = replace(manifest, templates=now, unfinished=None)
            self._ask_all(settled, "size")  # which refuses a shard that has neither count
            settled.save(self._folder)
        return [shard for shard in manifest.shards if now[shard] != after[shard]]

    def verify(
        self,
        probes: ArrayLike,
        ids: Sequence[str],
        *,
        threshold: int | None = None,
        scores: bool = False,
    ) -> Matches:
        """Checks each probe against the id that it claims. Only those ids' shards need be alive."""
        self._pool.require_key("comparing faces")
        table = self._table(probes)
        names = canonical_ids(ids, len(table))
        dealt, options = self._deal(names), {"threshold": threshold, "scores": scores}
        with self._reading() as manifest:
            calls = {
                shard: (manifest.templates[shard], table[at], [names[row] for row in at], options)
                for shard, at in dealt.items()
            }
            try:
                parts = self._pool.ask("verify", calls, key=True)
            except UnknownId:  # whose message counts the rows of one shard
                known = self._counts(manifest, names)
                row = next(row for row, name in enumerate(names) if name not in known)
                raise UnknownId(f'row {row}: its id, "{names[row]}", is not enrolled') from None
        results = [
            Match(dealt[shard][found.probe], found.id, found.match, found.score)
            for shard, part in parts.items()
            for found in part
        ]
        return Matches(sorted(results, key=lambda found: found.probe))

    def identify(
        self,
        probes: ArrayLike,
        *,
        top: int = 1,
        beta: int | None = None,
        threshold: int | None = None,
        scores: bool = False,
    ) -> Matches:
        """Searches every shard for each probe, and keeps the best `top` ids of them all."""
        self._pool.require_key("comparing faces")
        table = self._table(probes)
        with self._reading() as manifest:
            hopeless = False
            if threshold is None:  # a shard's own would be looser, since it has fewer strangers
                threshold = self.settings.identify_threshold(sum(manifest.templates), beta)
                hopeless = threshold is not None and self.settings.out_of_reach(threshold, beta)
            if threshold is None and not scores:
                raise UsageError(
                    "the gallery has no threshold for this search, so nothing can be decided: "
                    "give threshold, or see the scores with scores=True"
                )
            options = {"top": top, "beta": beta, "threshold": None if hopeless else threshold}
            parts = self._ask_all(manifest, "identify", ray.put(table), options, key=True)
        found: Iterable[Match] = chain.from_iterable(parts)
        if hopeless:
            logging.getLogger("faceveil").warning(
                "nobody can match: among so many templates no score is rare enough in strangers"
            )
            found = (one._replace(match=False) for one in found)
        sign = -1 if self.settings.encoding == "ternary" else 1
        return _merge(found, len(table), top, sign, scores)

    def _open(
        self,
        folder: Path,
        manifest: Manifest,
        new: Settings | None,
        key: _Path | None,
        *,
        key_node: str | None = None,
        passphrase_file: _Path | None = None,
        gpus: bool = True,
        timeout: float = 120,
    ) -> None:
        if not isinstance(key, str | os.PathLike | None):
            raise UsageError("key must be the path of a key's file: a secret key is never sent")
        if not timeout > 0:
            raise UsageError("timeout must be more than 0 seconds")
        lock = Path(passphrase_file).absolute() if passphrase_file else None
        key_file = KeyFile(Path(key).absolute(), lock, key_node) if key else None
        ensure_connected()
        self._folder, self._layout = folder, manifest
        self._pool = ActorPool(folder, manifest, key_file, gpus, timeout)
        try:
            self._pool.open(new)
        except BaseException:
            self.close()
            raise

    def _require_shared(self, manifest: Manifest) -> None:
        for shard in () if manifest.homes else manifest.shards:
            if not manifest.shard_path(self._folder, shard).exists():
                raise Error(
                    f"the node of shard {shard} has a {self._folder} of its own; mount one folder "
                    "on every node, or give homes"
                )

    @contextmanager
    def _locked(self, *, shared: bool) -> Iterator[Manifest]:
        """Other programs may have the gallery open too, so the manifest is read for each call."""
        with locked(self._folder / "manifest.lock", shared=shared):
            manifest = Manifest.load(self._folder)
            if (manifest.id, manifest.shards) != (self._layout.id, self._layout.shards):
                raise Refused(f"{self._folder} has become another gallery; open it again")
            yield manifest

    @contextmanager
    def _reading(self) -> Iterator[Manifest]:
        with self._locked(shared=True) as manifest:
            if manifest.unfinished:
                raise _unfinished(self._folder, manifest.unfinished)
            yield manifest

    def _apply(
        self, manifest: Manifest, change: Change, parts: Mapping[int, tuple[Any, ...]], *, key: bool
    ) -> None:
        before = manifest.templates
        calls = {s: (before[s], change.templates[s], *part) for s, part in parts.items()}
        replace(manifest, unfinished=change).save(self._folder)
        try:
            self._pool.ask(change.kind, calls, key=key)
        except Error as error:
            with suppress(Error):
                self._pool.ask("size", {shard: (before[shard],) for shard in parts})
                replace(manifest, unfinished=None).save(self._folder)  # no shard has changed
            if Manifest.load(self._folder).unfinished:
                raise type(error)(f"{error}. {_unfinished(self._folder, change)}") from error
            raise
        replace(manifest, templates=change.templates, unfinished=None).save(self._folder)

    def _ask_all(
        self, manifest: Manifest, method: str, *arguments: Any, key: bool = False
    ) -> list[Any]:
        calls = {shard: (count, *arguments) for shard, count in enumerate(manifest.templates)}
        return list(self._pool.ask(method, calls, key=key).values())

    def _counts(self, manifest: Manifest, names: list[str]) -> dict[str, int]:
        """The numbers of templates of those that are enrolled."""
        calls = {
            shard: (manifest.templates[shard], [names[row] for row in at])
            for shard, at in self._deal(names).items()
        }
        return {id: n for part in self._pool.ask("ids", calls).values() for id, n in part.items()}

    def _deal(self, names: list[str]) -> dict[int, list[int]]:
        """Each shard's rows."""
        dealt = defaultdict(list)
        for row, name in enumerate(names):
            dealt[self._layout.shard_of(name)].append(row)
        return dict(dealt)

    def _table(self, rows: ArrayLike) -> NDArray[Any]:
        """Finds a bad row before any shard has changed, and by its number in the whole."""
        self.settings.check(rows)
        return np.ascontiguousarray(np.atleast_2d(np.asarray(rows)))


@contextmanager
def _new_folder(folder: Path, manifest: Manifest) -> Iterator[None]:
    """On a failure it takes away what was made here."""
    with explained(f"make {folder}"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(file.name != "manifest.lock" for file in folder.iterdir()):
            raise Error(f"{folder} is not empty; name a new folder")
    with locked(folder / "manifest.lock"):
        if (folder / FILE).exists():
            raise Error(f"another program has just made {folder}; name a new folder")
        try:
            yield
        except BaseException:
            for file in folder.glob(f"{manifest.id}-*"):
                file.unlink(missing_ok=True)
            raise


def _digest(names: list[str], table: NDArray[Any] | None = None) -> str:
    """Only 32 bits: enough to catch a mix-up, and too few to confirm a search for a template."""
    digest = hashlib.sha256("\n".join(names).encode())
    if table is not None:
        digest.update(table.astype("<f4", copy=False).data)
    return digest.hexdigest()[:8]


def _resumed(
    folder: Path, manifest: Manifest, kind: str, names: list[str], table: NDArray[Any] | None = None
) -> Change | None:
    """The unfinished change, if there is one, which this call must then be."""
    change = manifest.unfinished
    if change and (change.kind, change.digest) != (kind, _digest(names, table)):
        raise _unfinished(folder, change)
    return change


def _unfinished(folder: Path, change: Change) -> Error:
    return Error(
        f"{folder} has an unfinished {change.kind}(), which some shards may lack: repeat that "
        "call with the same arguments, or call abandon()"
    )


def _merge(found: Iterable[Match], probes: int, top: int, sign: int, scores: bool) -> Matches:
    """An id lies in one shard, so the best of all are among each shard's best."""
    candidates: list[list[Match]] = [[] for _ in range(probes)]
    for one in found:
        if one.id is not None and (one.match or scores):
            candidates[one.probe].append(one)
    results = Matches()
    for probe, some in enumerate(candidates):
        # Python orders strings as their UTF-8 bytes are ordered.
        best = sorted(some, key=lambda one: (sign * (one.score or 0), one.id))[:top]
        rows = [Match(probe, one.id, one.match, one.score if scores else None) for one in best]
        results += rows or [Match(probe, None, False)]
    return results
