"""Galleries on arrays: in a file, with the key elsewhere, and behind the servers."""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

import faceveil as fv

DIM = 16


def faces(count, seed=0):
    return np.random.default_rng(seed).standard_normal((count, DIM))


def make(path, scheme, **options):
    key = fv.GallerySecretKey.generate(scheme)
    settings = fv.Settings(key.public_key, dim=DIM, threshold=7, **options)
    return key, fv.Gallery.create(path, settings, key)


def plain_search(settings, rows, ids, probes, top):
    x, y = settings.encode(probes, probes=True).astype(int), settings.encode(rows).astype(int)
    ternary = settings.encoding == "ternary"
    for probe, row in enumerate(x):
        best = {}
        for one, cost in zip(ids, -(y @ row) if ternary else (y != row).sum(1), strict=True):
            best[one] = min(cost, best.get(one, cost))
        for cost, one in sorted((cost, one) for one, cost in best.items())[:top]:
            yield (probe, one, -cost >= 7, -cost) if ternary else (probe, one, cost <= 7, cost)


@pytest.mark.parametrize("scheme", fv.GALLERY_SCHEMES)
def test_results_are_those_of_numpy_wherever_the_key_is(tmp_path, scheme):
    key, gallery = make(tmp_path / "g", scheme)
    rows, probes = faces(2100), np.vstack([faces(2), faces(2, seed=1)])
    ids = [f"p{row * 37 % 1500}" for row in range(len(rows))]
    gallery.enroll(rows, ids)
    holder = fv.KeyHolder(key, pickle.loads(pickle.dumps(gallery.settings)))
    keyless = fv.Gallery(tmp_path / "g", holder.answer)
    assert keyless.remove(["p37"]) == 2
    kept = [row for row, one in enumerate(ids) if one != "p37"]
    assert gallery.size() == (1499, len(kept))
    assert gallery.ids()["p0"] == 2

    expected = list(plain_search(gallery.settings, rows[kept], np.array(ids)[kept], probes, 25))
    for one in (gallery, keyless):
        assert one.identify(probes, top=25, scores=True) == expected
        assert one.identify(probes, scores=True) == expected[::25]
        claimed = expected[3::25]
        assert one.verify(probes, [row[1] for row in claimed], scores=True) == claimed
    assert gallery.identify(probes[0]) == [fv.Match(0, "p0", True)]


def test_calibration_on_real_embeddings_names_members_and_few_strangers(data, tmp_path):
    rows = fv.load_embeddings(data / "embeddings/facenet512.npy")
    labels = np.array(fv.load_labels(data / "embeddings/facenet512.labels.txt", rows))
    assert fv.load_pairs(data / "embeddings/facenet512.pairs.csv", rows)[:, 2].sum() == 600
    sample, strangers, members = (labels.astype(int) % 3 == part for part in range(3))
    key = fv.GallerySecretKey.generate("idface")
    settings = fv.Settings(key.public_key, calibrate=rows[sample], labels=labels[sample])
    assert settings.identify_threshold(1000) > settings.verify_threshold()
    gallery = fv.Gallery.create(tmp_path / "g", settings, key)
    gallery.enroll(rows[members], labels[members])
    assert [one.id for one in gallery.identify(rows[members])] == list(labels[members])
    assert np.mean([one.match for one in gallery.identify(rows[strangers])]) < 0.025


def test_any_table_of_numbers_will_do_and_others_change_nothing(tmp_path):
    key, gallery = make(tmp_path / "g", "kyber512")
    rows = np.round(faces(3) * 20)
    gallery.enroll(rows, ("a", "b", "c"))
    unaligned = np.frombuffer(b"x" + rows.astype("f4").tobytes(), "f4", offset=1).reshape(3, -1)
    wide = np.repeat(rows, 2, axis=1).astype("f4")
    for same in (
        rows.tolist(),
        rows.astype(">i2"),
        np.asfortranarray(rows),
        wide[:, ::2],
        unaligned,
    ):
        assert [one.score for one in gallery.verify(same, list("abc"), scores=True)] == [0, 0, 0]
    assert gallery.identify(rows[:0]) == []

    for kind, words, table, ids in [
        (fv.Error, "row 1: value 0 is NaN", [rows[0], rows[1] * np.nan], ["x", "y"]),
        (fv.Error, "not a table of numbers", [["1"] * DIM], ["x"]),
        (fv.Error, "not a table of numbers", [[1, 2], [3]], ["x", "y"]),
        (fv.Error, "not a table of numbers", rows * 1j, list("xyz")),
        (fv.Error, "shape", rows[None], ["x"]),
        (fv.Error, "3 rows, but there are 1 ids", rows, ["x"]),
        (TypeError, "incompatible", rows, "xyz"),
    ]:
        with pytest.raises(kind, match=words):
            gallery.enroll(table, ids)
    with pytest.raises(fv.UnknownId):
        gallery.remove(["a", "nobody"])
    with pytest.raises(fv.UsageError, match="everyone"):
        gallery.identify(rows, threshold=999)
    with pytest.raises(fv.UsageError, match="secret key"):
        fv.Gallery(tmp_path / "g").identify(rows)
    key.save(tmp_path / "k")
    with pytest.raises(fv.Error, match="key file"):
        fv.Gallery.create(tmp_path / "k.key", gallery.settings, overwrite=True)
    assert gallery.size() == (3, 3)


def test_a_key_holder_that_fails_or_is_another_gallerys_changes_nothing(tmp_path):
    key, gallery = make(tmp_path / "g", "idface")
    other_key, other = make(tmp_path / "h", "idface")
    gallery.enroll(faces(2), ["a", "b"])
    holder = fv.KeyHolder(key, gallery.settings)
    for kind, ask in [
        (fv.Refused, fv.KeyHolder(other_key, other.settings).answer),
        (ZeroDivisionError, lambda question: 1 / 0),
        (TypeError, lambda question: None),
        (fv.Error, lambda question: holder.answer(question)[:-1]),
        (fv.Error, lambda question: holder.answer(question[:-1])),
    ]:
        with pytest.raises(kind):
            fv.Gallery(tmp_path / "g", ask).remove(["a"])
        with pytest.raises(kind):
            fv.Gallery(tmp_path / "g", ask).identify(faces(1))
    fv.rekey(tmp_path / "g", key, other_key.public_key)
    assert [one.id for one in fv.Gallery(tmp_path / "g", other_key).identify(faces(2))] == [
        "a",
        "b",
    ]


def test_ctrl_c_cancels_an_enrolment_whole(tmp_path):
    _, gallery = make(tmp_path / "g", "idface")
    handled = []

    def handle(number, frame):
        handled.append(number)
        raise KeyboardInterrupt

    def interrupt(done, total):
        if done == 2048:
            os.kill(os.getpid(), signal.SIGINT)
            while not handled:
                time.sleep(0.01)

    before = signal.signal(signal.SIGINT, handle)
    with pytest.raises(KeyboardInterrupt):
        gallery.enroll(faces(9000), ["a"] * 9000, progress=interrupt)
    signal.signal(signal.SIGINT, before)
    assert gallery.size() == (0, 0)


@pytest.mark.parametrize("scheme", ["kyber512", "idface"])
def test_a_client_of_the_servers_gets_the_files_answers(tmp_path, scheme):
    key, gallery = make(tmp_path / "g", scheme)
    key.save(tmp_path / "k")
    subprocess.run(["faceveil-match", "certs", "certs", "--quiet"], cwd=tmp_path, check=True)
    with ExitStack() as stack:

        def serve(role, command, *options):
            words = ["faceveil-match", command, "g", "--tls", f"certs/{role}", "--log", role]
            words += ["--listen", "127.0.0.1:0", *options]
            server = subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
            stack.enter_context(server)
            stack.callback(server.kill)
            return next(line for line in server.stderr if "listening" in line).split()[-1]

        keys = serve("key-server", "serve-keys", "-i", "k.key")
        address = serve("gallery-server", "serve-gallery", "--key-server", keys)
        client = fv.Gallery.connect(address, tmp_path / "certs/admin", expected_key=key.public_key)
        client.enroll(faces(300), [str(row) for row in range(300)])
        assert client.remove(["1"]) == 1
        assert client.identify(faces(3), top=5) == gallery.identify(faces(3), top=5)
        assert client.verify(faces(2), ["0", "2"]) == [(0, "0", True, None), (1, "2", False, None)]
        with pytest.raises(fv.Refused, match="role"):
            fv.Gallery.connect(address, tmp_path / "certs/verifier").ids()

        door = fv.Gallery.connect(address, tmp_path / "certs/verifier")
        for manager in (client, gallery):
            with pytest.raises(fv.Locked, match="5 times in a row"):
                door.verify(faces(9)[3:], ["0"] * 6)
            manager.unlock(["0"], clients=["verifier"])
            assert door.verify(faces(1), ["0"])[0].match

        slow = serve("gallery-server", "serve-gallery", "--key-server", keys, "--rate", "2")
        with fv.Gallery.connect(slow, tmp_path / "certs/admin") as hasty:
            hasty.identify(faces(2))
            with pytest.raises(fv.RateLimited, match="2 probes a minute"):
                hasty.identify(faces(2))
    with pytest.raises(fv.Unreachable):
        client.size()


def test_a_gallery_is_a_container_of_ids_that_can_be_closed(tmp_path):
    with make(tmp_path / "g", "kyber512")[1] as gallery:
        assert gallery
        assert len(gallery) == 0
        gallery.enroll(faces(3), ["José", "b", "b"])
        assert len(gallery) == 2
        assert "Jose\u0301" in gallery
        assert not any(one in gallery for one in ("a", "", 7, None))
        assert gallery.duplicates(faces(2), ["c", "b"]) == [(0, "José", True, None)]
        gallery.rename("b", "c")
        gallery.remove_template("c", 1)
        assert [one.match for one in gallery.verify(faces(3)[1:], ["c", "c"])] == [False, True]
    with pytest.raises(fv.UsageError, match="closed"):
        len(gallery)


def test_a_signal_that_comes_too_late_says_so(tmp_path):
    key, gallery = make(tmp_path / "g", "idface")
    gallery.enroll(faces(2), ["a", "b"])
    holder = fv.KeyHolder(key, gallery.settings)

    def ask(question):
        os.kill(os.getpid(), signal.SIGINT)
        return holder.answer(question)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt, match="the ids are removed"):
        fv.Gallery(tmp_path / "g", ask).remove(["a"])
    signal.signal(signal.SIGINT, before)
    with pytest.raises(fv.UsageError, match="callback"):
        gallery.enroll(faces(1), ["c"], progress=lambda *_: gallery.size())
    assert gallery.ids() == {"b": 1}


@pytest.mark.parametrize("call", ["g.identify(x, progress=max)", "fv.SecretKey.generate()"])
def test_the_interpreter_exits_cleanly_while_a_daemon_thread_is_in_a_call(tmp_path, call):
    program = f"""
import threading, time, numpy as np, faceveil as fv
key, x = fv.GallerySecretKey.generate("idface"), np.random.randn(500, 16)
g = fv.Gallery.create("g", fv.Settings(key.public_key, dim=16, threshold=7), key)
g.enroll(x, ["a"] * 500)
def work():
    while True: {call}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
