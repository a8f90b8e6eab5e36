import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import faceveil
from faceveil import homomorphic


def test_saved_keys_load_and_are_never_overwritten(gallery, path, key, other_key, photos):
    name = path.with_name("office.v1")
    secret, public = Path(f"{name}.key"), Path(f"{name}.pub")
    key.save(name)
    assert secret.stat().st_mode & 0o777 == 0o600
    assert homomorphic.PublicKey.load(public) == key.public_key
    public.unlink()
    with pytest.raises(faceveil.Error, match="never overwritten"):
        other_key.save(name)
    assert set(path.parent.iterdir()) == {path, secret}
    loaded = homomorphic.SecretKey.load(secret)
    assert homomorphic.Gallery(path, loaded).verify(photos[1, 0], ["ana"])[0].match


def test_nothing_public_holds_the_secret(gallery, path, key, settings):
    piece = key.secret[2000:2032]
    assert not any(piece in data for data in (bytes(settings), path.read_bytes()))
    assert repr(key) == f"SecretKey(scheme={key.scheme!r})"


def test_bad_key_files(key, tmp_path):
    key.save(tmp_path / "k")
    good = (tmp_path / "k.key").read_bytes()
    for data, message in [
        (b"", "is no secret key"),
        (good[:-1], "damaged"),
        (good[:15] + b"\2" + good[16:], "newer faceveil"),
        ((tmp_path / "k.pub").read_bytes(), "'public key'"),
    ]:
        (tmp_path / "bad").write_bytes(data)
        with pytest.raises(faceveil.Error, match=message):
            homomorphic.SecretKey.load(tmp_path / "bad")
    with pytest.raises(faceveil.Error, match="cannot read"):
        homomorphic.PublicKey.load(tmp_path / "absent")
    with pytest.raises(faceveil.Error, match="cannot write"):
        key.save(tmp_path / "absent" / "k")
    with pytest.raises(faceveil.UsageError, match="ckks or bfv"):
        homomorphic.SecretKey.generate("kyber512")


@pytest.mark.parametrize("scheme", homomorphic.SCHEMES)
def test_version_1_still_opens(scheme, path):
    """Never make these files again. Their keys protect nothing."""
    frozen = Path(__file__).parent / "frozen"
    key = homomorphic.SecretKey.load(frozen / f"{scheme}1.secret")
    shutil.copy(frozen / f"{scheme}1.gallery", path)
    # The keys for computing, of 1.8 MB, were left out; the secret key makes them anew.
    settings = homomorphic.Gallery(path).settings
    assert settings.key == key.public_key
    settings.key = key.public_key
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE settings SET settings = ?", (bytes(settings),))

    # The row 1, 1, 1, 1 was enrolled, with the default cuts and a threshold of 2.
    gallery = homomorphic.Gallery(path, key)
    results = gallery.identify([[1, 1, 1, -1]], scores=True)
    assert [(result.id, result.match, result.score) for result in results] == [
        ("Zoë", True, 1.0) if scheme == "ckks" else ("Zoë", False, 9)
    ]


def test_a_public_key_of_version_1_still_encrypts_and_computes(path):
    """Both schemes have one layout, and a file has 1.9 MB."""
    frozen = Path(__file__).parent / "frozen"
    public = homomorphic.PublicKey.load(frozen / "bfv1.pub")
    settings = homomorphic.Settings(public, dim=4, threshold=2)
    homomorphic.Gallery.create(path, settings).enroll([[1, 1, 1, 1]], ["Zoë"])
    gallery = homomorphic.Gallery(path, homomorphic.SecretKey.load(frozen / "bfv1.secret"))
    assert gallery.verify([[1, 1, 1, -1]], ["Zoë"], scores=True)[0].score == 9


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dim": 1},
        {"dim": 2049},
        {"dim": 8.5},
        {"dim": 8, "fmr": 0},
        {"dim": 8, "threshold": -1},
        {"dim": 8, "labels": ["a"]},
    ],
)
def test_bad_settings(key, options):
    with pytest.raises(faceveil.UsageError):
        homomorphic.Settings(key.public_key, **options)


def test_thresholds_survive_storage_and_tighten_with_size(key, settings, photos):
    again = homomorphic.Settings.parse(bytes(settings))
    assert bytes(again) == bytes(settings)
    assert settings.identify_threshold(1) == again.verify_threshold()
    assert settings.identify_threshold(10**6) < settings.verify_threshold()
    given = homomorphic.Settings(key.public_key, dim=8, threshold=3)
    assert (given.verify_threshold(), given.identify_threshold(99)) == (3, 3)
    assert homomorphic.Settings(key.public_key, calibrate=photos[0, :6]).verify_threshold() is None
    with pytest.raises(faceveil.Error, match="60 rows, but there are 1 labels"):
        homomorphic.Settings(key.public_key, calibrate=photos[0], labels=["a"])


@pytest.mark.parametrize("model", ["dlib128", "facenet512"])
def test_the_calibrated_rate_holds_for_other_people(data, model, key):
    rows = np.load(data / "embeddings" / f"{model}.npy")
    people = np.loadtxt(data / "embeddings" / f"{model}.labels.txt", int)
    fit = people % 2 == 0
    labels = people[fit].astype(str).tolist()
    settings = homomorphic.Settings(key.public_key, calibrate=rows[fit], labels=labels)
    vectors, others = settings.encode(rows[~fit]).astype(float), people[~fit]
    squares = (vectors**2).sum(axis=1)
    distances = (squares[:, None] + squares - 2 * vectors @ vectors.T)[others[:, None] < others]
    assert 4e-5 < (distances <= settings.verify_threshold()).mean() < 2.5e-4
