"""The distances are right, and they are all that the key holder is given."""

import numpy as np
import pytest

import faceveil
from faceveil import homomorphic
from faceveil.homomorphic import cipher, seal
from faceveil.homomorphic.messages import Question


def tolerance(key):
    return 1e-4 if key.scheme == "ckks" else 0


@pytest.mark.parametrize("model", ["dlib128", "facenet512"])
def test_real_distances_equal_the_plain_ones(data, model, key, path):
    rows = np.load(data / "embeddings" / f"{model}.npy").astype(float)
    pairs = np.loadtxt(data / "embeddings" / f"{model}.pairs.csv", int, delimiter=",", skiprows=1)
    a, b, _ = pairs[:: len(pairs) // 40].T
    settings = homomorphic.Settings(key.public_key, calibrate=rows, fmr=1e-3)
    gallery = homomorphic.Gallery.create(path, settings, key)
    ids = [f"pair {n}" for n in range(len(a))]
    gallery.enroll(rows[b], ids)
    results = gallery.verify(rows[a], ids, scores=True)

    plain = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    if key.scheme == "bfv":
        plain = sum(plain >= np.percentile(plain, share, axis=0) for share in (25, 50, 75))
    wanted = ((plain[a] - plain[b]) ** 2).sum(axis=1)
    assert np.abs([result.score for result in results] - wanted).max() <= tolerance(key)
    assert [result.match for result in results] == list(wanted <= settings.verify_threshold())
    assert {result.match for result in results} == {True, False}


@pytest.mark.parametrize("dim", [2, seal.MAX_DIM])
def test_the_least_and_the_greatest_distance(key, path, dim):
    row = np.ones(dim)
    gallery = homomorphic.Gallery.create(path, homomorphic.Settings(key.public_key, dim=dim), key)
    gallery.enroll(row, ["a"])
    scores = [result.score for result in gallery.verify([row, -row], ["a", "a"], scores=True)]
    assert scores == [0, 4 if key.scheme == "ckks" else 9 * dim]


def overheard(path, key, settings, probe):
    """The questions that reach the key holder in one search."""
    holder, heard = homomorphic.KeyHolder(key, settings), []

    def ask(question):
        heard.append(question)
        return holder.answer(question)

    homomorphic.Gallery(path, ask).identify(probe)
    return heard


def test_every_slot_that_the_key_holder_decrypts_is_the_whole_distance(
    gallery, path, key, settings, photos
):
    heard = overheard(path, key, settings, photos[1, 0])
    ciphertexts = [part for question in heard for part in Question.parse(question).distances]
    wanted = ((settings.encode(photos[0, :3]) - settings.encode(photos[1, 0])) ** 2).sum(axis=1)
    for ciphertext, distance in zip(ciphertexts, wanted, strict=True):
        slots = cipher.Decryptor(key).slots(ciphertext)
        if key.scheme == "ckks":
            assert len(slots) == seal.DEGREE // 2
            assert np.abs(slots - 2 * distance).max() < 1e-7
        else:
            assert slots.tolist() == [distance] * seal.DEGREE
    assert not any(b'"ana"' in question for question in heard)


def test_the_noise_of_ckks_does_not_show_where_two_faces_differ():
    key = homomorphic.SecretKey.generate("ckks")
    encryptor, comparer = cipher.Encryptor(key.public_key), cipher.Comparer(key.public_key)
    decryptor = cipher.Decryptor(key)
    spike, spread = np.eye(512)[0], np.full(512, 512**-0.5)

    def noise(probe, template):
        distance = comparer.distance(encryptor.encrypt(probe), encryptor.encrypt(template))
        return decryptor.slots(distance).std()

    # Rounding a ciphertext leaves this in each slot, whatever it holds: a third of s is zero.
    scale = seal.CKKS_SCALE**2 / seal.PRIMES["ckks"][1]
    rounding = seal.DEGREE * (2 / 3 / 12) ** 0.5 / scale
    for pair in (spike, spike), (spike, -spike), (spread, -spread):
        assert noise(*pair) == pytest.approx(rounding, rel=0.12)


def test_the_same_comparison_never_gives_the_same_ciphertext(key):
    encryptor, comparer = cipher.Encryptor(key.public_key), cipher.Comparer(key.public_key)
    probe, template = (encryptor.encrypt(np.array([1, 0])) for _ in range(2))
    assert comparer.distance(probe, template) != comparer.distance(probe, template)


def test_the_key_holder_refuses_what_is_no_distance(key, other_key):
    template = cipher.Encryptor(key.public_key).encrypt(np.array([1, 0]))
    with pytest.raises(faceveil.Refused, match="not a distance"):
        cipher.Decryptor(key).distance(template)
    again = cipher.Encryptor(key.public_key).encrypt(np.array([1, 0]))
    distance = cipher.Comparer(key.public_key).distance(template, again)
    with pytest.raises(faceveil.Refused, match="not a distance"):
        cipher.Decryptor(other_key).distance(distance)
