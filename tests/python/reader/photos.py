"""Concealed photos: docs/formats/photos.md."""

import io
import struct
import zlib

from . import signatures
from .notation import D, H, open_gcm, pad, require, sha256, xor

DERIVED, SIGNED = 1, 2
PIECE = pad("faceveil sealed", 16)


def jpeg_parts(file):
    """Yields the role, bytes and contents of each part that may matter."""
    at = 2
    while file[at + 1] != 0xDA:
        marker, end = file[at + 1], at + 2 + int.from_bytes(file[at + 2 : at + 4])
        if marker == 0xEF and file.startswith(PIECE, at + 4):
            yield "piece", file[at:end], file[at + 4 : end]
        elif not 0xE0 <= marker <= 0xEF and marker != 0xFE:
            yield "picture", file[at:end], file[at + 4 : end]
        at = end
    end = file.index(b"\xff\xd9", at) + 2
    yield "picture", file[at:end], file[at + 4 : end]


def png_parts(file):
    at = 8
    while at < len(file):
        chunk = file[at : at + 12 + int.from_bytes(file[at : at + 4])]
        if chunk[4:8] == b"fvSe":
            require(zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]), "wrong CRC")
            yield "piece", chunk, chunk[8:-4]
        elif chunk[4:5].isupper():
            yield "picture", chunk, chunk[8:-4]
        at += len(chunk)


class Photo:
    def __init__(self, file):
        parts = list((png_parts if file.startswith(b"\x89PNG") else jpeg_parts)(file))
        picture = b"".join(contents for role, _, contents in parts if role == "picture")
        data, self.bare = b"", file
        for i, (_, whole, contents) in enumerate(p for p in parts if p[0] == "piece"):
            require(contents[:20] == PIECE + struct.pack("<I", i), "misplaced piece")
            data, self.bare = data + contents[20:], self.bare.replace(whole, b"", 1)

        read = io.BytesIO(data).read
        magic, version, self.scheme, self.mask, self.flags = struct.unpack("8s4B", read(12))
        count, self.size, header_size, length = struct.unpack("<I8sII", read(20))
        require((magic, version) == (b"FVSEALED", 1) and count <= 65536, "not a sealed photo")
        self.extension, self.unchanged = read(16), read(32) == H(D("fv picture") + picture)
        self.faces = [read(24) for _ in range(count)]
        proof = read(68 if self.flags & SIGNED else 0)
        self.commitment, self.salt = proof[:32], proof[32:64]
        self.signature = read(int.from_bytes(proof[64:], "little"))
        self.header, self.sealed = read(header_size), read()
        require(len(self.sealed) == length + 16, "wrong length")
        self.clear = data[: -len(self.sealed)]

    def open(self, identity):
        require(self.scheme == identity.number, "wrong key or header")
        K = identity.open_header(self.header)
        original = open_gcm(H(D("fv photo") + K + self.clear), self.sealed)
        if self.flags == SIGNED:
            salt = xor(self.salt, H(D("fv salt") + H(D("fv photo") + K)))
            opened = sha256(D("fv original") + salt + self.extension + original)
            require(opened == self.commitment, "wrong commitment")
        return original

    def authenticate(self, trusted):
        require(self.signature, "unsigned")
        (body,) = signatures.bodies([self.signature], b"faceveil photo", trusted)
        faces = b"".join(face[:21] for face in self.faces)
        sealed = sha256(self.size + bytes([self.mask]) + self.commitment + faces)
        require(body[8:] == sha256(self.bare) + sealed, "the photo was changed")
