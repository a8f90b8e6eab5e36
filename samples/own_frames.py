"""Records frames of your own, here made with NumPy, and reads them back with the key.

Usage: python own_frames.py OUTPUT.mp4

An array of torch or CuPy may stand wherever one of NumPy does, and stays on its card.
"""

import sys

import numpy as np

import faceveil as fv

WIDTH, HEIGHT, FPS = 320, 240, 25

key = fv.SecretKey.generate("mlkem768")

# With no detector, only the given boxes are hidden. Leave `detector` out to have faces found.
with fv.RecordingWriter(
    sys.argv[1], key.public_key, layout="nv12", fps=FPS, detector="none"
) as writer:
    frame = np.empty((HEIGHT * 3 // 2, WIDTH), np.uint8)  # rows of Y, and then rows of U and V
    for number in range(2 * FPS):
        left = 4 * number
        frame[:] = 128
        frame[80:160, left : left + 64] = 220
        writer.write(frame, time=number / FPS, boxes=[(left, 80, 64, 80)])
print(f"Wrote {writer.close().frames} frames: {writer.close().stages}")

for recorded in fv.read_recording(sys.argv[1], key, layout="nv12"):
    if recorded.number % FPS == 0:
        x, y, width, height, _ = recorded.faces[0]
        level = recorded.frame[y : y + height, x : x + width].mean()
        print(f"At {recorded.time:.2f} s the box at {x},{y} is restored to the level {level:.0f}")
