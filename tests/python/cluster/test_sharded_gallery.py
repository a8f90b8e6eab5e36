"""A sharded gallery against a single one with the same people, while nodes live and die."""

import fcntl
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import faceveil
from faceveil import Error, Gallery, GallerySecretKey, Refused, Settings, UnknownId, UsageError

pytest.importorskip("ray")
from faceveil.cluster import ShardedGallery
from faceveil.cluster._manifest import Manifest
from faceveil.cluster._nodes import Survey

FROZEN = Path(__file__).parent / "frozen"
DIM = 64
FACES = np.random.default_rng(1).normal(size=(400, DIM)).astype(np.float32)


def photos(people, seed, noise=0.35):
    people = list(people)
    return FACES[people] + np.random.default_rng(seed).normal(0, noise, (len(people), DIM))


def names(people):
    return [f"person {person}" for person in people]


def rows(matches):
    return [(found.probe, found.id, found.match, found.score) for found in matches]


class Pair:
    """The same gallery twice: in shards, and in one file."""

    def __init__(self, folder, scheme, **options):
        self.key, self.folder = GallerySecretKey.generate(scheme), folder / "sharded"
        self.key.save(folder / "k")
        self.key_file = folder / "k.key"
        people = [*range(200, 400)] * 2
        # At the default rate, verify's threshold would bound that of identify at these sizes.
        self.settings = Settings(
            self.key.public_key, calibrate=photos(people, 2), labels=names(people), fmr=0.001
        )
        self.single = Gallery.create(folder / "single.db", self.settings, self.key)
        self.sharded = ShardedGallery.create(self.folder, self.settings, self.key_file, **options)
        # Strangers, members, and faces so blurred that they lie near the threshold.
        self.probes = np.vstack([photos(range(110, 130), 3), photos(range(120), 4, noise=1.3)])
        self.enroll(photos(range(120), 5), names(range(120)))

    def enroll(self, table, ids):
        self.single.enroll(table, ids)
        self.sharded.enroll(table, ids)

    def file(self, shard):
        return Manifest.load(self.folder).shard_path(self.folder, shard)

    def agree(self):
        assert self.sharded.size() == self.single.size()
        assert self.sharded.ids() == self.single.ids()
        self.identify(top=3, scores=True)

    def identify(self, probes=None, **options):
        probes = self.probes[::5] if probes is None else probes
        found = rows(self.sharded.identify(probes, **options))
        assert found == rows(self.single.identify(probes, **options))
        return found

    @contextmanager
    def stalled(self, shard):
        """Calls reach the shard, but wait there. It may still be read."""
        with self.file(shard).with_suffix(".lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield


@pytest.fixture(scope="module", params=["kyber512", "idface"])
def pair(request, running, tmp_path_factory):
    running.revive()
    running.await_free_gpu()
    made = Pair(tmp_path_factory.mktemp("pair"), request.param, shards=3)
    with made.sharded:
        yield made


@pytest.mark.parametrize("top", [1, 4, 500])
@pytest.mark.parametrize("scores", [False, True])
def test_identify_equals_the_single_gallery(pair, top, scores):
    found = pair.identify(top=top, scores=scores)
    assert {match for _, _, match, _ in found} == {False, True}


def test_a_result_is_true_only_for_members(pair):
    member, stranger = photos([7], 6), photos([150], 6)
    assert pair.sharded.verify(member, names([7]))
    assert pair.sharded.identify(member)
    assert not pair.sharded.verify(stranger, names([7]))
    assert not pair.sharded.identify(stranger, top=2, scores=True)


def test_rows_of_another_model_reach_no_shard(pair):
    people = range(130, 136)
    with pytest.raises(Error, match="these faces do not fit"):
        pair.sharded.enroll(photos(people, 6) + 2, names(people))
    with pytest.raises(Error, match="row 1: it does not fit"):
        pair.sharded.identify([FACES[0], np.ones(DIM)])
    pair.agree()


def test_the_threshold_is_that_of_the_whole_gallery(pair):
    loose = pair.settings.identify_threshold(pair.sharded.size()[1] // 3)
    assert pair.identify(pair.probes) != rows(pair.single.identify(pair.probes, threshold=loose))
    pair.identify(threshold=loose)


def test_beta_is_passed_on(pair):
    if pair.settings.encoding == "ternary":
        assert pair.identify(beta=16, scores=True) != pair.identify(scores=True)
        pair.identify(beta=16)
        # With one value, a third of all strangers have the highest score there is.
        assert not any(match for _, _, match, _ in pair.identify(beta=1, top=3, scores=True))
    else:
        with pytest.raises(UsageError):
            pair.sharded.identify(pair.probes, beta=16)


def test_ties_across_shards_go_to_the_first_id(pair):
    twins = ["\U0001f600", "\uff21", "é", "b", "B", "a b", "a", "Z"]
    assert len({pair.sharded.shard_of(twin) for twin in twins}) == 3
    pair.enroll(FACES[[150] * len(twins)], twins)
    for top in (1, 3, 8):
        found = pair.identify(FACES[150], top=top)
        assert [id for _, id, _, _ in found] == sorted(twins, key=str.encode)[:top]


def test_an_id_has_one_shard_however_it_is_spelt(pair):
    pair.enroll(photos([151] * 3, 6), ["Zoe\u0308 N", " Zoë N ", "Zoë\u00a0N"])
    assert pair.sharded.ids()["Zoë N"] == 3
    pair.identify(FACES[151], top=3, scores=True)
    assert pair.sharded.remove(["Zoe\u0308 N", "person 7", "person 8"]) == 5
    pair.single.remove(["Zoë N", "person 7", "person 8"])
    pair.agree()


@pytest.mark.parametrize("options", [{}, {"scores": True}, {"threshold": 5}])
def test_verify_equals_the_single_gallery(pair, options):
    probes, claims = photos(range(20, 60), 7), names([*range(20, 40), *range(20, 40)])
    assert rows(pair.sharded.verify(probes, claims, **options)) == rows(
        pair.single.verify(probes, claims, **options)
    )


def test_bad_input_changes_no_shard(pair):
    table, ids = photos(range(130, 140), 8), names(range(130, 140))
    broken = table.copy()
    broken[9, 3] = np.nan
    for arguments, message in [
        ((broken, ids), "row 9"),
        ((table, [*ids[:9], " "]), "row 9: the id is empty"),
        ((table, ids[:9]), "10 rows, but 9 ids"),
        ((table[:, 1:], ids), "63"),
    ]:
        with pytest.raises(Error, match=message):
            pair.sharded.enroll(*arguments)
    with pytest.raises(UnknownId, match="nobody"):
        pair.sharded.remove([*names(range(20, 30)), "nobody"])
    with pytest.raises(UnknownId, match=r"row 9: .*nobody"):
        pair.sharded.verify(table, [*names(range(20, 29)), "nobody"])
    with pytest.raises(TypeError):
        pair.sharded.remove("person 20")
    with pytest.raises(UsageError):
        pair.sharded.identify(table, top=0)
    pair.agree()


@pytest.mark.parametrize("kind", ["enroll", "remove"])
def test_a_change_that_was_broken_off_is_made_once(pair, monkeypatch, kind):
    people = range(140, 150)
    arguments = (photos(people, 9), names(people)) if kind == "enroll" else (names(people),)
    save = Manifest.save

    def die_before_the_commit(manifest, folder):
        if not manifest.unfinished:
            raise KeyboardInterrupt
        save(manifest, folder)

    with monkeypatch.context() as patch:
        patch.setattr(Manifest, "save", die_before_the_commit)
        with pytest.raises(KeyboardInterrupt):
            getattr(pair.sharded, kind)(*arguments)
    with pytest.raises(Error, match=f"unfinished {kind}"):
        pair.sharded.identify(pair.probes)
    with pytest.raises(Error, match=f"unfinished {kind}"):
        pair.sharded.enroll(photos(people, 10), names(people))
    assert getattr(pair.sharded, kind)(*arguments) == getattr(pair.single, kind)(*arguments)
    pair.agree()


def test_a_shard_that_was_changed_on_its_own_is_refused(pair):
    alone = Gallery(pair.file(1), pair.key)
    alone.enroll(FACES[160], ["stowaway"])
    with pytest.raises(Refused, match="changed on its own"):
        pair.sharded.identify(pair.probes)
    alone.remove(["stowaway"])
    pair.agree()


def test_shards_take_the_gpu_and_other_work_does_not_wait_for_it(pair, machines, wait, caplog):
    wait(lambda: machines.ray.available_resources().get("GPU", 0) < 1)
    assert [node.gpus for node in Survey(gpus=True).live_nodes()] == [0, 0, 0]
    assert "other work holds 1 of the 1 GPUs" in caplog.text


def test_a_search_outlives_its_node_and_its_key_holder(pair, machines, background, wait):
    assert machines.holding("a", str(pair.folder))
    (key_actor,) = machines.key_actors()
    key_actor.suspend()  # so that the shards stop in mid-search
    search = background(pair.identify, top=4, scores=True)
    wait(lambda: machines.holding("a", ".lock"))
    machines.kill("a")
    key_actor.kill()
    assert len(search()) == 4 * len(pair.probes[::5])
    pair.agree()


def test_an_enrolment_outlives_its_node(machines, tmp_path, background, wait):
    pair = Pair(tmp_path, "idface", shards=2)
    with pair.sharded:
        doomed = 0 if machines.holding("a", pair.file(0).name) else 1
        other = Gallery(pair.file(1 - doomed))
        before = other.size()
        with pair.stalled(doomed):
            enrolment = background(pair.enroll, photos(range(140), 11), names(range(140)))
            wait(lambda: other.size() != before)
            machines.kill("a")
        enrolment()
        assert pair.sharded.size() == (140, 260)
        pair.agree()


def test_a_shard_on_a_dead_nodes_own_disk_stops_the_answers(machines, tmp_path, background, wait):
    pair = Pair(tmp_path, "kyber512", shards=2, homes=["a", "b"], key_node="head")
    table, ids = photos(range(140), 12), names(range(140))
    with pair.sharded:
        other = Gallery(pair.file(1))
        before = other.size()
        with pair.stalled(0):
            enrolment = background(pair.sharded.enroll, table, ids)
            wait(lambda: other.size() != before)
            machines.kill("a")
        with pytest.raises(Error, match=r"shard 0 .* node 'a'.* unfinished enroll"):
            enrolment()
        with pytest.raises(Error, match="unfinished enroll"):
            pair.sharded.identify(pair.probes)

        machines.revive()
        pair.enroll(table, ids)
        assert pair.sharded.size() == (140, 260)
        pair.agree()

        machines.kill("a")
        with pytest.raises(Error, match=r"shard 0 .* node 'a'"):
            pair.sharded.identify(pair.probes)
        with pytest.raises(Error, match=r"shard 0 .* node 'a'"):
            pair.sharded.enroll(table, ids)
        living = next(person for person, id in enumerate(ids) if pair.sharded.shard_of(id) == 1)
        assert pair.sharded.verify(FACES[living], [ids[living]])[0].match


@pytest.fixture
def frozen(tmp_path):
    return shutil.copytree(FROZEN / "v1", tmp_path / "v1")


def test_the_first_format_opens_and_its_unfinished_change_can_be_abandoned(machines, frozen):
    """Shard 1 has its part of a last enrolment, which is "Eve". Shard 0 never got "Dov"."""
    bits = np.repeat(np.eye(8, dtype=np.uint8), 4, axis=1)
    with ShardedGallery(frozen, FROZEN / "v1.secret") as gallery:
        with pytest.raises(Error, match="unfinished enroll"):
            gallery.size()
        assert gallery.abandon() == [0]
        assert gallery.abandon() == []
        assert gallery.ids() == {"Ana": 1, "Ben": 1, "Eve": 1, "Zoë": 2}
        found = [match.id for match in gallery.identify(bits[:6])]
        assert found == ["Ana", "Ben", "Zoë", "Zoë", None, "Eve"]
        claims = ["Ana", "Ben", "Zoë", "Eve"]
        assert [match.match for match in gallery.verify(bits[:4], claims)] == [True] * 3 + [False]
    with pytest.raises(UsageError, match="closed"):
        gallery.size()


def test_a_missing_shard_is_not_made_anew(machines, frozen):
    lost = Manifest.load(frozen).shard_path(frozen, 0)
    lost.unlink()
    with pytest.raises(Error, match=r"shard 0 .* is missing"):
        ShardedGallery(frozen)
    assert not lost.exists()


def test_a_rotation_of_the_key_must_reach_every_shard(machines, frozen, tmp_path):
    old, new = GallerySecretKey.load(FROZEN / "v1.secret"), GallerySecretKey.generate("saber")
    new.save(tmp_path / "new", passphrase="open sesame")
    (tmp_path / "words").write_text("open sesame\n")
    first, second = sorted(frozen.glob("*.db"))
    faceveil.rekey(first, old, new.public_key)
    with pytest.raises(Refused, match="not the other shards'"):
        ShardedGallery(frozen)
    faceveil.rekey(second, old, new.public_key)
    with ShardedGallery(
        frozen, tmp_path / "new.key", passphrase_file=tmp_path / "words"
    ) as gallery:
        gallery.enroll(np.repeat(np.eye(8, dtype=np.uint8), 4, axis=1)[4:6], ["Dov", "Eve"])
        assert gallery.size() == (5, 6)
        assert gallery.identify([1] * 4 + [0] * 28)[0].id == "Ana"


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        ({"version": 2}, Error, "version 2"),
        ({"format": "other"}, Error, "not the manifest"),
        ({"templates": []}, Refused, "damaged"),
        ({"templates": [1, "2"]}, Refused, "damaged"),
        ({"homes": ["a"]}, Refused, "damaged"),
        ({"id": "../elsewhere"}, Refused, "damaged"),
        ({"unfinished": {}}, Refused, "damaged"),
    ],
)
def test_a_bad_manifest_is_named(frozen, edit, error, message):
    manifest = frozen / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | edit))
    with pytest.raises(error, match=message):
        ShardedGallery(frozen)


def test_a_failed_creation_leaves_nothing_in_the_way(machines, frozen, tmp_path):
    key, folder = GallerySecretKey.generate("kyber512"), tmp_path / "new"
    settings = Settings(key.public_key, dim=8)
    with pytest.raises(Error, match="not empty"):
        ShardedGallery.create(frozen, settings, shards=2)
    with pytest.raises(UsageError, match="shards"):
        ShardedGallery.create(folder, settings, shards=0)
    with pytest.raises(UsageError, match="never sent"):
        ShardedGallery.create(folder, settings, key, shards=1)
    with pytest.raises(Error, match="node 'nowhere'"):
        ShardedGallery.create(folder, settings, shards=1, homes=["nowhere"])
    with pytest.raises(Refused, match="the key of"):
        ShardedGallery.create(folder, settings, FROZEN / "v1.secret", shards=1)
    with pytest.raises(Error, match=r"manifest\.json"):
        ShardedGallery(folder)
    with ShardedGallery.create(folder, settings, shards=1) as gallery:
        assert gallery.size() == (0, 0)
        gallery.enroll(FACES[:2, :8], ["a", "b"])
        assert gallery.remove(["a"]) == 1
        with pytest.raises(UsageError, match="secret key"):
            gallery.identify(FACES[:2, :8])


def test_stored_twins_are_removed_from_every_shard(machines, tmp_path):
    manifest = Manifest("0" * 16, [4, 4], None)
    manifest.save(tmp_path)
    for shard in manifest.shards:
        twins = Path(__file__).parents[2] / "gallery/frozen/twins1.gallery"
        shutil.copy(twins, manifest.shard_path(tmp_path, shard))
    with ShardedGallery(tmp_path, gpus=False) as gallery:
        assert gallery.remove(["Ana"]) == 6
        assert list(gallery.ids()) == ["Bo\u200e"]
