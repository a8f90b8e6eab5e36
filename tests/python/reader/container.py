"""Where a recording's packets lie, and a raw face's pixels: docs/formats/container.md."""

import numpy as np

from . import mp4
from .notation import require
from .packets import Packet


class Recording:
    def __init__(self, file):
        self.tracks = mp4.tracks(file)
        (self.video,) = (t for t in self.tracks if t.handler == b"vide")
        (self.data,) = (t for t in self.tracks if t.name == b"faceveil")
        self.packets = [Packet(sample.data) for sample in self.data.samples]
        pictures = sorted(sample.time for sample in self.video.samples)
        require(len(pictures) == len(self.packets), "unpaired samples")
        for picture, packet in zip(pictures[1:], self.data.samples[1:], strict=True):
            require(abs(picture - packet.time) <= 0.002, "unpaired samples")


def raw_face(picture, width, height, r):
    """The bytes of a record's rectangle in a yuv420p picture of even size."""
    luma, chroma = np.split(np.frombuffer(picture, np.uint8), [width * height])
    luma = luma.reshape(height, width)[r.y : r.y + r.h, r.x : r.x + r.w]
    chroma = chroma.reshape(2, height // 2, width // 2)[:, r.y // 2 :, r.x // 2 :]
    return luma.tobytes() + chroma[:, : (r.h + 1) // 2, : (r.w + 1) // 2].tobytes()
