"""The statements of whole recordings of pictures and sound: docs/formats/signatures.md."""

import struct
from collections import namedtuple
from itertools import pairwise

from . import signatures
from .descriptions import describe
from .notation import require, sha256
from .packets import CAPTURE, COMMITTED, LAST, Packet

FIRST_OF_FILE, LAST_OF_FILE, LAST_OF_SERIES = 1, 2, 4
Statement = namedtuple(
    "Statement",
    "series before number name segment flags orientation count clock index time key body",
)
Range = namedtuple("Range", "description first count scale start end digest")


def packet_digest(data):
    p = Packet(data)
    x = struct.pack("<QII32sB", p.index, p.width, p.height, p.pixels, p.orientation)
    x += struct.pack("??16s", p.flags & LAST, p.flags & CAPTURE, p.capture)
    return sha256(x + b"".join(r.fields[:20] + bytes([r.shape]) + r.commitment for r in p.records))


def agree(seconds, microseconds, first=False):
    return abs(seconds * 10**6 - microseconds) <= (10**6 if first else 5000)


def check_track(track, ranges, digest, shift):
    at = 0
    for r in ranges:
        require(r.description == sha256(describe(track)), "a track was changed")
        samples = track.samples[at : at + r.count]
        require((r.first, r.count) == (at, len(samples)), "samples are missing")
        if samples:
            start, end = samples[0].time, samples[-1].time
            require(agree(start + shift, r.start, at == 0), "samples were moved")
            require(agree(end + shift, r.end, at + r.count == 1), "samples were moved")
            x = b""
            for i, sample in enumerate(samples, at):
                lead = round((end - sample.time) * r.scale) if i else 0
                x += struct.pack("<q", lead) + digest(sample.data)
            require(sha256(x) == r.digest, "a sample was changed")
        at += r.count
    require(at == len(track.samples), "unsigned samples")


def check_chain(statements):
    for a, b in pairwise(statements):
        require(
            (b.series, b.before, b.number) == (a.series, sha256(a.body), a.number + 1),
            "broken chain",
        )


def authenticate(recording, trusted, revocations=()):
    """The statements of an authentic recording."""
    packets, times = recording.packets, [s.time for s in recording.data.samples]
    carriers = [i for i, p in enumerate(packets) if p.statement]
    messages = [packets[i].statement for i in carriers]
    bodies = signatures.bodies(messages, b"faceveil statement", trusted, revocations)
    statements = [Statement(*struct.unpack_from("<16s32sQ8sIBBHqQqq", b), b) for b in bodies]
    first, last = statements[0], statements[-1]
    require(first.flags & FIRST_OF_FILE and last.flags & LAST_OF_FILE, "not a whole file")
    check_chain(statements)

    deadline = times[0] + 3.05
    for p, time in zip(packets, times, strict=True):
        require(p.flags & COMMITTED, "an unsigned packet")
        require(p.statement or (time <= deadline and not p.flags & LAST), "a statement is missing")
        deadline = time + 2.055 if p.statement else deadline

    shift = last.time / 10**6 - times[carriers[-1]]
    for i, s in zip(carriers, statements, strict=True):
        require(
            s.index == packets[i].index and agree(times[i] + shift, s.time, i == 0), "misplaced"
        )
        require((s.segment, s.count) == (first.segment, len(recording.tracks)), "other tracks")
    for i, track in enumerate(recording.tracks):
        ranges = [Range(*struct.unpack_from("<32sQIIqq32s", b, 104 + 96 * i)) for b in bodies]
        check_track(track, ranges, packet_digest if track is recording.data else sha256, shift)
    return statements


def check_series(files):
    """Takes the statements of all segments of one run, by file name."""
    names = sorted(files, key=lambda name: files[name][0].segment)
    require(
        [files[name][0].segment for name in names] == list(range(len(names))),
        "a segment is missing",
    )
    chain = [s for name in names for s in files[name]]
    require(chain[0].number == 0 and not any(chain[0].before), "broken chain")
    check_chain(chain)
    require(chain[-1].flags & LAST_OF_SERIES, "a segment is missing")
    for name in names:
        others = [files[other][0].name for other in names if other != name]
        require(sha256(name.encode())[:8] not in others, "a segment has another's name")
