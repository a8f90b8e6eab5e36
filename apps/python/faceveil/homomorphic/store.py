"""The gallery's file: a SQLite database of ids and ciphertexts."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from faceveil import Error, Refused, UnknownId
from faceveil._ids import first_unknown, with_twins

from . import files
from .removals import RemovalWitness, written
from .settings import Settings

APPLICATION_ID = 0x46564845  # "FVHE"
VERSION = 1
_WAIT_SECONDS = 60
_SCHEMA = f"""
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    CREATE TABLE settings (fingerprint TEXT NOT NULL, settings BLOB NOT NULL);
    CREATE TABLE templates (
        slot INTEGER PRIMARY KEY, id TEXT NOT NULL, checksum BLOB NOT NULL, ciphertext BLOB NOT NULL
    );
    CREATE INDEX ids ON templates (id);
"""


def _checksum(id: str, ciphertext: bytes) -> bytes:
    return hashlib.sha256(f"fv homomorphic template {id}\0".encode() + ciphertext).digest()


class Store:
    """Each call is a transaction on a connection of its own, so threads may share a store."""

    def __init__(self, path: files.PathLike) -> None:
        self._path = Path(path).absolute()
        self._witness = RemovalWitness(self._path)
        with self._connect() as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise Error(f"{self._path} is not a CKKS or BFV gallery")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version != VERSION:
                raise Error(f"{self._path} has format version {version}; it needs a newer faceveil")
            row = database.execute("SELECT settings FROM settings").fetchone()
        if row is None:
            raise Refused(f"{self._path} is damaged: it has lost its settings")
        self.settings = Settings.parse(row[0], str(self._path))

    @staticmethod
    def create(path: files.PathLike, settings: Settings, *, overwrite: bool) -> None:
        # SQLite would play an old gallery's journal or log back into the new one.
        for suffix in ("-journal", "-wal"):
            if os.path.lexists(journal := os.fspath(path) + suffix):
                raise Error(f"{journal} shows an unfinished change; open that gallery first")
        with files.create(Path(path), overwrite=overwrite) as draft:
            try:
                with closing(sqlite3.connect(draft)) as database, database:
                    database.executescript(_SCHEMA)
                    row = settings.fingerprint, bytes(settings)
                    database.execute("INSERT INTO settings VALUES (?, ?)", row)
            except sqlite3.Error as error:
                raise Error(f"cannot write {path}: {error}") from error

    def ids(self) -> dict[str, int]:
        with self._transaction() as database:
            query = "SELECT id, count(*) FROM templates GROUP BY id ORDER BY id"
            return dict(database.execute(query))

    def add(self, templates: Iterable[tuple[str, bytes]]) -> None:
        checksums = []
        with self._transaction("IMMEDIATE") as database:
            for id, ciphertext in templates:
                checksums.append(_checksum(id, ciphertext))
                row = id, checksums[-1], ciphertext
                database.execute("INSERT INTO templates VALUES (NULL, ?, ?, ?)", row)
        self._witness.note_enrolled(checksums)

    def remove(self, ids: Sequence[str]) -> int:
        erased = []
        with self._transaction("IMMEDIATE") as database:
            stored = [id for (id,) in database.execute("SELECT DISTINCT id FROM templates")]
            found = with_twins(ids, stored)
            if unknown := first_unknown(ids, found):
                raise UnknownId(f"the id {unknown!r} is not enrolled, so nothing was erased")
            for id in found:
                query = "DELETE FROM templates WHERE id = ? RETURNING CAST(checksum AS BLOB)"
                erased += [checksum for (checksum,) in database.execute(query, (id,))]
        if erased:
            self._witness.note_erased(erased)
            # secure_delete misses the copies that rows left when they moved between pages.
            try:
                with self._connect() as database:
                    database.execute("VACUUM")
                    # If some tool has put the file in WAL mode, both it and its log have them yet.
                    if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        raise Error(f"another program is still reading {self._path}")
            except Error as error:
                raise Error(f"the ids are removed, but traces may remain: {error}") from error
        return len(erased)

    def batches(self, size: int, id: str | None = None) -> Iterator[list[tuple[str, bytes]]]:
        """All templates, or those of one id. No lock is held between two batches."""
        query = "SELECT slot, id, checksum, ciphertext FROM templates WHERE slot > :after {} "
        query = query.format("" if id is None else "AND id = :id") + "ORDER BY slot LIMIT :size"
        after = 0
        while True:
            with self._transaction() as database:
                # Under the lock, or a removal meanwhile would look like a restored backup.
                erased = self._witness.erased()
                rows = database.execute(query, {"after": after, "id": id, "size": size}).fetchall()
            for _, owner, checksum, ciphertext in rows:
                if not isinstance(ciphertext, bytes) or checksum != _checksum(owner, ciphertext):
                    raise Refused(f"{self._path} is damaged: {owner!r} fails its checksum")
                if written(checksum) in erased:
                    raise Refused(
                        f"{self._path} is an older copy of its gallery, and {owner!r} was removed "
                        f"since: remove them again, or delete {self._witness.path} to let them in"
                    )
            if rows:
                yield [(owner, ciphertext) for _, owner, _, ciphertext in rows]
            if len(rows) < size:
                return
            after = rows[-1][0]

    @contextmanager
    def _transaction(self, lock: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._connect() as database:
            database.execute(f"BEGIN {lock}")
            stored = database.execute("SELECT fingerprint FROM settings").fetchone()
            if stored != (self.settings.fingerprint,):
                raise Refused(f"{self._path} was replaced by another gallery; open it again")
            yield database
            database.execute("COMMIT")

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if not os.path.isfile(self._path):
            raise Error(f"cannot open {self._path}: there is no such file")
        uri = self._path.as_uri() + "?mode=rw"
        try:
            with closing(
                sqlite3.connect(uri, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
            ) as database:
                database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA")
                yield database
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
                raise Refused(f"{self._path} is damaged: {error}") from error
            raise Error(f"{self._path}: {error}") from error
