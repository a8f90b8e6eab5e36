"""Frames that are pushed, written and read one by one."""

import subprocess
import sys

import numpy as np
import pytest

import faceveil as fv

WIDTH, HEIGHT = 96, 64
BOX = (16, 8, 40, 32)


@pytest.fixture(scope="module")
def key():
    return fv.SecretKey.generate("mlkem768")


def noise(shape, seed=0, dtype=np.uint8):
    values = np.random.default_rng(seed).integers(40, 200, shape).astype(dtype)
    return values << 8 if dtype == np.uint16 else values


class Foreign:
    """An array of some other library, which has only DLPack."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.device, self.shape, self.streams = array, device, array.shape, []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None, **more):
        self.streams.append(stream)
        return self.array.__dlpack__(**more)


def luma(frame):
    first = frame[0] if isinstance(frame, tuple) else frame
    return getattr(first, "array", first)


FORMS = {
    "nv12": lambda seed: noise((96, 96), seed),
    "nv12 padded": lambda seed: noise((96, 128), seed)[:, :96],
    "nv12 planes": lambda seed: (noise((64, 96), seed), noise((32, 48, 2), seed)),
    "nv12 foreign": lambda seed: Foreign(noise((96, 96), seed)),
    "i420": lambda seed: noise((96, 96), seed),
    "i420 odd planes": lambda seed: tuple(noise(s, seed) for s in [(63, 95), (32, 48), (32, 48)]),
    "p010": lambda seed: noise((96, 96), seed, np.uint16),
    "bgr": lambda seed: noise((64, 96, 3), seed),
}


@pytest.mark.parametrize("form", FORMS)
def test_frames_are_masked_and_restored_in_place(form, key):
    layout = form.split()[0]
    frames = [FORMS[form](seed) for seed in range(3)]
    encryptor = fv.FrameEncryptor(
        key.public_key, layout=layout, detector="none", box_format="rel_xyxy"
    )
    done = []
    for number, frame in enumerate(frames):
        done += encryptor.push(frame, time=7 + number / 4, boxes=[(0, 0, 0.5, 0.5)])
    done += encryptor.finish()

    decryptor = fv.FrameDecryptor(key, layout=layout)
    black = {"p010": 16 << 8, "bgr": 0}.get(layout, 16)
    for number, masked in enumerate(done):
        assert masked.frame is frames[number]
        assert (masked.time, masked.faces) == (7 + number / 4, [fv.Face(0, 0, 48, 32, 0)])
        assert (luma(masked.frame)[:32, :48] == black).all()
        decryptor.restore(masked.frame, masked.packet)
        assert np.array_equal(luma(masked.frame), luma(FORMS[form](number)))
    assert len(done) == 3
    assert decryptor.complete


def test_ten_bits_at_the_wrong_end_of_their_words_are_refused(key):
    encryptor = fv.FrameEncryptor(key.public_key, layout="p010", detector="none")
    with pytest.raises(fv.UsageError, match="other end of their words"):
        encryptor.push(noise((96, 96), dtype=np.uint16) >> 6)


def test_a_push_that_raises_shifts_no_box_and_no_frame(key, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    encryptor = fv.FrameEncryptor(key.public_key, layout="nv12", detector="none")
    first, second, third = (noise((96, 96), seed) for seed in range(3))
    monkeypatch.setattr("logging.Logger.handle", interrupt)
    with pytest.raises(KeyboardInterrupt):
        encryptor.push(first, boxes=[(500, 500, 9, 9)])
    encryptor.push(second, boxes=[BOX])
    done = encryptor.push(third, boxes=[(0, 0, 8, 8)]) + encryptor.finish()
    assert [(id(one.frame), one.faces[0][:4]) for one in done] == [
        (id(second), BOX),
        (id(third), (0, 0, 8, 8)),
    ]


def test_an_array_on_a_card_is_asked_to_order_its_work_before_ours(key):
    frame = Foreign(noise((96, 96)), device=(2, 0))
    fv.FrameEncryptor(key.public_key, layout="nv12", detector="none").push(frame)
    assert frame.streams == [1]


def test_frames_that_cannot_be_right_are_refused_and_change_nothing(key):
    encryptor = fv.FrameEncryptor(key.public_key, layout="nv12", detector="none")
    first, frozen = noise((96, 96)), noise((96, 96))
    frozen.flags.writeable = False
    encryptor.push(first, time=1)
    for frame, time, cause in [
        (first, 2, "lies in the memory of frame 0"),
        (frozen, 2, "writable"),
        (noise((64, 96, 3)), 2, r"height \* 3 // 2"),
        (noise((97, 96)), 2, r"height \* 3 // 2"),
        ((noise((64, 96)), noise((31, 96))), 2, "tuple of its planes"),
        (noise((96, 96)).T, 2, "contiguous"),
        (noise((96, 96)).astype(np.float32), 2, "uint8"),
        (b"pixels", 2, "must be an array"),
        (noise((96, 96)), 1, "must follow the one before"),
        (noise((96, 96)), float("nan"), "in seconds"),
    ]:
        with pytest.raises(fv.Error, match=cause):
            encryptor.push(frame, time=time)
    assert [masked.frame is first for masked in encryptor.finish()] == [True]


def test_a_writer_makes_the_ordinary_recording_and_a_reader_gives_it_back(key, tmp_path):
    path, frame = tmp_path / "v.mp4", np.empty((96, 96), np.uint8)
    options = {"layout": "nv12", "detector": "none", "lossless": True}
    with fv.RecordingWriter(path, key.public_key, **options) as writer:
        for number in range(5):
            frame[:] = noise((96, 96), number)
            writer.write(frame, time=100 + number**2 / 10, boxes=[BOX])
    assert writer.close().faces == fv.verify_video(path, key).faces == 5
    assert set(writer.close().stages) == {"seal", "mask", "encode"}

    recorded = list(fv.read_recording(path, key, layout="nv12"))
    assert [one.time for one in recorded] == [0, 0.1, 0.4, 0.9, 1.6]
    for number, one in enumerate(recorded):
        assert (one.number, one.faces) == (number, [fv.Face(*BOX, 0)])
        assert np.array_equal(one.frame, noise((96, 96), number))
    assert next(fv.read_recording(path, key)).frame.shape == (HEIGHT, WIDTH, 3)
    with pytest.raises(fv.Refused):
        next(fv.read_recording(path, fv.SecretKey.generate("mlkem768")))
    with pytest.raises(fv.UsageError, match="GPU 99"):
        next(fv.read_recording(path, key, device=99))


def test_an_interrupted_writer_keeps_its_frames_and_a_cut_recording_is_partial(key, tmp_path):
    path = tmp_path / "v.mp4"
    with (
        pytest.raises(KeyboardInterrupt),
        fv.RecordingWriter(path, key.public_key, layout="i420", detector="none") as writer,
    ):
        for number in range(90):
            writer.write(noise((96, 96), number), boxes=[BOX])
        raise KeyboardInterrupt
    assert fv.verify_video(path, key).frames == 90
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    seen = []
    with pytest.raises(fv.Partial):
        seen.extend(one.number for one in fv.read_recording(path, key))
    assert seen[:30] == list(range(30))


def test_a_writer_that_is_left_loses_no_frame_and_does_not_pass_for_whole(key, tmp_path):
    options = {"layout": "i420", "detector": "none"}
    writer = fv.RecordingWriter(tmp_path / "left.mp4", key.public_key, **options)
    with (
        pytest.raises(OSError, match="camera"),
        fv.RecordingWriter(tmp_path / "failed.mp4", key.public_key, **options) as other,
    ):
        for number in range(5):
            writer.write(noise((96, 96), number), boxes=[BOX])
            other.write(noise((96, 96), number), boxes=[BOX])
        raise OSError("the camera is gone")
    del writer
    for name in ("left.mp4", "failed.mp4"):
        with pytest.raises(fv.Partial) as partial:
            fv.verify_video(tmp_path / name, key)
        assert partial.value.summary.frames == 5


def test_odd_sides_and_the_colour_matrix_come_back(key, tmp_path):
    shapes, colour = [(63, 61), (32, 31), (32, 31)], (149, 78, 59)
    planes = tuple(
        np.full(shape, level, np.uint8) for shape, level in zip(shapes, colour, strict=True)
    )
    options = {"layout": "i420", "matrix": "bt709", "detector": "none"}
    with fv.RecordingWriter(tmp_path / "v.mp4", key.public_key, **options) as writer:
        writer.write(planes)
    (read,) = fv.read_recording(tmp_path / "v.mp4", key, layout="i420")
    assert ([plane.shape for plane in read.frame], read.matrix) == (shapes, "bt709")
    (rgb,) = fv.read_recording(tmp_path / "v.mp4", key)
    assert np.abs(rgb.frame[30, 30].astype(int) - (31, 202, 49)).max() <= 3


def test_the_sample(root, tmp_path):
    command = [sys.executable, root / "samples/own_frames.py", tmp_path / "v.mp4"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "At 1.00 s the box at 100,80 is restored to the level 220" in printed
