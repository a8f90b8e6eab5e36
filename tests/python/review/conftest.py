"""A review of the sample clip, and a browser."""

import csv
import re
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FALSE_MASK = {"x": 8, "y": 290, "w": 50, "h": 50, "track": 9}


class Folder:
    """It has k.key, k.pub, ana.key, ana.pub, the labels faces.csv, and the recording `name`, in
    which one of the two faces is missed and track 9 is false."""

    name = "<img src=x onerror=alert(1)>.mp4"

    def __init__(self, path, root):
        self.path = path
        self.reviews = []
        shutil.copy(root / "samples/astronaut.mp4", path / "in.mp4")
        shutil.copy(root / "samples/astronaut.boxes.csv", path / "faces.csv")
        with (path / "faces.csv").open() as file:
            labels = [{key: int(cell) for key, cell in row.items()} for row in csv.DictReader(file)]
        self.found, self.missed = labels[0::2], labels[1::2]
        with (path / "masks.csv").open("w") as file:
            table = csv.DictWriter(file, ["frame", *FALSE_MASK])
            table.writeheader()
            table.writerows(face | {"track": 1} for face in self.found)
            table.writerows(FALSE_MASK | {"frame": frame} for frame in range(10, 50))
        for key in ["k", "ana"]:
            self.run("keygen --scheme mlkem768 -o", key)
        self.run("keygen --scheme mldsa44 -o camera")
        self.run(
            "encrypt in.mp4 -r k.pub --sign camera.key --detector none --regions masks.csv -o",
            self.name,
        )

    def run(self, words, *more, status=0):
        command = ["faceveil", *words.split(), *more]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr * bool(status)

    def review(self, name=None, output="out.mp4"):
        """Starts one, and returns its link."""
        command = ["faceveil", "review", name or self.name, "-i", "k.key", "-o", output]
        self.reviews.append(
            subprocess.Popen(
                [*command, "--no-browser"], cwd=self.path, stderr=subprocess.PIPE, text=True
            )
        )
        return self.next_link()

    def next_link(self):
        for line in self.reviews[-1].stderr:
            if link := re.search(r"http://\S+", line):
                return link[0]
        raise AssertionError("the review has ended without a link")


@pytest.fixture
def folder(tmp_path, root, data, monkeypatch):
    monkeypatch.setenv("FACEVEIL_MODELS", str(data.resolve() / "models"))
    (tmp_path / "work").mkdir()
    made = Folder(tmp_path / "work", root)
    yield made
    for review in made.reviews:
        review.kill()
        review.communicate()


@pytest.fixture
def browser(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    options = webdriver.ChromeOptions()
    for flag in [
        "--headless=new",
        "--no-sandbox",
        "--no-proxy-server",
        "--disable-dev-shm-usage",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1280,940",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]:
        options.add_argument(flag)
    with webdriver.Chrome(options, Service(shutil.which("chromedriver"))) as driver:
        yield driver
