"""Resuming a folder, and what a process with a secret key leaves behind."""

import os
import stat
import subprocess
import sys

import pytest

import faceveil as fv

QUICK = {"detector": "none", "conceal": [(8, 8, 16, 16)]}


def film(path, colour):
    source = ["-f", "lavfi", "-i", f"color={colour}:64x48:10:0.3"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *source, path], check=True)
    os.utime(path, (0, 0))


def test_a_file_is_done_only_for_its_own_content_key_and_options(tmp_path):
    card, veiled, key = tmp_path / "card", tmp_path / "veiled", fv.SecretKey.generate("mlkem768")
    source, recording = card / "C0001.mp4", veiled / "C0001.mp4"
    card.mkdir()
    film(source, "red")

    def encrypt(recipient=key.public_key, **options):
        run = fv.FolderRun(card, veiled, recipient, **QUICK | options)
        assert run.files == [(source, recording)]
        return run.encrypt(source)

    assert encrypt().frames == 3
    assert encrypt() is None
    first = recording.read_bytes()
    for other in ({"mask": "noise"}, {"recipient": fv.SecretKey.generate().public_key}):
        with pytest.raises(fv.Error, match="other recipients or with other options"):
            encrypt(**other)

    film(source, "blue")
    assert fv.plan_encryption(card, veiled) == [(source, recording, "stale")]
    with pytest.raises(fv.Error, match="no receipt"):
        encrypt()
    assert "C0001.older-1.mp4" in encrypt(overwrite=True).warnings[0]
    assert (veiled / "C0001.older-1.mp4").read_bytes() == first

    fv.decrypt_video(recording, tmp_path / "back.mp4", key)
    assert stat.S_IMODE((tmp_path / "back.mp4").stat().st_mode) == 0o600


def test_a_file_that_changes_while_it_is_read_gets_no_recording(tmp_path):
    source = tmp_path / "card" / "copying.mkv"
    source.parent.mkdir()
    film(source, "red")
    run = fv.FolderRun(source.parent, tmp_path / "out", fv.SecretKey.generate().public_key, **QUICK)
    with pytest.raises(fv.Error, match="changed while it was read"):
        run.encrypt(source, progress=lambda *_: source.touch())
    assert not list((tmp_path / "out").iterdir())
    assert run.encrypt(source).frames == 3


@pytest.mark.parametrize(
    ("statement", "dumpable"),
    [
        ("fv.PublicKey.load('k.pub')", 1),
        ("fv.SecretKey.load('k.key')", 0),
        ("fv.SecretKey.parse(open('k.key').read())", 0),
        ("fv.GallerySecretKey.generate()", 0),
    ],
)
def test_a_secret_key_ends_core_dumps(tmp_path, statement, dumpable):
    fv.SecretKey.generate().save(tmp_path / "k")
    script = f"import ctypes, faceveil as fv; {statement}; print(ctypes.CDLL(None).prctl(3))"
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert int(said) == dumpable  # 3 is PR_GET_DUMPABLE
