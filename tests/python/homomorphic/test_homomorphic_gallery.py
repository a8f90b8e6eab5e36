import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import faceveil
from faceveil import homomorphic
from faceveil.homomorphic import server
from faceveil.homomorphic.store import Store


def told(results):
    return [(result.probe, result.id, result.match) for result in results]


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_a_reopened_gallery_verifies_and_identifies(gallery, path, key, photos):
    assert path.stat().st_mode & 0o777 == 0o600
    reopened = homomorphic.Gallery(path, key)
    results = reopened.verify(photos[1, :2], ["ana", "eva"])
    results += reopened.identify(photos[1, 2:4], top=3)
    assert told(results) == [
        (0, "ana", True),
        (1, "eva", False),
        (0, "eva", True),
        (1, None, False),
    ]
    assert all(type(result) is faceveil.Match and result.score is None for result in results)


def test_it_answers_as_the_librarys_gallery_does(gallery, tmp_path, photos):
    key = faceveil.GallerySecretKey.generate()
    settings = faceveil.Settings(key.public_key, calibrate=photos[0], fmr=1e-5)
    library = faceveil.Gallery.create(tmp_path / "kyber.db", settings, key)
    library.enroll(photos[0, :3], ["ana", "ben", "eva"])

    def story(one):
        one.enroll(photos[0, [3, 4, 0]], [" Zoe\u0308", "ben", "x'); DROP TABLE templates; --"])
        return [
            list(one.ids().items()),
            told(one.identify(photos[1, [0, 4, 9]], top=1)),
            told(one.verify(photos[1, [3, 1, 4, 5]], ["Zoë", "ben", "ben", "ben"])),
            one.remove(["ben", "ben", "x'); DROP TABLE templates; --"]),
            one.remove([]),
            one.size(),
        ]

    assert story(gallery) == story(library)


def test_ranks_and_ties_hold_across_batches(path, key, settings, photos, monkeypatch):
    monkeypatch.setattr(server, "BATCH", 2)
    gallery = homomorphic.Gallery.create(path, settings, key)
    gallery.enroll(photos[0, [0, 5, 0, 6, 0, 0]], ["😀", "far", "\uff21", "Z", "Z", "a"])
    steps = []
    results = gallery.identify(
        photos[0, 0], top=9, scores=True, progress=lambda *s: steps.append(s)
    )
    assert steps == [(2, 6), (4, 6), (6, 6)]
    assert [result.id for result in results] == ["Z", "a", "\uff21", "😀", "far"]
    assert [result.match for result in results] == [True] * 4 + [False]
    assert told(gallery.identify(photos[0, 0], top=2)) == [(0, "Z", True), (0, "a", True)]


def test_a_distance_at_the_threshold_matches(gallery, key, photos):
    probe, claim = photos[0, :1], ["ana"]
    assert gallery.verify(probe, claim, threshold=np.int64(0))[0].match
    (far,) = gallery.verify(probe, ["ben"], scores=True)
    assert gallery.verify(probe, ["ben"], threshold=far.score + 1e-4)[0].match
    assert not gallery.verify(probe, ["ben"], threshold=far.score - 1e-4)[0].match


def test_an_empty_gallery_with_no_threshold(path, key, photos):
    gallery = homomorphic.Gallery.create(path, homomorphic.Settings(key.public_key, dim=100), key)
    assert gallery.size() == (0, 0)
    assert told(gallery.identify(photos[0, 0], scores=True)) == [(0, None, False)]
    with pytest.raises(faceveil.UsageError, match="no threshold"):
        gallery.identify(photos[0, 0])


def test_three_roles_exchange_only_bytes(path, key, settings, photos):
    homomorphic.Gallery.create(path, settings)
    holder = homomorphic.KeyHolder(key, homomorphic.Settings.parse(bytes(settings)))
    keeper = homomorphic.GalleryServer(path, holder.answer)
    client = homomorphic.Client(homomorphic.Settings.parse(bytes(keeper.settings)))
    templates, probes = client.encrypt(photos[0, :2]), client.encrypt(photos[1, 1:3])
    keeper.enroll(templates, ["ana", "ben"])
    assert told(keeper.identify(probes)) == [(0, "ben", True), (1, None, False)]
    for options in {"scores": True}, {"threshold": 1}:
        with pytest.raises(faceveil.UsageError, match="to itself"):
            keeper.verify(probes, ["ben", "ben"], **options)
    with pytest.raises(faceveil.Refused, match="copy of a stored"):
        keeper.verify(templates[:1], ["ana"])


def test_bad_messages_are_refused(gallery, path, key, other_key, settings, photos):
    keeper = homomorphic.GalleryServer(path, lambda question: b"yes")
    (good,) = homomorphic.Client(settings).encrypt(photos[0, 5])
    others = homomorphic.Settings(other_key.public_key, dim=100)
    (foreign,) = homomorphic.Client(others).encrypt(photos[0, 5])
    garbage = homomorphic.envelope.pack("template", {"settings": settings.fingerprint}, [b"x"])
    for bad in foreign, garbage, good[:-1], homomorphic.envelope.pack("template", {}):
        with pytest.raises(faceveil.Refused, match="row 1"):
            keeper.enroll([good, bad], ["a", "b"])
    assert keeper.size() == (3, 3)
    with pytest.raises(faceveil.Error, match="is no answer"):
        keeper.identify([good])
    with pytest.raises(faceveil.Error, match="'question' is needed"):
        homomorphic.KeyHolder(key, settings).answer(good)
    with pytest.raises(faceveil.Refused, match="another key"):
        homomorphic.GalleryServer(path, homomorphic.KeyHolder(other_key, others).answer).identify(
            []
        )


def test_bad_input_changes_nothing(gallery, photos):
    row, two = photos[0, 5], ["a", "b"]

    def cancel(done, total):
        if done == total:
            raise KeyboardInterrupt

    for rows, ids, message in [
        ([row, row * np.nan], two, "row 1: .*NaN"),
        ([row, row * 0], two, "row 1: .*zero"),
        ([row[1:], row[1:]], two, "99 values"),
        ([row, row[1:]], two, "one length"),
        ([row, row * 1j], two, "real numbers"),
        ([[row, row]], two, "3 axes"),
        ([row], two, "1 rows, but 2 ids"),
        ([row] * 3, two, "more rows"),
        ([row, row], ["a", " "], "row 1: .*empty"),
    ]:
        with pytest.raises(faceveil.Error, match=message):
            gallery.enroll(rows, ids)
    with pytest.raises(TypeError):
        gallery.enroll([row, row], "ab")
    with pytest.raises(KeyboardInterrupt):
        gallery.enroll([row, row], two, progress=cancel)
    with pytest.raises(faceveil.UnknownId):
        gallery.remove(["ana", "nobody"])
    with pytest.raises(faceveil.UnknownId, match="row 1"):
        gallery.verify([row, row], ["ana", "nobody"])
    for options in {"top": 0}, {"threshold": float("nan")}:
        with pytest.raises(faceveil.UsageError):
            gallery.identify(row, **options)
    assert gallery.ids() == {"ana": 1, "ben": 1, "eva": 1}


def test_only_comparing_needs_the_key(gallery, path, other_key, photos):
    keyless = homomorphic.Gallery(path)
    keyless.enroll(photos[0, 3], ["dan"])
    assert keyless.remove(["ana"]) == 1
    with pytest.raises(faceveil.UsageError, match="secret key"):
        keyless.identify(photos[1, 3])
    with pytest.raises(faceveil.Refused, match=other_key.fingerprint):
        homomorphic.Gallery(path, other_key)


def test_removal_leaves_no_byte(gallery, path, photos):
    gallery.enroll(photos[0, 3:5], ["Forget Me", "dan"])
    ((ciphertext,),) = sql(path, "SELECT ciphertext FROM templates WHERE id = 'Forget Me'")
    traces = [b"Forget Me"] + [ciphertext[at : at + 24] for at in range(500, 60_000, 2000)]
    assert sum(trace in path.read_bytes() for trace in traces) > 25
    gallery.remove(["Forget Me"])
    for file in path.parent.iterdir():
        assert not any(trace in file.read_bytes() for trace in traces)


def test_removal_leaves_no_byte_in_a_write_ahead_log(gallery, path, settings, photos):
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM templates")
        gallery.enroll(photos[0, 3:4], ["Forget Me"])
        gallery.remove(["Forget Me"])
        assert not any(b"Forget Me" in file.read_bytes() for file in path.parent.iterdir())
        with pytest.raises(faceveil.Error, match="-wal"):
            homomorphic.Gallery.create(path, settings, overwrite=True)


def test_a_restored_backup_readmits_nobody(gallery, path, photos):
    backup = path.read_bytes()
    gallery.remove(["ana"])
    path.write_bytes(backup)
    with pytest.raises(faceveil.Refused, match="'ana' was removed since"):
        gallery.verify(photos[1, :1], ["ana"])
    with pytest.raises(faceveil.Refused, match="'ana' was removed since"):
        gallery.identify(photos[1, :1])
    gallery.remove(["ana"])
    assert not gallery.identify(photos[1, :1])


def test_a_removed_template_can_be_enrolled_again(gallery, path, photos):
    store = Store(path)
    (templates,) = store.batches(8, "ana")
    gallery.remove(["ana"])
    store.add(templates)
    assert gallery.verify(photos[1, :1], ["ana"])


def test_stored_twins_go_with_their_id(gallery, path, photos):
    store = Store(path)
    ((_, ciphertext),) = next(store.batches(1, "ana"))
    store.add([("ana\u200b", ciphertext), ("zoe\u2060", ciphertext)])
    assert gallery.verify(photos[1, :1], ["zoe\u2060"])
    with pytest.raises(faceveil.Error, match="invisible"):
        gallery.enroll(photos[1, :1], ["zoe\u2060"])
    gallery.remove(["ana", "zoe"])
    assert list(gallery.ids()) == ["ben", "eva"]


def test_files_that_are_not_this_gallery(gallery, path, key, other_key, settings, photos):
    with pytest.raises(faceveil.Error, match="exists"):
        homomorphic.Gallery.create(path, settings)
    with pytest.raises(faceveil.Refused):
        homomorphic.Gallery.create(path, settings, other_key, overwrite=True)
    assert gallery.size() == (3, 3)

    copy = path.with_name("copy.db")
    with pytest.raises(faceveil.Error, match="no such file"):
        homomorphic.Gallery(copy)
    for statement, message in [
        ("PRAGMA user_version = 2", "newer faceveil"),
        ("PRAGMA application_id = 1", "not a CKKS or BFV"),
        ("UPDATE templates SET id = 'eve' WHERE id = 'ana'", "'eve' fails its checksum"),
        ("DELETE FROM settings", "damaged"),
    ]:
        shutil.copy(path, copy)
        sql(copy, statement)
        with pytest.raises(faceveil.Error, match=message):
            homomorphic.Gallery(copy, key).identify(photos[1, 0])

    others = homomorphic.Settings(other_key.public_key, dim=100)
    homomorphic.Gallery.create(path, others, overwrite=True)
    with pytest.raises(faceveil.Refused, match="replaced"):
        gallery.enroll(photos[0, 5], ["late"])
