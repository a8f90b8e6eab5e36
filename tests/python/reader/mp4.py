"""The tracks and samples of an MP4 file, plain or fragmented (ISO/IEC 14496-12)."""

import struct
from collections import namedtuple
from fractions import Fraction

from .notation import require

Sample = namedtuple("Sample", "data time")  # when it is shown, in seconds


def boxes(data):
    """The type, contents and offset of each."""
    at = 0
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        require(size >= 8, "a box of 4 GiB, or one with no size")
        yield kind, data[at + 8 : at + size], at
        at += size


def find(data, *path):
    for name in path:
        data = next((contents for kind, contents, _ in boxes(data) if kind == name), b"")
    return data


def number(data, at):
    return int.from_bytes(data[at : at + 4])


def after_dates(box):
    """The time scale of an mvhd or mdhd, or the track number of a tkhd."""
    return number(box, 20 if box[0] else 12)


def table(box, row):
    return list(struct.iter_unpack(">" + row, box[8:]))


def runs(box):
    return [value for count, value in table(box, "Ii") for _ in range(count)]


def optional(data, at, flags, layout):
    """The fields that flags has, by their flag, and the offset after them."""
    fields = {}
    for flag, code in layout.items():
        if flags & flag:
            (fields[flag],) = struct.unpack_from(">" + code, data, at)
            at += struct.calcsize(code)
    return fields, at


def plain_samples(stbl):
    """The offset, size and composition time of each."""
    durations, stsz = runs(find(stbl, b"stts")), find(stbl, b"stsz")
    delays = runs(find(stbl, b"ctts")) or [0] * len(durations)
    chunks = {first: count for first, count, _ in table(find(stbl, b"stsc"), "III")}
    i = count = clock = 0
    for chunk, (at,) in enumerate(table(find(stbl, b"stco"), "I"), 1):
        count = chunks.get(chunk, count)
        for _ in range(count):
            size = number(stsz, 4) or number(stsz, 12 + 4 * i)
            yield at, size, clock + delays[i]
            at, clock, i = at + size, clock + durations[i], i + 1


def fragment_samples(traf, moof_offset):
    """The same, for fragments that state their own defaults and time, as FFmpeg's do."""
    tfhd, clock = find(traf, b"tfhd"), int.from_bytes(find(traf, b"tfdt")[4:])
    defaults, _ = optional(tfhd, 8, number(tfhd, 0), {1: "Q", 2: "I", 8: "I", 16: "I"})
    for trun in (contents for kind, contents, _ in boxes(traf) if kind == b"trun"):
        flags = number(trun, 0)
        head, row = optional(trun, 8, flags, {1: "i", 4: "I"})
        at = defaults.get(1, moof_offset) + head[1]
        for _ in range(number(trun, 4)):
            own, row = optional(trun, row, flags, {256: "I", 512: "I", 1024: "I", 2048: "i"})
            size = own.get(512, defaults[16])
            yield at, size, clock + own.get(2048, 0)
            at, clock = at + size, clock + own.get(256, defaults[8])


class Track:
    def __init__(self, file, trak):
        self.mvhd, self.tkhd = find(file, b"moov", b"mvhd"), find(trak, b"tkhd")
        hdlr, stbl = find(trak, b"mdia", b"hdlr"), find(trak, b"mdia", b"minf", b"stbl")
        self.handler, self.name = hdlr[8:12], hdlr[24:].rstrip(b"\0")
        self.entries = list(boxes(find(stbl, b"stsd")[8:]))
        places = list(plain_samples(stbl))
        for kind, moof, at in boxes(file):
            for part, traf, _ in boxes(moof if kind == b"moof" else b""):
                if part == b"traf" and number(find(traf, b"tfhd"), 4) == after_dates(self.tkhd):
                    places += fragment_samples(traf, at)

        elst = find(trak, b"edts", b"elst")
        *pauses, (length, skip, speed) = table(elst, "QqI" if any(elst[:1]) else "IiI") or [
            (0, 0, 65536)
        ]
        require(all(p[1] == -1 for p in pauses) and skip >= 0 and speed == 65536, "bad edit list")
        scale, movie_scale = after_dates(find(trak, b"mdia", b"mdhd")), after_dates(self.mvhd)
        start = Fraction(sum(p[0] for p in pauses), movie_scale)
        self.samples = [
            Sample(file[at : at + n], start + Fraction(t - skip, scale)) for at, n, t in places
        ]
        # A copy may give the last sample no duration, so that it lies at the very end.
        end = start + Fraction(length, movie_scale)
        require(not length or all(s.time <= end for s in self.samples), "the end is hidden")


def tracks(file):
    return [Track(file, trak) for kind, trak, _ in boxes(find(file, b"moov")) if kind == b"trak"]
