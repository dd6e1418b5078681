"""What a user does in Chromium, with real input events."""

import base64

from playwright.sync_api import expect

from tests.browser.extension.site import CORNER


def copying(kind, data):
    """A script that puts the bytes on the clipboard."""
    blob = f"new Blob([Uint8Array.fromBase64('{base64.b64encode(data).decode()}')], {{type: '{kind}'}})"
    return f"navigator.clipboard.write([new ClipboardItem({{'{kind}': {blob}}})])"


class User:
    def __init__(self, page, site):
        self.page, self.site = page, site
        page.on("filechooser", lambda _: None)  # listening early, so that no real dialog can open first

    def open(self, way):
        visit = self.site.visit(way)
        self.page.goto(visit.url)
        self.until(lambda: visit.reports["ready"])
        return visit

    def until(self, condition):
        """Unlike a sleep, this lets Playwright resume the frames and workers that start meanwhile."""
        for _ in range(8000):
            if found := condition():
                return found
            self.page.wait_for_timeout(25)
        raise TimeoutError

    def click(self):
        self.page.mouse.click(*CORNER)

    def pick(self, *paths):
        with self.page.expect_file_chooser() as chooser:
            self.click()
        chooser.value.set_files(paths)

    def drop(self, *paths, items=()):
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": list(items), "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": CORNER[0], "y": CORNER[1], "data": data})
        session.detach()

    def copy(self, kind, data):
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"], origin=self.site.url)
        self.page.evaluate(copying(kind, data))

    def paste(self):
        self.click()
        self.page.keyboard.press("ControlOrMeta+V")

    @property
    def card(self):
        return self.until(lambda: next((frame for frame in self.page.frames if "card.html" in frame.url), None))

    def sees(self, words):
        expect(self.card.get_by_role("main")).to_contain_text(words)

    def choose(self, label):
        self.card.get_by_role("button", name=label, exact=True).click()

    def window(self, name):
        return self.until(
            lambda: next((page for page in self.page.context.pages if f"/ui/{name}.html" in page.url), None)
        )
