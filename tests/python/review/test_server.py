"""Who may ask what of a review's server."""

import http.client
import json
from urllib.parse import urlsplit

import pytest


class Visitor:
    def __init__(self, link):
        self.link = urlsplit(link)
        self.headers = {"Authorization": "Bearer " + self.link.query.removeprefix("token=")}

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.link.netloc, timeout=60)
        given = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, self.headers | given)
        self.reply = connection.getresponse()
        self.text = self.reply.read().decode(errors="replace")
        connection.close()
        return self.reply.status

    def enter(self):
        status = self.send("/?" + self.link.query)
        if cookie := self.reply.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.split(";")[0]
        return status

    def ask(self, name, /, **fields):
        return self.send(f"/api/{name}", json.dumps(fields))


def test_only_the_browser_that_used_the_link_is_served(folder):
    link = folder.review()
    owner, other = Visitor(link), Visitor(link)
    assert owner.send("/", Authorization="") == owner.send("/main.js") == 403
    assert owner.ask("tracks") == owner.send("/?" + owner.link.query, Host="evil.example") == 403
    assert owner.enter() == owner.enter() == owner.send("/main.js") == 200
    assert owner.ask("frame", frame=3, side=200) == 200
    assert owner.reply.getheader("Cache-Control") == "no-store"

    for headers in [
        {"Authorization": ""},
        {"Cookie": ""},
        {"Host": "evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ]:
        assert owner.send("/api/tracks", "{}", **headers) == 403, headers
    assert other.enter() == other.ask("tracks") == 403
    second = Visitor(folder.next_link())
    assert second.enter() == second.ask("tracks") == owner.ask("tracks") == 200


def test_a_wrong_request_is_told_why_and_changes_nothing(folder):
    page = Visitor(folder.review())
    page.enter()
    export = {"tracks": [1], "first": 0, "last": 5, "name": "a.mp4", "confirmed": True}
    for name, fields, cause in [
        ("correct", {"change": "reveal", "track": 1}, "confirmation"),
        ("correct", {"change": "split", "track": 1, "revision": 7}, "another tab"),
        ("correct", {"change": "follow", "box": [90, 1, 1, 9, 9]}, "no frame 90"),
        ("correct", {"change": "follow", "box": [0, 700, 1, 9, 9]}, "outside the picture"),
        ("frame", {"frame": -1, "side": 9}, "no frame"),
        ("undo", {}, "nothing to undo"),
        ("export", export | {"confirmed": False}, "confirmation"),
        ("export", export | {"name": "../a.mp4"}, "plain name"),
        ("export", export | {"name": "in.mp4"}, "is taken"),
        ("export", export | {"tracks": [9]}, "none of those tracks"),
        ("export", export | {"key": (folder.path / "ana.key").read_text()}, "secret"),
    ]:
        assert page.ask(name, **{"revision": 0} | fields) == 422
        assert cause in page.text
    assert page.send("/api/tracks", "{") == page.ask("correct") == 400
    assert page.send("/api/tracks", "", Content_Length="2000000") == 413
    assert not [*folder.path.glob("out*"), *folder.path.glob("a.*")]


def test_a_later_review_goes_on_from_what_was_saved(folder):
    def draw_and_save(*boxes):
        page = Visitor(folder.review())
        page.enter()
        assert "another" in folder.run("review -i k.key -o out.mp4", folder.name, status=1)
        for revision, box in enumerate(boxes):
            assert (
                page.ask("correct", revision=revision, change="interpolate", track=20, box=box)
                == 200
            )
        assert page.ask("save", revision=len(boxes)) == page.ask("close") == 200
        assert folder.reviews[-1].wait(60) == 0

    draw_and_save([0, 0, 0, 10, 10], [20, 200, 0, 10, 10])
    draw_and_save([10, 100, 100, 10, 10])
    rows = folder.run("inspect out.mp4 --regions").splitlines()
    assert {"5,50,0,10,10,20", "5,50,50,10,10,20", "15,150,50,10,10,20"} <= set(rows)


def test_a_box_is_followed_on_under_a_mask_that_is_not_its_own(folder):
    folder.run("encrypt in.mp4 -r k.pub --detector none --conceal 0,0,640,360 -o dark.mp4")
    page = Visitor(folder.review("dark.mp4"))
    page.enter()
    assert page.ask("correct", revision=0, change="follow", box=[*folder.missed[9].values()]) == 200
    assert json.loads(page.text)["tracks"][1]["spans"] == [[0, 89]]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("-i k.key -o out.mp4 --listen 0.0.0.0:0", 2, "on this machine"),
        ("-i ana.key -o out.mp4", 3, "wrong key"),
        ("-i k.key -o in.mp4", 1, "--force"),
        ("-i k.key -o out.mkv", 2, "only MP4"),
        ("-i k.key -o other.mp4", 1, "another recording"),
    ],
)
def test_it_does_not_start_if_it_could_not_save_safely(folder, arguments, status, cause):
    (folder.path / "other.mp4.draft.json").write_text('{"version": 1, "recording": "0"}')
    assert cause in folder.run(f"review --no-browser {arguments}", folder.name, status=status)
