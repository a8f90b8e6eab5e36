"""The file that makes shards one gallery. docs/formats/shards.md specifies it."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from faceveil import Error, Refused
from faceveil._disk import explained

from ._files import replace_text

FILE = "manifest.json"
_FORMAT = "faceveil sharded gallery"
_VERSION = 1


@dataclass(frozen=True)
class Change:
    """An enrolment or a removal that has begun. Each shard has all of its part, or none."""

    kind: str
    digest: str  # to know the same call again
    templates: list[int]  # in each shard, once it is done


@dataclass(frozen=True)
class Manifest:
    id: str
    templates: list[int]  # in each shard
    homes: list[str] | None = None  # each shard's node, unless all nodes share the folder
    unfinished: Change | None = None

    @property
    def shards(self) -> range:
        return range(len(self.templates))

    def shard_of(self, canonical_id: str) -> int:
        digest = hashlib.sha256(canonical_id.encode()).digest()
        return int.from_bytes(digest[:8], "little") % len(self.templates)

    def shard_path(self, folder: Path, shard: int) -> Path:
        return folder / f"{self.id}-{shard}.db"

    def save(self, folder: Path) -> None:
        fields = {"format": _FORMAT, "version": _VERSION, **asdict(self)}
        replace_text(folder / FILE, json.dumps(fields, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / FILE
        with explained(f"open the sharded gallery {folder}, by its {FILE}"):
            data = path.read_bytes()
        try:
            fields = json.loads(data)
            if fields["format"] != _FORMAT:
                raise Error(f"{path} is not the manifest of a sharded gallery")
            if fields["version"] != _VERSION:
                raise Error(
                    f"{path} has version {fields['version']}, and this release reads version "
                    f"{_VERSION}; upgrade faceveil"
                )
            return cls._parse(fields)
        except (ValueError, LookupError, TypeError) as error:
            raise Refused(f"{path} is damaged; restore it from a backup") from error

    @classmethod
    def _parse(cls, fields: dict[str, Any]) -> Self:
        shards = len(fields["templates"])
        if not shards or not re.fullmatch("[0-9a-f]{16}", fields["id"]):
            raise ValueError("no shards, or no id")

        def one_a_shard(values: Any, kind: type) -> list[Any]:
            if type(values) is not list or [type(value) for value in values] != [kind] * shards:
                raise ValueError(f"not {shards} of {kind}")
            return values

        homes, change = fields["homes"], fields["unfinished"]
        if homes is not None:
            homes = one_a_shard(homes, str)
        if change is not None:
            change = Change(change["kind"], change["digest"], one_a_shard(change["templates"], int))
        return cls(fields["id"], one_a_shard(fields["templates"], int), homes, change)
