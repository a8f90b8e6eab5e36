"""A track's description: docs/formats/signatures.md."""

import struct
from fractions import Fraction

from .mp4 import boxes

COPIED = b"avcC hvcC av1C dOps dfLa alac glbl clap".split()


def descriptor(data):
    """The contents of the MPEG-4 descriptor at the start of data."""
    length = 0
    for at, byte in enumerate(data[1:5], 2):
        length = length << 7 | byte & 127
        if byte < 128:
            return data[at : at + length]


def items(track):
    yield b"hdlr", track.handler
    if track.handler == b"vide":
        yield b"mvhd", track.mvhd[-64:-28]
        yield b"tkhd", track.tkhd[-44:]
    for kind, entry, _ in track.entries:
        yield b"stsd", kind
        if track.handler == b"vide":
            yield b"size", entry[24:28]
            yield from box_items(entry[78:])
        elif track.handler == b"soun":
            yield b"size", entry[8:10] + entry[16:18] + entry[24:28]
            yield from box_items(entry[28:])


def box_items(data):
    for kind, box, _ in boxes(data):
        if kind in COPIED:
            yield kind, box
        elif kind == b"esds":
            es = descriptor(box[4:])
            config = descriptor(es[3:])
            specific = descriptor(config[13:]) if config[13:14] == b"\5" else b""
            yield kind, es[2:3] + config[:1] + specific
        elif kind == b"pasp" and box[:4] != box[4:]:
            yield kind, struct.pack("<QQ", *Fraction(*struct.unpack(">II", box)).as_integer_ratio())


def describe(track):
    return b"".join(name + struct.pack("<I", len(data)) + data for name, data in items(track))
