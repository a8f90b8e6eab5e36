"""Recordings, and frames in arrays."""

import itertools
import os
import pickle
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

import faceveil as fv

FRAMES = 8


def decode(path, size=(480, 270)):
    command = ["ffmpeg", "-v", "error", "-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    raw = subprocess.run(command, check=True, capture_output=True).stdout
    return np.frombuffer(raw, np.uint8).reshape(-1, size[1], size[0], 3)


@pytest.fixture(scope="module")
def clip(root, tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mkv"
    options = ["-frames:v", str(FRAMES), "-an", "-s", "480x270", "-c:v", "ffv1"]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", root / "samples/astronaut.mp4", *options, path], check=True
    )
    return path


@pytest.fixture(scope="module")
def key():
    return fv.SecretKey.generate("mlkem768")


def test_a_video_is_concealed_and_restored_exactly(clip, key, tmp_path):
    veiled, restored, seen = tmp_path / "v.mp4", tmp_path / "r.mkv", []
    other = fv.SecretKey.generate("mlkem768")
    made = fv.encrypt_video(
        clip,
        veiled,
        [other.public_key, key.public_key],
        detector="haar",
        lossless=True,
        progress=lambda done, total: seen.append(done),
    )
    assert (made.frames, made.frames_with_faces, made.outputs) == (FRAMES, FRAMES, [veiled])
    assert seen == list(range(1, FRAMES + 1))
    assert pickle.loads(pickle.dumps(made)) == made
    assert fv.inspect_video(veiled).faces == fv.verify_video(veiled, other).faces == made.faces
    fv.decrypt_video(str(veiled), restored, key, lossless=True)
    assert np.array_equal(decode(restored), decode(clip))
    assert not np.array_equal(decode(veiled), decode(clip))
    assert fv.plan_encryption(clip.parent, tmp_path) == [(clip, tmp_path / "clip.mkv.mp4", "new")]


def test_failures_leave_no_output_and_a_cut_recording_is_partial(clip, key, tmp_path):
    veiled, out = tmp_path / "v.mp4", tmp_path / "out.mp4"
    fv.encrypt_video(clip, veiled, key.public_key, detector="none", conceal=[(-5, 3.5, 99, 99)])
    for kind, words, call in [
        (
            fv.Refused,
            "key",
            lambda: fv.decrypt_video(veiled, out, fv.SecretKey.generate("mlkem768")),
        ),
        (
            fv.Error,
            "exists",
            lambda: fv.encrypt_video(clip, veiled, key.public_key, detector="none"),
        ),
        (fv.UsageError, "solid", lambda: fv.encrypt_video(clip, out, key.public_key, mask="x")),
        (
            fv.UsageError,
            "min_face",
            lambda: fv.encrypt_video(clip, out, key.public_key, min_face=1),
        ),
        (TypeError, "PublicKey", lambda: fv.encrypt_video(clip, out, key)),
        (
            ZeroDivisionError,
            "zero",
            lambda: fv.decrypt_video(veiled, out, key, progress=lambda *_: 1 / 0),
        ),
    ]:
        with pytest.raises(kind, match=words):
            call()
        assert list(tmp_path.iterdir()) == [veiled]

    cut = tmp_path / "cut.mp4"
    copy = ["-map", "0", "-c", "copy", "-t", "0.1"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", veiled, *copy, cut], check=True)
    with pytest.raises(fv.Partial) as caught:
        fv.decrypt_video(cut, out, key)
    partial = pickle.loads(pickle.dumps(caught.value))
    assert partial.exit_code == 4
    assert 0 < partial.summary.frames == len(decode(out)) < FRAMES


def test_other_threads_run_meanwhile_and_ctrl_c_ends_a_run(clip, key, tmp_path):
    """The input never ends, and only a Python thread can feed it or send the signal."""
    pipe, begun = tmp_path / "pipe", threading.Event()
    os.mkfifo(pipe)
    loop = ["-re", "-stream_loop", "-1", "-i", clip, "-c", "copy", "-f", "nut", "-y", pipe]

    def interrupt():
        with subprocess.Popen(["ffmpeg", "-nostdin", "-v", "quiet", *loop]):
            begun.wait(60)
            os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    helper = threading.Timer(0.1, interrupt)
    helper.start()
    with pytest.raises(KeyboardInterrupt):
        fv.encrypt_video(
            pipe,
            tmp_path / "v.mp4",
            key.public_key,
            detector="haar",
            progress=lambda *_: begun.set(),
        )
    helper.join()
    signal.signal(signal.SIGINT, before)
    assert fv.verify_video(tmp_path / "v.mp4", key).frames > 0


@pytest.mark.parametrize("scheme", ["newhope1024", "mlkem768"])
@pytest.mark.parametrize("layout", ["rgb", "bgr", "grey"])
def test_the_faces_in_frames_are_found_and_come_back_exactly(clip, scheme, layout):
    key = fv.SecretKey.generate(scheme)
    frames = decode(clip)
    frames = {"rgb": frames, "bgr": frames[..., ::-1], "grey": frames[..., 1]}[layout]
    channels = "bgr" if layout == "bgr" else "rgb"
    veiled = list(fv.encrypt_frames(frames, key.public_key, detector="haar", channels=channels))
    assert len(veiled) == FRAMES
    for (masked, _), frame in zip(veiled, frames, strict=True):
        changed = masked != frame
        assert changed.mean() > 0.01
        assert not masked[changed].any()
    assert np.array_equal(list(fv.decrypt_frames(veiled, key)), frames)


def test_given_boxes_are_covered_even_in_an_array_that_is_filled_again(key):
    def camera():
        frame = np.empty((20, 30, 3), np.uint8)
        for value in (100, 150):
            frame[:] = value
            yield frame

    boxes = [np.array([[-4, 2.5, 10.2, 100]]), []]
    veiled = list(fv.encrypt_frames(camera(), key.public_key, boxes=boxes, detector="none"))
    expected = np.full((20, 30, 3), 100, np.uint8)
    expected[2:, :7] = 0
    assert np.array_equal(veiled[0][0], expected)
    assert [np.unique(frame).tolist() for frame in fv.decrypt_frames(veiled, key)] == [[100], [150]]


def test_bad_frames_and_packets_are_told(key):
    frame = np.full((20, 30, 3), 9, np.uint8)

    def encrypt(frames, **options):
        return list(fv.encrypt_frames(frames, key.public_key, detector="none", **options))

    for words, frames, options in [
        ("one frame", frame, {}),
        ("uint8", [frame / 255], {}),
        ("shape", [np.zeros((9, 9, 4), np.uint8)], {}),
        ("from 1 to 8192", [np.zeros((0, 9), np.uint8)], {}),
        ("for each frame", [frame, frame], {"boxes": [[]]}),
        ("one frame", frame[..., :1], {}),
        ("not a box", [frame], {"boxes": [[(4, 0, float("nan"), 5)]]}),
    ]:
        with pytest.raises(fv.Error, match=words):
            encrypt(frames, **options)

    a, b, c = encrypt([frame] * 3, boxes=[[(1, 1, 9, 9)]] * 3, mask="noise")
    flipped = bytearray(a[1])
    flipped[200] ^= 1
    for kind, pairs in [
        (fv.Refused, [a, c]),
        (fv.Refused, [(a[0], flipped)]),
        (fv.Error, [(a[0][:10], a[1])]),
    ]:
        with pytest.raises(kind):
            list(fv.decrypt_frames(pairs, key))
    middle = fv.decrypt_frames([b], key)
    assert np.array_equal(next(middle), frame)
    with pytest.raises(fv.Partial, match="frames 1 to 1"):
        next(middle)


class Tensor:
    """As much of a torch tensor as matters here: it is no ndarray, and iterates as one."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __array__(self, dtype=None, copy=None):
        return self.array.astype(dtype or self.array.dtype)

    def __iter__(self):
        return map(Tensor, self.array)


def test_one_frame_is_never_taken_for_many(key):
    frame = np.full((270, 480, 3), 9, np.uint8)
    planes = frame.transpose(2, 0, 1)
    for given in (Tensor(frame), Tensor(planes), Tensor(frame[..., 0]), planes, iter(frame)):
        with pytest.raises(fv.UsageError, match="one frame"):
            list(fv.encrypt_frames(given, key.public_key, detector="none"))
    with pytest.raises(fv.Error, match="channels last"):
        list(fv.encrypt_frames(Tensor(planes[None]), key.public_key, detector="none"))
    [(masked, _)] = fv.encrypt_frames(Tensor(frame[None]), key.public_key, detector="none")
    assert masked.shape == frame.shape


@pytest.mark.parametrize(
    ("box_format", "box"),
    [
        ("xywh", (16, 8, 32, 8)),
        ("xyxy", (16, 8, 48, 16)),
        ("yxyx", (8, 16, 16, 48)),
        ("cxcywh", (32, 12, 32, 8)),
        ("rel_xywh", (0.25, 0.25, 0.5, 0.25)),
        ("rel_xyxy", (0.25, 0.25, 0.75, 0.5)),
        ("rel_yxyx", (0.25, 0.25, 0.5, 0.75)),
        ("rel_cxcywh", (0.5, 0.375, 0.5, 0.25)),
    ],
)
def test_boxes_are_read_in_their_format_and_refused_in_the_wrong_unit(key, box_format, box):
    def encrypt(**options):
        frames, boxes = [np.full((32, 64), 9, np.uint8)], [Tensor(np.array([box]))]
        return next(
            fv.encrypt_frames(frames, key.public_key, boxes=boxes, detector="none", **options)
        )

    expected = np.full((32, 64), 9)
    expected[8:16, 16:48] = 0
    assert np.array_equal(encrypt(box_format=box_format)[0], expected)
    wrong = {} if box_format.startswith("rel_") else {"box_format": f"rel_{box_format}"}
    with pytest.raises(fv.UsageError, match="box_format"):
        encrypt(**wrong)


def test_zones_in_shares_of_the_picture_are_refused(clip, key, tmp_path):
    with pytest.raises(fv.UsageError, match="give pixels"):
        fv.encrypt_video(clip, tmp_path / "v.mp4", key.public_key, conceal=[(0.2, 0.2, 0.5, 0.5)])


@pytest.mark.parametrize("detector", ["haar", "yunet"])
def test_frames_of_no_stated_order_are_safe_in_both(data, key, detector, monkeypatch):
    monkeypatch.setenv("FACEVEIL_MODELS", str(data / "models"))
    frames = np.maximum(decode(data / "clips/trio_walking.mp4")[:12], 1)
    labels = np.genfromtxt(data / "clips/trio_walking.boxes.csv", int, delimiter=",", names=True)
    for given in (frames, frames[..., ::-1]):
        masked = [one for one, _ in fv.encrypt_frames(given, key.public_key, detector=detector)]
        for frame, x, y, w, h in labels[labels["frame"] < 12][["frame", "x", "y", "w", "h"]]:
            assert (masked[frame][y : y + h, x : x + w] == 0).mean() >= 0.9


def test_without_the_model_nothing_falls_back_to_haar(clip, key, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEVEIL_MODELS", str(tmp_path))
    with pytest.raises(fv.Error, match=r"Put a copy.*haar"):
        fv.encrypt_video(clip, tmp_path / "v.mp4", key.public_key)
    with pytest.raises(fv.Error, match=r"Put a copy.*haar"):
        fv.encrypt_frames([], key.public_key)
    assert not list(tmp_path.iterdir())


def test_a_source_that_fails_loses_no_frame_and_a_stray_box_is_only_told(key, caplog):
    def camera():
        yield from np.full((5, 40, 40), 9, np.uint8)
        raise KeyboardInterrupt

    veiled, boxes = [], itertools.repeat([(-50, 10, 30, 30)])
    with pytest.raises(KeyboardInterrupt):
        for one in fv.encrypt_frames(camera(), key.public_key, boxes=boxes, detector="haar"):
            veiled.append(one)
    assert len(list(fv.decrypt_frames(veiled, key))) == 5
    assert caplog.text.count("wholly outside") == 1


def test_a_cancelled_recording_is_kept_and_what_may_show_a_face_is_told(
    clip, key, tmp_path, caplog
):
    options = {"detector": "none", "mask": "blur", "progress": lambda *_: 1 / 0}
    with pytest.raises(ZeroDivisionError):
        fv.encrypt_video(clip, tmp_path / "v.mp4", key.public_key, **options)
    assert (tmp_path / "v.mp4").stat().st_size > 1000
    assert "no face was found" in caplog.text
    assert "can let it be recognised" in caplog.text


def test_shape_and_margin_reach_the_masks(tmp_path):
    key = fv.SecretKey.generate("mlkem768")
    sample = Path(__file__).parents[2] / "samples/astronaut.mp4"

    def weight(name, **options):
        summary = fv.encrypt_video(
            sample, tmp_path / name, key.public_key, detector="haar", min_face=60, **options
        )
        assert 0 < summary.tracks < summary.faces
        return summary.bytes

    tight = weight("tight.mp4", margin=0, faces="raw")
    assert tight < weight("round.mp4", margin=0, faces="raw", shape="ellipse")
    with pytest.raises(fv.UsageError, match="margin"):
        weight("wide.mp4", margin=25)
