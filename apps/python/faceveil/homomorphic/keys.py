"""Key pairs of CKKS and BFV, and their files."""

import functools
import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Self

from faceveil import Error
from faceveil._core import _forbid_core_dumps

from . import envelope, files, seal


def _fingerprint(scheme: str, encryption: bytes) -> str:
    return hashlib.sha256(f"fv homomorphic key {scheme}\0".encode() + encryption).hexdigest()[:16]


@dataclass(frozen=True)
class PublicKey:
    """The key that encrypts, and the two with which a gallery computes distances."""

    scheme: str
    encryption: bytes = field(repr=False)
    relinearisation: bytes = field(repr=False, compare=False)
    rotation: bytes = field(repr=False, compare=False)

    @functools.cached_property
    def fingerprint(self) -> str:
        return _fingerprint(self.scheme, self.encryption)

    def __bytes__(self) -> bytes:
        parts = [self.encryption, self.relinearisation, self.rotation]
        return envelope.pack("public key", {"scheme": self.scheme}, parts)

    @classmethod
    def parse(cls, data: bytes, source: str = "the key") -> Self:
        with envelope.unpack("public key", data, source) as (fields, parts):
            seal.context(fields["scheme"])
            return cls(fields["scheme"], *parts)

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        return cls.parse(files.read(path), str(path))


@dataclass(frozen=True, eq=False)
class SecretKey:
    scheme: str
    secret: bytes = field(repr=False)
    encryption: bytes = field(repr=False)

    def __post_init__(self) -> None:
        _forbid_core_dumps()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a secret key cannot be pickled; load it where it is needed")

    @classmethod
    def generate(cls, scheme: str = "bfv") -> Self:
        generator = seal.api.KeyGenerator(seal.context(scheme))
        encryption = seal.api.PublicKey()
        generator.create_public_key(encryption)
        return cls(scheme, seal.dump(generator.secret_key()), seal.dump(encryption))

    @property
    def fingerprint(self) -> str:
        return _fingerprint(self.scheme, self.encryption)

    @functools.cached_property
    def public_key(self) -> PublicKey:
        """Its keys for computing are drawn anew after each load, and any of them will do."""
        secret = seal.load("SecretKey", self.scheme, self.secret)
        generator = seal.api.KeyGenerator(seal.context(self.scheme), secret)
        return PublicKey(
            self.scheme,
            self.encryption,
            seal.dump(generator.create_relin_keys()),
            seal.dump(generator.create_galois_keys(list(seal.AUTOMORPHISMS))),
        )

    def save(self, name: files.PathLike) -> None:
        """Writes NAME.key, with mode 0600, and NAME.pub. Neither is ever overwritten."""
        stem = re.sub(r"\.(key|pub)$", "", os.fspath(name))
        secret, public = Path(f"{stem}.key"), Path(f"{stem}.pub")
        for path in secret, public:
            if os.path.lexists(path):
                raise Error(f"{path} exists, and a key is never overwritten; choose another name")
        # The inner file gets its name first, so no public key is left without its secret one.
        with files.create(public, mode=0o644) as public_draft, files.create(secret) as draft:
            public_draft.write_bytes(bytes(self.public_key))
            parts = [self.secret, self.encryption]
            draft.write_bytes(envelope.pack("secret key", {"scheme": self.scheme}, parts))

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        with envelope.unpack("secret key", files.read(path), str(path)) as (fields, parts):
            seal.context(fields["scheme"])
            return cls(fields["scheme"], *parts)
