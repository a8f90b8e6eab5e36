"""serve-http, as a caller in any language meets it."""

import base64
import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import pytest

import faceveil as fv

DIM = 64
TOKEN = "0123456789abcdef0123456789abcdef"


def face(seed):
    return np.random.default_rng(seed).standard_normal(DIM).tolist()


class Site(ExitStack):
    """A folder with staff.db, office.key, certs/ and token."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        (folder / "token").write_text(TOKEN + "\r\n")
        self.run("keygen", "-o", "office")
        self.run("create", "staff.db", "-r", "office.pub", "--dim", DIM, "--threshold", 10)
        self.run("certs", "certs")

    def run(self, *words, check=True):
        command = ["faceveil-match", *map(str, words)]
        return subprocess.run(command, cwd=self.folder, check=check, capture_output=True, text=True)

    def start(self, *words):
        command = ["faceveil-match", *map(str, words), "--listen", "127.0.0.1:0"]
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        self.last = self.enter_context(
            subprocess.Popen(command, cwd=self.folder, text=True, **streams)
        )
        self.callback(self.last.kill)
        return self.said("listening on").split()[-1]

    def said(self, words):
        return next(line for line in self.last.stderr if words in line)

    def servers(self, *options):
        keys = self.start("serve-keys", "staff.db", "-i", "office.key", "--tls", "certs/key-server")
        self.keys = self.last
        tls = ["--tls", "certs/gallery-server"]
        return self.start("serve-gallery", "staff.db", *tls, "--key-server", keys, *options)

    def gateway(self, gallery, *options):
        return Caller(self.start("serve-http", gallery, "--token-file", "token", *options))

    def gateway_as(self, identity, address):
        return self.gateway(address, "--tls", f"certs/{identity}", "-r", "office.pub")


class Caller:
    def __init__(self, url):
        self.url, self.token, self.trust = url, TOKEN, None

    def __call__(self, method, path, body=None):
        host = urlsplit(self.url).netloc
        if self.trust:
            connection = http.client.HTTPSConnection(host, context=self.trust)
        else:
            connection = http.client.HTTPConnection(host)
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        connection.request(method, path, text, {"Authorization": f"Bearer {self.token}"})
        with connection.getresponse() as reply:
            return reply.status, json.load(reply)

    def fails(self, method, path, body=None):
        status, answer = self(method, path, body)
        return status, answer.get("reason")


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as made:
        yield made


@pytest.fixture(params=["file", "servers"])
def admin(site, request):
    if request.param == "file":
        return site.gateway("staff.db", "-i", "office.key")
    return site.gateway_as("admin", site.servers())


def test_the_manuals_curl_commands_enrol_verify_and_remove(root, site, admin):
    manual = (root / "docs/gateway.md").read_text()
    script = re.search(r"## With curl.*?```sh\n(.*?)```", manual, re.DOTALL)[1]
    (site.folder / "ana.json").write_text(json.dumps(face(1)))
    done = subprocess.run(
        ["bash", "-ec", script.replace("http://127.0.0.1:7452", admin.url)],
        cwd=site.folder,
        env=os.environ | {"no_proxy": "*"},
        check=True,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == re.findall(r"^# (\{.*)", script, re.MULTILINE)
    assert '{"id":"Ana Ruiz","match":true}' in done.stdout


def test_ids_stay_text_and_faces_stay_apart(admin):
    odd = 'a/b+c ?#%2F"é'
    assert admin("POST", "/v1/people", {"id": odd, "embedding": face(1)}) == (201, {"id": odd})
    assert admin("POST", "/v1/verify", {"id": odd, "embedding": face(2)})[1]["match"] is False
    stranger = {"id": None, "match": False, "ids": [], "complete": True}
    assert admin("POST", "/v1/identify", {"embedding": face(2)}) == (200, stranger)
    twin = {"id": "twin", "embedding": face(1)}
    assert admin.fails("POST", "/v1/people", twin | {"unique": True}) == (409, "duplicate")
    assert admin("POST", "/v1/people", twin)[0] == 201
    assert admin("POST", "/v1/identify", {"embedding": face(1), "top": 5})[1]["ids"] == [
        odd,
        "twin",
    ]
    assert admin("DELETE", "/v1/people/" + quote(odd, safe=""))[1] == {"id": odd, "templates": 1}
    assert admin.fails("DELETE", "/v1/people/twin?template=2") == (400, "malformed")
    assert admin.fails("DELETE", "/v1/people/nobody") == (404, "unknown-id")

    for body, expected in [
        ("[" * 100_000, 400),
        ({"id": "twin"}, 400),
        ({"id": "twin", "embedding": face(1)[1:]}, 400),
        ({"id": "twin", "embedding": face(1), "threshold": 999}, 400),
        ({"id": "twin", "embedding": [0] * DIM}, 409),
        ({"id": "twin", "embedding": [1e300] * DIM}, 409),
        ({"id": "twin", "photo": "AAAA"}, 409),
        ({"id": "twin", "photo": "A_-A"}, 400),
        ({"id": "nobody", "embedding": face(1)}, 404),
    ]:
        assert admin("POST", "/v1/verify", body)[0] == expected, body


def test_schemathesis_finds_no_fault(site):
    url = site.gateway_as("admin", site.servers()).url
    command = [Path(sys.executable).with_name("schemathesis"), "run", url + "/openapi.json"]
    command += [
        "-H",
        f"Authorization: Bearer {TOKEN}",
        "--checks",
        "all",
        "-n",
        "20",
        "--seed",
        "1",
    ]
    done = subprocess.run(
        command, cwd=site.folder, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("token", "length", "status"), [(TOKEN, 16_000_001, 413), ("no", 99, 401)])
def test_a_body_is_refused_before_it_is_sent(site, token, length, status):
    url = urlsplit(site.gateway("staff.db", "-i", "office.key").url)
    with socket.create_connection((url.hostname, url.port)) as connection:
        headers = f"Authorization: Bearer {token}\r\nContent-Length: {length}\r\n"
        connection.sendall(f"POST /v1/verify HTTP/1.1\r\n{headers}\r\n".encode())
        assert connection.recv(12) == f"HTTP/1.1 {status}".encode()


def test_a_refusal_reaches_a_client_that_sends_its_whole_body_first(site):
    caller = site.gateway("staff.db", "-i", "office.key")
    assert caller("POST", "/v1/verify", " " * 17_000_000)[0] == 413


def test_a_head_without_an_end_is_cut_off(site):
    url = urlsplit(site.gateway("staff.db", "-i", "office.key").url)
    with socket.create_connection((url.hostname, url.port)) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\n" + b"A: b\r\n" * 10_000 + b"\r\n")
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_a_client_that_dawdles_does_not_keep_it_from_stopping(site):
    caller = site.gateway("staff.db", "-i", "office.key")
    url = urlsplit(caller.url)
    with socket.create_connection((url.hostname, url.port)) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nA: ")
        assert caller("GET", "/health")[0] == 200
        site.last.terminate()
        while site.last.poll() is None:
            with suppress(OSError):
                connection.sendall(b"b")
            with suppress(subprocess.TimeoutExpired):
                site.last.wait(0.05)
    assert site.last.returncode == 0


def test_it_keeps_its_certificates_roles_and_limits(site):
    address = site.servers("--rate", 8)
    site.gateway_as("admin", address)("POST", "/v1/people", {"id": "ana", "embedding": face(1)})
    door = site.gateway_as("verifier", address)
    assert door.fails("GET", "/v1/people") == (403, "refused")
    assert door.fails("POST", "/v1/identify", {"embedding": face(1)}) == (403, "refused")
    guess = {"id": "ana", "embedding": face(2)}
    statuses = [door("POST", "/v1/verify", guess)[0] for _ in range(12)]
    assert (statuses[:6], statuses[-1]) == ([200] * 5 + [423], 429)

    assert door("GET", "/health") == (200, {"healthy": True})
    other = site.gateway_as("admin", address)
    site.keys.kill()
    site.keys.wait()
    assert other.fails("POST", "/v1/verify", guess) == (503, "unreachable")


def test_a_file_has_budgets_too(site):
    door = site.gateway("staff.db", "-i", "office.key", "--client-misses", 2)
    door("POST", "/v1/people", {"id": "ana", "embedding": face(1)})
    guess = {"id": "ana", "embedding": face(2)}
    assert [door("POST", "/v1/verify", guess)[0] for _ in range(6)] == [200] * 5 + [423]
    search = {"embedding": face(2)}
    assert [door("POST", "/v1/identify", search)[0] for _ in range(3)] == [200, 200, 423]
    site.run("unlock", "staff.db", "ana", "--client", "serve-http")
    assert door("POST", "/v1/verify", guess)[0] == door("POST", "/v1/identify", search)[0] == 200


def test_it_needs_a_token_and_beyond_loopback_tls(site):
    words = ["serve-http", "staff.db", "-i", "office.key", "--token-file"]
    exposed = site.run(*words, "token", "--listen", "0.0.0.0:0", check=False)
    assert (exposed.returncode, "--https-certificate" in exposed.stderr) == (2, True)
    for token in ("secret", "%41" * 8):
        (site.folder / "bad").write_text(token)
        refused = site.run(*words, "bad", "--listen", "127.0.0.1:0", check=False)
        assert "at least 16" in refused.stderr

    request = "openssl req -x509 -newkey ed25519 -nodes -keyout k.pem -out c.pem -subj /CN=gateway"
    words = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(words, cwd=site.folder, check=True, capture_output=True)
    https = ["--https-certificate", "c.pem", "--https-key", "k.pem"]
    caller = site.gateway("staff.db", "-i", "office.key", *https)
    caller.trust = ssl.create_default_context(cafile=site.folder / "c.pem")
    assert caller("GET", "/v1/people") == (200, {"people": []})

    (site.folder / "token").write_text(TOKEN[::-1], "utf-8-sig")
    site.last.send_signal(signal.SIGHUP)
    site.said("opened its files again")
    assert caller.fails("GET", "/v1/people") == (401, "no-token")
    caller.token = TOKEN[::-1]
    assert caller("GET", "/v1/people")[0] == 200
    site.last.terminate()
    assert site.last.wait() == 0


def test_photos_match_through_the_gateway_and_in_python(root, data, site, monkeypatch):
    monkeypatch.setenv("FACEVEIL_MODELS", str(data / "models"))
    model = next((root / "build/test-models").rglob("*.pb"))
    sample = ["--calibrate", data / "embeddings/facenet512.npy"]
    sample += ["--labels", data / "embeddings/facenet512.labels.txt"]
    named = ["--model", model, "--preprocess", "facenet"]
    site.run("create", "photos.db", "-r", "office.pub", *sample, *named)
    caller = site.gateway("photos.db", "-i", "office.key", "--model", model)
    first, second, other = (data / f"photos/s{name}.jpg" for name in ("01/1", "01/2", "04/1"))

    def send(path, photo):
        return caller(
            "POST",
            path,
            {"id": "a", "photo": "data:image/jpeg;base64," + base64.encodebytes(photo).decode()},
        )

    assert send("/v1/people", first.read_bytes())[0] == 201
    assert [send("/v1/verify", one.read_bytes())[1]["match"] for one in (second, other)] == [1, 0]
    assert send("/v1/verify", b"no photo")[1]["reason"] == "unusable"

    gallery = fv.Gallery(
        site.folder / "photos.db", fv.GallerySecretKey.load(site.folder / "office.key")
    )
    embedder = fv.PhotoEmbedder(gallery.settings, model=model)
    rows = embedder.embed([second, other.read_bytes()])
    assert rows.shape == (2, embedder.dim)
    assert [one.match for one in gallery.verify(rows, ["a", "a"])] == [True, False]
    with pytest.raises(fv.UnusablePhoto, match="photo 0"):
        embedder.embed([b"no photo"])
