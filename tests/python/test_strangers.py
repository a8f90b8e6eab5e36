"""No stranger passes: not by a result's truth, a wrong calibration, or the default rate."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import faceveil as fv
from faceveil import homomorphic

DIM = 64


class Scheme:
    def __init__(self, name):
        self.name = name
        self.module = homomorphic if name in homomorphic.SCHEMES else fv
        kind = homomorphic.SecretKey if self.module is homomorphic else fv.GallerySecretKey
        self.key = kind.generate(name)

    def settings(self, sample=None, **options):
        return self.module.Settings(self.key.public_key, calibrate=sample, **options)

    def gallery(self, path, sample=None, **options):
        return self.module.Gallery.create(path, self.settings(sample, **options), self.key)


@pytest.fixture(scope="module", params=["saber", "idface", *homomorphic.SCHEMES])
def scheme(request):
    return Scheme(request.param)


def noise(rows, dim, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim))


def names(rows):
    return [str(row) for row in range(len(rows))]


def real(data, model):
    """One photo each of a sample of people, and of as many others."""
    rows = np.load(data / "embeddings" / f"{model}.npy")
    first = np.unique(np.loadtxt(data / "embeddings" / f"{model}.labels.txt"), return_index=True)[1]
    return rows[first[0:800:2]], rows[first[1:800:2]]


def test_a_result_is_true_only_if_every_probe_matched(scheme, tmp_path):
    gallery = scheme.gallery(tmp_path / "g", noise(300, DIM))
    ana, bo, stranger = noise(3, DIM, seed=1)
    gallery.enroll([ana, bo], ["ana", "bo"])
    assert gallery.verify(ana, ["ana"])
    assert gallery.identify([ana, bo], top=2, scores=True)
    for failed in (
        gallery.verify(stranger, ["ana"]),
        gallery.verify(bo, ["ana"], scores=True),
        gallery.identify(stranger),
        gallery.identify(stranger, top=2, scores=True),
    ):
        assert not failed
        assert not failed[0]
        assert not any(failed)
        assert not pickle.loads(pickle.dumps(failed))
    mixed = gallery.verify([ana, stranger], ["ana", "bo"])
    assert mixed == [(0, "ana", True, None), (1, "bo", False, None)]
    assert [bool(one) for one in (mixed, mixed.copy(), mixed[1:], mixed[:0])] == [False] * 4
    assert mixed[:1]
    assert not gallery.verify(np.empty((0, DIM)), [])


def test_new_galleries_let_in_one_stranger_in_ten_thousand(scheme):
    sample = noise(300, DIM)
    usual, named, old = (
        scheme.settings(sample, **options).verify_threshold()
        for options in ({}, {"fmr": 1e-4}, {"fmr": 1e-3})
    )
    assert usual == named != old


def test_a_stored_rate_is_kept(scheme):
    settings = scheme.settings(noise(300, DIM), fmr=1e-3)
    stored = bytes(settings) if scheme.module is homomorphic else settings.text
    assert scheme.module.Settings.parse(stored).verify_threshold() == settings.verify_threshold()


@pytest.mark.parametrize("model", ["dlib128", "facenet512"])
def test_a_calibration_on_random_numbers_takes_no_face(scheme, data, model, tmp_path):
    _, faces = real(data, model)
    sample = noise(400, faces.shape[1])
    scheme.gallery(tmp_path / "g", sample)
    gallery = scheme.module.Gallery(tmp_path / "g", scheme.key)
    with pytest.raises(fv.Error, match="looks like random numbers"):
        gallery.enroll(faces[0], ["ana"])

    sample *= np.linalg.norm(faces[0]) / np.linalg.norm(sample[0])
    gallery = scheme.gallery(tmp_path / "h", sample)
    with pytest.raises(fv.Error, match="these faces do not fit"):
        gallery.enroll(faces, names(faces))
    assert gallery.size() == (0, 0)


def test_one_row_of_another_model_is_refused_and_the_right_ones_pass(scheme, data, tmp_path):
    sample, faces = real(data, "dlib128")
    gallery = scheme.gallery(tmp_path / "g", sample)
    gallery.enroll(faces[:12] * 50, names(faces[:12]))
    assert gallery.verify(faces[:2], ["0", "1"])
    rotated = faces[0] @ np.linalg.qr(noise(128, 128))[0]
    average = (sample / np.linalg.norm(sample, axis=1, keepdims=True)).mean(axis=0)
    for row in rotated, real(data, "facenet512")[1][0, :128], np.ones(128), average:
        with pytest.raises(fv.Error, match="row 1: it does not fit the gallery's calibration"):
            gallery.enroll([faces[20], row], ["a", "b"])
        with pytest.raises(fv.Error, match="row 0: it does not fit"):
            gallery.verify(row, ["0"])
        with pytest.raises(fv.Error, match="row 0: it does not fit"):
            gallery.identify(row)


def test_misfits_that_came_one_at_a_time_let_nobody_in(scheme, data, tmp_path):
    _, faces = real(data, "dlib128")
    gallery = scheme.gallery(tmp_path / "g", real(data, "facenet512")[0][:, :128])
    for row in range(4):
        gallery.enroll(faces[row], [str(row)])
    for stranger in faces[4:7]:
        with pytest.raises(fv.Error, match="the enrolled faces do not fit"):
            gallery.verify(stranger, ["0"])
        with pytest.raises(fv.Error, match="the enrolled faces do not fit"):
            gallery.identify(stranger)


def test_a_threshold_for_a_centred_model_takes_no_uncentred_faces(scheme, data, tmp_path):
    threshold = scheme.settings(noise(300, 128)).verify_threshold()
    gallery = scheme.gallery(tmp_path / "g", dim=128, threshold=threshold)
    faces = real(data, "dlib128")[1][:10]
    with pytest.raises(fv.Error, match="these faces do not fit"):
        gallery.enroll(faces, names(faces))


@pytest.mark.parametrize("model", ["dlib128", "facenet512"])
@pytest.mark.parametrize("people", [25, 400])
def test_other_people_of_the_right_model_fit(scheme, data, model, people):
    sample, faces = real(data, model)
    settings = scheme.settings(sample[:people])
    assert settings.verify_threshold() is not None
    for size in 3, 16, 400:
        for some in np.array_split(faces, len(faces) // size):
            assert settings.check(some, names(some)) is None


def test_a_bfv_gallery_of_the_first_release_is_judged_by_its_cuts(data, tmp_path):
    sample, faces = real(data, "dlib128")
    scheme = Scheme("bfv")
    stored = bytes(scheme.gallery(tmp_path / "g", sample).settings)
    with homomorphic.envelope.unpack("settings", stored, "them") as (fields, parts):
        older = {name: value for name, value in fields.items() if name != "profile"}
        stored = homomorphic.envelope.pack("settings", older, parts)
    with closing(sqlite3.connect(tmp_path / "g")) as database, database:
        database.execute("UPDATE settings SET settings = ?", (stored,))
    gallery = homomorphic.Gallery(tmp_path / "g")
    gallery.settings.check(faces)
    with pytest.raises(fv.Error, match="does not fit"):
        gallery.enroll(faces[0, ::-1], ["ana"])
