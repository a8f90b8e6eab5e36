"""Packets, in formats 1 and 2: docs/formats/packets.md."""

import io
import struct
from collections import namedtuple

from .notation import HMAC, D, H, require, sha256, xor

LAST, CAPTURE, COMMITTED, STATEMENT = 1, 2, 4, 8
ORIGINAL, DERIVED, WITHHELD = range(3)
Record = namedtuple(
    "Record", "track x y w h codec shape state planes fields commitment salt sealed"
)


def sealed_size(scheme, planes):
    group = 128 * scheme
    return sum(planes) + 16 if scheme == 3 else 18 * sum(p + -p % group for p in planes)


class Packet:
    def __init__(self, data):
        stream = io.BytesIO(data[:-32])
        read, self.mac = stream.read, data[-32:]
        magic, self.format, self.scheme, self.flags, self.orientation = struct.unpack(
            "4s4B", read(8)
        )
        self.index, self.width, self.height = struct.unpack("<QII", read(16))
        self.pixels, count, header_size = struct.unpack("<32sII", read(40))
        require(
            magic == b"FVEL" and self.format in (1, 2) and 1 <= self.scheme <= 3, "not a packet"
        )
        require(self.flags < (2 if self.format == 1 else 16) and count <= 4096, "bad frame fields")
        fields = [read(40) for _ in range(count)]
        self.capture = read(16 if self.flags & CAPTURE else 0)
        commitments = [read(32 if self.flags & COMMITTED else 0) for _ in fields]
        salts = [read(32 if self.flags & COMMITTED else 0) for _ in fields]
        self.clear, self.records = data[: stream.tell()], []
        for own in zip(fields, commitments, salts, strict=True):
            values, planes = struct.unpack("<5IHBB", own[0][:24]), struct.unpack("<4I", own[0][24:])
            r = Record(*values, planes, *own, read(sealed_size(self.scheme, planes)))
            require(0 < r.w <= self.width - r.x and 0 < r.h <= self.height - r.y, "bad rectangle")
            require(r.codec <= 2 and r.shape <= 1 and r.state <= WITHHELD, "bad record fields")
            require(any(planes) == (r.state != WITHHELD), "bad planes")
            self.records.append(r)
        self.header, self.statement = read(header_size), read()
        require(len(self.header) == header_size, "short packet")
        require(bool(self.statement) == bool(self.flags & STATEMENT), "wrong packet length")

    def keys(self, K):
        """The MAC key, and kr for each record."""
        F, suffix = K, ""
        if self.format == 2:
            suffix = " 2"
            for bit in f"{self.index:063b}":
                F = H(D("fv ratchet") + F + bytes([int(bit)]))
        prefix = D("fv record" + suffix) + F + struct.pack("<Q", self.index)
        krs = [H(prefix + struct.pack("<I", i) + r.fields) for i, r in enumerate(self.records)]
        return H(D("fv mac key" + suffix) + F), krs

    def open(self, identity, K):
        mac_key, krs = self.keys(K)
        mac = HMAC(mac_key, D("fv frame") + self.clear + self.header + self.statement)
        require(mac == self.mac, "wrong MAC")
        for r, kr in zip(self.records, krs, strict=True):
            face = identity.open_record(kr, r)
            if self.flags & COMMITTED:
                salt = xor(r.salt, H(D("fv salt") + kr))
                opened = sha256(D("fv face") + salt + r.fields[20:22] + r.fields[24:] + face)
                require(r.state != ORIGINAL or opened == r.commitment, "wrong commitment")
                require(r.state == ORIGINAL or not any(salt), "the salt was handed on")
            yield r, face


def open_all(packets, identity):
    """The frame index, record and bytes of each face of a complete recording."""
    first, faces = packets[0], []
    require(first.header and first.scheme == identity.number, "wrong key or header")
    K = identity.open_header(first.header)
    for index, p in enumerate(packets):
        require((p.index, p.format, p.scheme) == (index, first.format, first.scheme), "misplaced")
        require(bool(p.flags & LAST) == (p is packets[-1]), "misplaced end")
        require(p.header in (b"", first.header), "another header")
        faces += [(index, record, face) for record, face in p.open(identity, K)]
    return faces
