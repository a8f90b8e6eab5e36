"""What earlier releases stored still opens. Never make the files in frozen/ again: add others.

Their keys protect nothing. Git ignores NAME.key, so it is kept as NAME.secret, and the databases,
which are mostly zeros, are kept in gzip.
"""

import gzip
import http.client
import json
import os
import re
import shutil
import sqlite3
import subprocess
import threading
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

import faceveil as fv

TESTS = Path(__file__).parents[1]
SOURCE = TESTS / "apps/frozen/source.mkv"

# Each gallery had these rows enrolled under these ids: SIGNS under idface, and else BITS.
IDS = ["Ana", "Ben", "Zoë", "Zoë"]
BITS = np.repeat(np.eye(4, dtype=np.uint8), 8, axis=1)
SIGNS = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], np.float32)


class Folder(ExitStack):
    """Where frozen files are opened. It ends the programs that it has started."""

    def __init__(self, path):
        super().__init__()
        self.path = path
        np.save(path / "bits.npy", BITS)
        np.save(path / "signs.npy", SIGNS)
        (path / "words").write_text("open sesame\n")

    def thaw(self, name, *keys):
        """Brings a folder of frozen/, and the frozen key pairs of these schemes."""
        shutil.copytree(TESTS / "python/frozen" / name, self.path, dirs_exist_ok=True)
        for key in keys:
            for place in ["host/frozen", "gallery/frozen/keys"]:
                for file in (TESTS / place).glob(f"{key}.*"):
                    shutil.copy(file, self.path)
        for packed in list(self.path.rglob("*.gz")):
            packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
            packed.unlink()
        for secret in list(self.path.rglob("*.secret")):
            secret.rename(secret.with_suffix(".key")).chmod(0o600)

    def run(self, words, *more, status=0):
        command = [*words.split(), *more]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    def report(self, words, *more):
        return json.loads(self.run(words, *more, "--json"))

    def start(self, words):
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        self.last = self.enter_context(
            subprocess.Popen(words.split(), cwd=self.path, text=True, **streams)
        )
        self.callback(self.last.kill)
        watchdog = threading.Timer(120, self.last.kill)  # ends a wait for words that never come
        watchdog.start()
        self.callback(watchdog.cancel)

    def said(self, pattern):
        return next(found[1] for line in self.last.stderr if (found := re.search(pattern, line)))

    def serve(self, words):
        self.start(f"faceveil-match {words} --listen 127.0.0.1:0")
        return self.said(r"listening on (\S+)")

    def identify(self, gallery, probes, options):
        results = self.report(f"faceveil-match identify {gallery} {probes}.npy {options}")
        return [result["id"] for result in results["results"]]

    def pixels(self, name, pixel_format="yuv420p"):
        command = ["ffmpeg", "-v", "error", "-i", self.path / name, "-pix_fmt", pixel_format]
        return np.frombuffer(subprocess.check_output([*command, "-f", "rawvideo", "-"]), np.uint8)

    def read(self, name):
        return (self.path / name).read_bytes()


@pytest.fixture
def folder(tmp_path):
    with Folder(tmp_path) as made:
        yield made


def send(url, headers, body=None):
    """Returns the reply, and its body."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        target = url.split(parts.netloc, 1)[1]
        if body is None:
            connection.request("GET", target, headers=headers)
        else:
            kind = {"Content-Type": "application/json"}
            connection.request("POST", target, json.dumps(body), headers | kind)
        reply = connection.getresponse()
        return reply, reply.read()


@pytest.mark.parametrize("scheme", ["mlkem768", "newhope1024", "newhope2048"])
def test_an_unsigned_recording_of_format_2(folder, scheme):
    folder.thaw("recordings", scheme)
    report = folder.report(f"faceveil decrypt {scheme}.mp4 -i {scheme}.key -o back.mkv --lossless")
    assert (report["scheme"], report["frames"], report["faces"]) == (scheme, 3, 3)
    assert not report["claims_signature"]
    assert not np.array_equal(folder.pixels(f"{scheme}.mp4"), folder.pixels(SOURCE))
    assert np.array_equal(folder.pixels("back.mkv"), folder.pixels(SOURCE))


def test_resealed_photos(folder):
    """Both were sealed to newhope1024 first. The second was handed on without track 2."""
    folder.thaw("recordings", "mlkem768", "newhope1024")
    folder.run("faceveil decrypt resealed.png -i newhope1024.key -o back.png", status=3)
    folder.run("faceveil decrypt resealed.png -i mlkem768.key -o back.png")
    assert folder.read("back.png") == folder.read("original.png")

    report = folder.report("faceveil decrypt one-face.png -i mlkem768.key -o part.png")
    assert (report["derived_photo"], report["faces"], report["withheld_faces"]) == (True, 1, 1)
    expected, veiled, part = (
        folder.pixels(f"{name}.png", "rgb24").reshape(48, 64, 3).copy()
        for name in ["original", "one-face", "part"]
    )
    expected[24:40, 40:56] = veiled[24, 40]
    assert np.array_equal(part, expected)


@pytest.mark.parametrize(
    "words",
    [
        "decrypt veiled -o restored --lossless",
        "reseal veiled -o resealed -r mlkem768.second.pub",
    ],
)
def test_receipts_of_decrypt_and_reseal(folder, monkeypatch, words):
    folder.thaw("folders", "mlkem768")
    command = f"faceveil {words} -i mlkem768.key"
    assert "receipt" in folder.run(command, status=1)
    monkeypatch.setenv("FACEVEIL_RECEIPTS", str(folder.path / "receipts"))
    report = folder.report(command)
    assert (report["skipped"], report["processed"], report["failed"]) == (2, 0, 0)


def test_a_draft_of_a_review(folder):
    """It has each kind of correction."""
    folder.thaw("recordings", "mlkem768")
    folder.start("faceveil review mlkem768.mp4 -i mlkem768.key -o corrected.mp4 --no-browser")
    link = folder.said(r"(http://\S+)")
    site, token = link.split("/?token=")
    cookie = send(link, {})[0].getheader("Set-Cookie").split(";")[0]
    headers = {"Authorization": f"Bearer {token}", "Cookie": cookie}
    for name in ["save", "close"]:
        assert send(f"{site}/api/{name}", headers, {"revision": 0})[0].status == 200
    assert folder.last.wait(60) == 0

    changes = json.loads(folder.read("corrected.mp4.changes.json"))["changes"]
    assert (len(changes), changes[1]["note"]) == (12, "Zoë, at the door")
    rows = folder.run("faceveil inspect corrected.mp4 --regions").splitlines()[1:]
    zone = {f"{frame},8,8,16,16,1" for frame in range(3)}
    drawn = {"0,30,4,10,10,20", "1,40,4,10,10,20", "2,50,4,10,10,22"}
    assert set(rows) == zone | drawn | {"1,40,30,12,12,40", "2,40,30,12,12,40"}


def test_a_site_and_its_index_of_segments(folder):
    """Retention deletes the two segments in the index, and not the file that is like them."""
    folder.thaw("site", "mlkem768")
    door = folder.path / "recordings/door"
    files = folder.report("faceveil verify recordings -i mlkem768.key")["files"]
    assert [(file["frames"], file["faces"]) for file in files] == [(5, 5), (5, 5)]
    stranger = shutil.copy(min(door.glob("*.mp4")), door / "door-2020-01-01T000000Z.mp4")

    os.mkfifo(folder.path / "door.pipe")
    (folder.path / "site.toml").write_bytes(b"keep_gigabytes = 1e-6\n" + folder.read("site.toml"))
    folder.start("faceveil serve site.toml")
    assert folder.said(r"deleted (\d+)") == "2"
    assert set(door.rglob("*.mp4")) == {stranger}


def test_a_locked_signing_key(folder):
    folder.thaw("locked", "mlkem768")
    options = "-r mlkem768.pub -o signed.mp4 --detector none --conceal 8,8,16,16"
    folder.run(f"faceveil encrypt {options} --sign camera.key --passphrase-file words", SOURCE)
    signer = TESTS / "apps/frozen/signed/camera.pub"
    assert folder.report("faceveil verify signed.mp4 --signer", signer)["authentic"]


def test_a_locked_gallery_key(folder):
    folder.thaw("locked")
    options = "-r gallery.pub --encoding bits --dim 32 --threshold 2"
    folder.run(f"faceveil-match create new.db {options}")
    folder.run("faceveil-match enroll new.db bits.npy --id Ana")
    key = "-i gallery.key --passphrase-file words"
    assert folder.identify("new.db", "bits", key) == ["Ana"] * 4


@pytest.mark.parametrize("scheme", ["kyber1024", "lightsaber", "firesaber"])
def test_a_gallery_of_each_scheme(folder, scheme):
    folder.thaw("galleries", scheme)
    assert folder.identify(f"{scheme}.gallery", "bits", f"-i {scheme}.key") == IDS


@pytest.mark.parametrize(("scheme", "probes"), [("kyber768", "bits"), ("idface", "signs")])
def test_a_removal_still_refuses_the_backup_from_before_it(folder, scheme, probes):
    folder.thaw("galleries", scheme)
    gallery, key = f"{scheme}.gallery", f"-i {scheme}.key"
    assert folder.identify(gallery, probes, key) == ["Ana", None, "Zoë", "Zoë"]
    assert folder.identify(f"{scheme}.backup", probes, key) == IDS

    for file in list(folder.path.glob(f"{scheme}.backup*")):
        shutil.copy(file, file.with_name(file.name.replace("backup", "gallery")))
    assert "Ben" in folder.run(f"faceveil-match identify {gallery} {probes}.npy {key}", status=3)
    folder.run(f"faceveil-match remove {gallery} Ben {key}")
    assert folder.identify(gallery, probes, key) == ["Ana", None, "Zoë", "Zoë"]


@pytest.mark.parametrize("scheme", ["bfv", "ckks"])
def test_a_homomorphic_removal_still_refuses_the_backup(folder, scheme):
    pytest.importorskip("tenseal")
    from faceveil import homomorphic

    frozen, path = TESTS / "python/homomorphic/frozen", folder.path / f"{scheme}.gallery"
    key = homomorphic.SecretKey.load(frozen / f"{scheme}1.secret")
    shutil.copy(frozen / f"{scheme}1.gallery", path)
    # That gallery lacks its keys for computing, which the secret key makes anew.
    settings = homomorphic.Gallery(path).settings
    settings.key = key.public_key
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE settings SET settings = ?", (bytes(settings),))
    assert homomorphic.Gallery(path, key).verify([[1, 1, 1, 1]], ["Zoë"])[0].match

    folder.thaw("homomorphic")
    with pytest.raises(fv.Refused, match="Zoë"):
        homomorphic.Gallery(path, key).verify([[1, 1, 1, 1]], ["Zoë"])


def test_failed_attempts_still_count(folder):
    """Ana has failed four times in a row, which no time gives back. The fifth makes her wait."""
    folder.thaw("galleries", "kyber1024")
    token = "0123456789abcdef"
    (folder.path / "token").write_text(token)
    url = folder.serve("serve-http kyber1024.gallery -i kyber1024.key --token-file token")

    def claim(name):
        body = {"id": name, "embedding": BITS[2].tolist()}
        return send(f"{url}/v1/verify", {"Authorization": f"Bearer {token}"}, body)[0].status

    assert [claim(name) for name in ["Ben", "Ben", "Ana", "Ana"]] == [200, 200, 200, 423]


def test_shards_under_idface_with_homes(folder):
    pytest.importorskip("ray")
    from faceveil.cluster._manifest import Manifest

    folder.thaw("shards", "idface")
    manifest = Manifest.load(folder.path)
    assert (manifest.homes, manifest.templates, manifest.unfinished) == (["a", "b"], [3, 1], None)
    assert [manifest.shard_of(name) for name in IDS] == [0, 1, 0, 0]
    shards = [manifest.shard_path(folder.path, shard).name for shard in manifest.shards]
    assert [folder.identify(shard, "signs", "-i idface.key") for shard in shards] == [
        ["Ana", None, "Zoë", "Zoë"],
        [None, "Ben", None, None],
    ]


def test_a_tls_authority_issues_and_remembers_whom_it_revoked(folder):
    folder.thaw("tls")
    add = "faceveil-match certs certs --role verify --add"
    assert "revoked for good" in folder.run(add, "door-2", status=1)
    folder.run(add, "door-3")
    trust = "-no_check_time -CAfile certs/door-1/authority.crt"
    folder.run(f"openssl verify {trust} certs/door-3/identity.crt")


@pytest.mark.skipif(
    not datetime(2026, 12, 31, 13, tzinfo=UTC)
    < datetime.now(UTC)
    < datetime(2036, 12, 31, tzinfo=UTC),
    reason="the frozen identities are not in date, and none can last over ten years",
)
def test_tls_identities_and_a_key_servers_settings(folder):
    folder.thaw("tls")
    folder.thaw("galleries", "kyber768")
    keys = folder.serve("serve-keys kyber768.settings.json -i kyber768.key --tls certs/key-server")
    address = folder.serve(
        f"serve-gallery kyber768.gallery --tls certs/gallery-server --key-server {keys}"
    )
    verify = f"faceveil-match verify {address} bits.npy --id Zoë -r kyber768.pub --tls"
    results = folder.report(verify, "certs/door-1")["results"]
    assert [result["match"] for result in results] == [False, False, True, True]
    assert "revoked" in folder.run(verify, "certs/door-2", status=3)
    folder.run(f"faceveil-match list {address} --tls certs/door-1", status=3)


def test_an_authoritys_own_key_and_a_devices_private_key(folder):
    folder.thaw("puf", "mlkem768")
    folder.run("faceveil-puf export authority.db --public-key -o again.pub")
    assert folder.read("again.pub") == folder.read("authority.pub")
    folder.run("faceveil-puf check authority.db mldsa44.pub")

    folder.run("faceveil-puf export authority.db --key 1 --certificate -o mldsa44.cert")
    options = "-r mlkem768.pub -o signed.mp4 --detector none --conceal 8,8,16,16"
    folder.run(f"faceveil encrypt {options} --sign mldsa44.key", SOURCE)
    for signer in ["authority.pub", "mldsa44.pub"]:
        assert folder.report("faceveil verify signed.mp4 --signer", signer)["authentic"]
