"""This folder's reader was written from docs/formats/ alone, to show that those pages suffice.

It judges only whole files. Change it from the pages, never from the C++ source.
"""

import functools
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from dilithium_py.ml_dsa import ML_DSA_44

from . import keys, signatures
from .container import Recording, raw_face
from .notation import Refused
from .packets import DERIVED, ORIGINAL, WITHHELD, open_all
from .photos import Photo
from .statements import authenticate, check_series

TESTS = Path(__file__).resolve().parents[2]
KEYS, FROZEN = TESTS / "host/frozen", TESTS / "apps/frozen"
SIGNED = FROZEN / "signed"
SCHEMES = ["mlkem768", "newhope1024", "newhope2048"]
CAMERA, AUTHORITY = (keys.read(SIGNED / name)[1] for name in ["camera.pub", "authority.pub"])
COPY = ["-map", "0", "-c", "copy"]


@functools.cache
def identity(scheme):
    return keys.identity(KEYS / f"{scheme}.secret")


def faceveil(*arguments):
    return subprocess.run(["faceveil", "--quiet", *arguments]).returncode


def ffmpeg(*arguments, input=b""):
    return subprocess.check_output(["ffmpeg", "-v", "error", *arguments], input=input)


def load(path):
    return Recording(path.read_bytes())


def replaced(file, old, new):
    assert file.count(old) == 1 and len(old) == len(new) and old != new
    return file.replace(old, new)


def flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def assert_pixels(faces, source):
    video, size = ffmpeg("-i", source, "-f", "rawvideo", "-"), 64 * 48 * 3 // 2
    assert faces
    for index, r, face in faces:
        if r.codec:
            form = ["-f", "image2pipe", "-frame_size", str(len(face)), "-s", f"{r.w}x{r.h}"]
            codec = ["-c:v", "ffv1" if r.codec == 1 else "mjpeg"]
            face = ffmpeg(*form, *codec, "-i", "-", "-f", "rawvideo", "-", input=face)
        expected = raw_face(video[index * size :][:size], 64, 48, r)
        error = max(abs(a - b) for a, b in zip(face, expected, strict=True))
        assert error <= (16 if r.codec == 2 else 0)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_format_1(scheme):
    assert identity(scheme).pk == keys.read(KEYS / f"{scheme}.pub")[1]
    packets = load(FROZEN / f"{scheme}.mp4").packets
    assert [p.format for p in packets] == [1, 1, 1]
    assert_pixels(open_all(packets, identity(scheme)), FROZEN / "source.mkv")


@pytest.mark.parametrize("name", ["mlkem768.jpg", "newhope1024.png", "newhope2048.jpg"])
def test_photos(name):
    photo = Photo((FROZEN / "photos" / name).read_bytes())
    assert photo.unchanged
    assert photo.open(identity(Path(name).stem)) == (FROZEN / "photos/original.jpg").read_bytes()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Has sound, pixels that are not square, and enough frames for three statements."""
    path = tmp_path_factory.mktemp("source") / "source.mp4"
    picture, sound = "testsrc2=s=64x48:r=30000/3003:d=4.5,setsar=4/3", "sine=r=44100:d=4.5"
    ffmpeg("-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", sound, path)
    return path


def encrypt(source, output, scheme, *options):
    zones = ["--detector", "none", "--conceal", "8,6,18,14", "--conceal", "52,40,12,8"]
    key = KEYS / f"{scheme}.pub"
    assert faceveil("encrypt", source, "-o", output, "-r", key, *zones, *options) == 0


@pytest.mark.parametrize("scheme", SCHEMES)
def test_fresh_recording_and_its_copy(scheme, source, tmp_path):
    fresh, copy = tmp_path / "fresh.mp4", tmp_path / "copy.mp4"
    encrypt(source, fresh, scheme, "--faces", "raw", "--sign", SIGNED / "camera.secret")
    ffmpeg("-i", fresh, *COPY, copy)
    for recording in load(fresh), load(copy):
        assert [t.handler for t in recording.tracks] == [b"vide", b"soun", b"meta"]
        assert len(authenticate(recording, CAMERA)) == 3
    assert [s.data for s in load(copy).data.samples] == [s.data for s in load(fresh).data.samples]
    faces = open_all(load(copy).packets, identity(scheme))
    assert len(faces) == 2 * 45
    assert_pixels(faces, source)


def test_unsigned_recording_for_a_second_locked_key(source, tmp_path):
    fresh, second = tmp_path / "fresh.mp4", KEYS / "mlkem768.second.pub"
    encrypt(source, fresh, "mlkem768", "--faces", "raw", "-r", second)
    key = keys.identity(second.with_suffix(".locked"), b"frozen key")
    assert_pixels(open_all(load(fresh).packets, key), source)
    with pytest.raises(Refused, match="unsigned"):
        authenticate(load(fresh), CAMERA)


def test_a_grant_keeps_the_statements_and_the_chosen_faces(tmp_path):
    signed, grant = load(SIGNED / "signed.mp4"), load(SIGNED / "grant.mp4")
    ffmpeg("-i", SIGNED / "grant.mp4", *COPY, tmp_path / "copy.mp4")
    assert authenticate(load(tmp_path / "copy.mp4"), CAMERA) == authenticate(signed, CAMERA)
    assert {p.format for p in signed.packets + grant.packets} == {2}
    assert authenticate(grant, CAMERA) == authenticate(signed, CAMERA)
    before = open_all(signed.packets, identity("mlkem768"))
    after = open_all(grant.packets, identity("newhope1024"))
    assert {r.state for _, r, _ in after} == {ORIGINAL, DERIVED, WITHHELD}
    for (_, _, original), (_, record, face) in zip(before, after, strict=True):
        assert (face == original) == (record.state == ORIGINAL)
        assert (face == b"") == (record.state == WITHHELD)


def test_segments():
    files = {}
    for path in sorted((SIGNED / "segments").iterdir()):
        assert len(open_all(load(path).packets, identity("mlkem768"))) == 6
        files[path.name] = authenticate(load(path), AUTHORITY)
    check_series(files)
    (a, first), (b, second) = files.items()
    for series, why in [
        ({a: first}, "is missing"),
        ({b: second}, "is missing"),
        ({a: second, b: first}, "another's name"),
        ({a: first, b: [second[0]._replace(before=bytes(32))]}, "broken chain"),
    ]:
        with pytest.raises(Refused, match=why):
            check_series(series)


def test_certificates_and_revocations():
    file = (SIGNED / "segments/gate-000000.mp4").read_bytes()
    certificate = (SIGNED / "gate.cert").read_bytes()
    assert signatures.certified(AUTHORITY, certificate)[1] == "gate"
    revocations = signatures.revoked(AUTHORITY, (SIGNED / "revoked.list").read_bytes())
    with pytest.raises(Refused, match="revoked signer"):
        authenticate(Recording(file), AUTHORITY, revocations)
    with pytest.raises(Refused, match="unknown signer"):
        authenticate(Recording(file), CAMERA)
    with pytest.raises(Refused, match="wrong signature"):
        signatures.certified(AUTHORITY, replaced(certificate, b"gate", b"door"))


@pytest.mark.parametrize("track", [0, 1], ids=["picture", "sound"])
def test_a_changed_sample(track):
    file = (SIGNED / "signed.mp4").read_bytes()
    sample = Recording(file).tracks[track].samples[0].data
    with pytest.raises(Refused, match="a sample was changed"):
        authenticate(Recording(replaced(file, sample, flipped(sample))), CAMERA)


@pytest.mark.parametrize("name, scheme", [("signed.mp4", "mlkem768"), ("grant.mp4", "newhope1024")])
@pytest.mark.parametrize("part, why", [("sealed", "sealed bytes"), ("commitment", "wrong MAC")])
def test_a_changed_face(name, scheme, part, why):
    file = (SIGNED / name).read_bytes()
    old = next(getattr(r, part) for p in Recording(file).packets for r in p.records if r.sealed)
    with pytest.raises(Refused, match=why):
        open_all(Recording(replaced(file, old, flipped(old))).packets, identity(scheme))


def test_another_face_sealed_by_a_recipient():
    file, key = (SIGNED / "signed.mp4").read_bytes(), identity("mlkem768")
    packet = Recording(file).packets[0]
    kr, record = packet.keys(key.open_header(packet.header))[1][0], packet.records[0]
    other = AESGCM(kr).encrypt(bytes(12), flipped(key.open_record(kr, record)), None)
    with pytest.raises(Refused, match="wrong commitment"):
        open_all(Recording(replaced(file, record.sealed, other)).packets, key)


def test_signed_photo():
    file = (SIGNED / "signed.jpg").read_bytes()
    Photo(file).authenticate(CAMERA)
    assert Photo(file).open(identity("mlkem768")) == (FROZEN / "photos/original.jpg").read_bytes()
    changed = Photo(flipped(file[:-4]) + file[-4:])
    assert Photo(file).unchanged and not changed.unchanged
    with pytest.raises(Refused, match="the photo was changed"):
        changed.authenticate(CAMERA)


@pytest.mark.parametrize("name", ["signed.mp4", "signed.jpg"])
@pytest.mark.parametrize("damage, code", [(0, 0), (1, 3)], ids=["right", "flipped"])
def test_faceveil_judges_the_signatures_of_dilithium_py(name, damage, code, tmp_path):
    pk, sk = ML_DSA_44.key_derive(keys.read(SIGNED / "camera.secret")[1])
    assert pk == CAMERA
    file = (SIGNED / name).read_bytes()
    if name == "signed.jpg":
        context, messages = b"faceveil photo", [Photo(file).signature]
    else:
        context = b"faceveil statement"
        messages = [p.statement for p in Recording(file).packets if p.statement]
    assert messages
    for signed in messages:
        message = signatures.verified(pk, context, signed)
        signature = bytearray(ML_DSA_44.sign(sk, message, context))
        signature[100] ^= damage
        file = replaced(file, signed, message + signature)
    (tmp_path / name).write_bytes(file)
    assert faceveil("verify", tmp_path / name, "--signer", SIGNED / "camera.pub") == code
