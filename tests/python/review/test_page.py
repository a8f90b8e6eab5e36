"""The review page, by mouse and keyboard in Chromium."""

import json
import subprocess

import numpy as np
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait


class Page:
    """Counts what the reviewer does."""

    def __init__(self, browser, link):
        self.browser = browser
        self.actions = 0
        browser.get(link)
        self.await_frame(0)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def until(self, condition):
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition(), self.find("body").text)

    def await_text(self, selector, text):
        self.until(lambda: text in self.find(selector).get_attribute("textContent"))

    def await_frame(self, frame):
        self.until(lambda: self.find("#picture").get_attribute("data-frame") == str(frame))

    def click(self, selector):
        self.actions += 1
        self.until(lambda: self.find(selector).is_displayed() and self.find(selector).is_enabled())
        self.find(selector).click()

    def press(self, *keys, held=None):
        self.actions += len(keys)
        chain = ActionChains(self.browser, duration=0)
        if held:
            chain.key_down(held).send_keys(*keys).key_up(held).perform()
        else:
            chain.send_keys(*keys).perform()

    def go_to(self, frame):
        self.click("#frame")
        self.press("a", held=Keys.CONTROL)
        self.press(str(frame) + Keys.ENTER)
        self.await_frame(frame)

    def point(self, x, y, chain=None):
        stage = self.find("#stage")
        scale = stage.size["width"] / 640
        offset = round((x - 320) * scale), round((y - 180) * scale)
        chain = chain or ActionChains(self.browser, duration=0)
        return chain.move_to_element_with_offset(stage, *offset)

    def click_at(self, x, y):
        self.actions += 1
        self.point(x, y).click().perform()

    def drag(self, box):
        self.actions += 1
        chain = self.point(box["x"], box["y"]).click_and_hold()
        self.point(box["x"] + box["w"], box["y"] + box["h"], chain).release().perform()

    def await_changes(self, count):
        self.await_text("#change-count", f"{count} change")


def pictures(path):
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        path,
        *["-fps_mode", "passthrough", "-pix_fmt", "gray", "-f", "rawvideo", "-"],
    ]
    samples = subprocess.run(command, capture_output=True, check=True).stdout
    return np.frombuffer(samples, np.uint8).reshape(-1, 360, 640).astype(int)


def part(frames, box, first=0):
    return frames[box["frame"] - first, box["y"] :, box["x"] :][: box["h"], : box["w"]]


def changes(folder, name="out.mp4"):
    return json.loads((folder.path / f"{name}.changes.json").read_text())


def test_a_missed_face_and_a_false_mask_are_mended_in_under_ten_actions(folder, browser, tmp_path):
    before = {file: file.read_bytes() for file in folder.path.iterdir()}
    page = Page(browser, folder.review())
    page.click('.track:has(.span[style*="left: 11"]) input')
    page.await_frame(10)
    page.click("#remove")
    page.click("#uncovering input")
    page.press("<b>a lamp</b>")
    page.click("#uncovering .danger")
    page.await_changes(1)
    page.drag(folder.missed[10])
    page.await_changes(2)
    page.click("#save")
    page.await_text("#report", "no longer the camera's signed one")
    assert page.actions < 10

    assert json.loads(folder.run("evaluate out.mp4 --boxes faces.csv --json"))["missed"] == []
    assert json.loads(folder.run("evaluate --boxes faces.csv --json", folder.name))["missed"]
    assert all(file.read_bytes() == contents for file, contents in before.items())
    written = {file.name for file in folder.path.iterdir() if file not in before}
    assert written == {"out.mp4", "out.mp4.changes.json", "out.mp4.draft.json"}
    assert [(one["change"], one.get("note")) for one in changes(folder)["changes"]] == [
        ("remove", "<b>a lamp</b>"),
        ("follow", None),
    ]
    assert changes(folder)["input_was_signed"]
    folder.run("verify out.mp4 --signer camera.pub", status=3)

    folder.run("decrypt out.mp4 -i k.key -o back.mp4")
    source, shown, back = (pictures(folder.path / f"{name}.mp4") for name in ["in", "out", "back"])
    assert all(part(shown, face)[4:-4, 4:-4].max() < 20 for face in folder.found + folder.missed)
    assert np.abs(shown - source)[20, 290:340, 8:58].mean() < 4
    for face in folder.found + folder.missed:
        assert np.abs(part(back, face) - part(source, face)).mean() < 4

    assert page.find("#name").text == folder.name
    assert "<b>a lamp</b>" in page.find("#changes").get_attribute("textContent")
    assert not browser.find_elements("css selector", "img, b")
    browser.close()
    stored = [file for file in (tmp_path / "profile").rglob("*Cache*/*") if file.is_file()]
    assert stored
    assert not any(b"\xff\xd8\xff" in file.read_bytes()[:4096] for file in stored)


def test_the_queue_leads_to_the_missed_face_and_work_survives_a_crash(folder, browser):
    page = Page(browser, folder.review())
    page.await_text("#search", "All is searched")
    assert "Likely face" in page.find("#doubts li").text
    assert "Track 9 is lost" in page.find("#doubts").text
    page.click("#save")
    page.await_text("#report", "It still shows 1 likely face")
    page.click("#report button")
    page.press("n")
    page.until(page.find("#conceal-doubt").is_enabled)
    page.press("a")
    page.await_changes(1)
    page.until(lambda: "Likely face" not in page.find("#doubts").text)

    page.press("t", Keys.DELETE)
    page.click("#uncovering .danger")
    page.await_text("#doubts", "Likely face")
    page.click("#undo")
    page.await_changes(1)

    browser.refresh()
    page.await_changes(1)
    folder.reviews[0].kill()
    page = Page(browser, folder.review())
    page.await_changes(1)
    page.press("s", held=Keys.CONTROL)
    page.await_text("#report", "lists 1 change")
    assert "likely" not in page.find("#report").text
    assert json.loads(folder.run("evaluate out.mp4 --boxes faces.csv --json"))["missed"] == []
    page.click("#report button")
    page.click("#finish")
    assert folder.reviews[1].wait(60) == 0


def test_the_keyboard_edits_tracks_and_enter_uncovers_nobody(folder, browser):
    page = Page(browser, folder.review())
    page.press("t", "v")
    page.click("#uncovering input")
    page.press(Keys.ENTER)
    page.until(lambda: not page.find("#uncovering").is_displayed())

    steps = [
        (30, ["s"]),
        (30, ["k", "b", Keys.ARROW_UP, Keys.ENTER]),
        (40, ["b", Keys.ARROW_RIGHT, Keys.ENTER]),
        (45, ["e"]),
    ]
    for count, (frame, keys) in enumerate(steps, 1):
        page.go_to(frame)
        page.press(*keys)
        page.await_changes(count)
    page.press("z", held=Keys.CONTROL)
    page.await_changes(3)
    page.press("y", held=Keys.CONTROL)
    page.await_changes(4)
    page.click_at(folder.found[45]["x"] + 30, folder.found[45]["y"] + 30)
    page.click(".track input")
    page.press("m")
    page.await_changes(5)
    page.press(Keys.SPACE)
    page.await_frame(89)
    page.click("#save")
    page.await_text("#report", "Saved out.mp4")
    fields = ["change", "track", "first_frame", "last_frame"]
    assert [[one[field] for field in fields] for one in changes(folder)["changes"]] == [
        ["split", 1, 30, 89],
        ["interpolate", 11, 30, 30],
        ["interpolate", 11, 31, 40],
        ["stretch", 11, 41, 45],
        ["merge", 1, 0, 29],
    ]


def test_an_export_shows_one_person_in_the_clear_or_to_their_key(folder, browser):
    page = Page(browser, folder.review())
    page.drag(folder.missed[0])
    page.await_changes(1)
    for name, key in [("plain.mp4", None), ("sealed.mp4", "ana.pub")]:
        page.click("#export")
        for field, text in [("from", "1"), ("to", "0:02,0"), ("file", name)]:
            page.find(f"[name={field}]").clear()
            page.find(f"[name={field}]").send_keys(text)
        if key:
            page.find("[name=key]").send_keys(str(folder.path / key))
        page.click("#exporting .danger")
        page.await_text("#report", f"Wrote {name}")
        page.click("#report button")

    folder.run("verify sealed.mp4 -i k.key", status=3)
    folder.run("decrypt sealed.mp4 -i ana.key -o opened.mp4")
    assert (folder.path / "plain.mp4").stat().st_mode & 0o777 == 0o600
    source = pictures(folder.path / "in.mp4")
    for name in ["plain.mp4", "opened.mp4"]:
        frames = pictures(folder.path / name)
        assert len(frames) == 30
        for own, other in zip(folder.missed[30:60], folder.found[30:60], strict=True):
            assert np.abs(part(frames, own, 30) - part(source, own)).mean() < 4
            assert part(frames, other, 30)[4:-4, 4:-4].max() < 20
