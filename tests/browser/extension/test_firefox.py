"""The main paths in Firefox, with the zip that `photoveil extension` writes."""

import json
import shutil
from contextlib import suppress

import pytest

from photoveil_installer.extension import write
from tests.browser.extension.remote import launch
from tests.browser.extension.site import CORNER
from tests.browser.extension.test_held import RAW
from tests.browser.extension.test_ways import html_with
from tests.browser.extension.user import copying
from tests.daemon_process import wait_for

FIREFOX = shutil.which("firefox-esr")
PREFERENCES = {
    "browser.download.folderList": 2,  # or it makes a Downloads folder in the user's home
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,
}
CONTROL = "\ue009"

pytestmark = [
    pytest.mark.skipif(not FIREFOX, reason="firefox-esr is not installed"),
    pytest.mark.xdist_group("firefox"),
]


class Firefox:
    def __init__(self, remote, site):
        self.remote, self.site = remote, site
        self.call = remote.call
        self.tab = None

    def go(self, url):
        self.call("browsingContext.navigate", {"context": self.tab, "url": url, "wait": "complete"})

    def open(self, way):
        visit = self.site.visit(way)
        self.go(visit.url)
        visit.wait("ready")
        return visit

    def run(self, expression, context=None):
        target = {"context": context or self.tab}
        answer = self.call(
            "script.evaluate",
            {"expression": expression, "target": target, "awaitPromise": True, "userActivation": True},
        )
        assert answer["type"] == "success", answer
        return answer["result"].get("value")

    def perform(self, kind, actions, context=None):
        source = {"type": kind, "id": kind, "actions": actions}
        self.call("input.performActions", {"context": context or self.tab, "actions": [source]})

    def click(self, x=CORNER[0], y=CORNER[1], context=None):
        press = [{"type": step, "button": 0} for step in ("pointerDown", "pointerUp")]
        self.perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *press], context)

    def pick(self, *paths, in_frame=False):
        (tab,) = self.call("browsingContext.getTree", {"root": self.tab})["contexts"]
        # The extension's card is a frame too, and the previous page's can linger in the tree.
        frames = [frame for frame in tab["children"] if not frame["url"].startswith("moz-extension:")]
        self.click(context=frames[-1]["context"] if in_frame else self.tab)
        dialog = self.remote.take(method="input.fileDialogOpened")["params"]
        files = [str(path) for path in paths]
        self.call("input.setFiles", {"context": dialog["context"], "element": dialog["element"], "files": files})

    def window(self, name):
        def found():
            tabs = self.call("browsingContext.getTree", {})["contexts"]
            return next((tab["context"] for tab in tabs if f"/ui/{name}.html" in tab["url"]), None)

        return wait_for(found)

    def choose(self, label, window):
        button = f"[...document.querySelectorAll('button:enabled')].find((one) => one.textContent === '{label}')"
        find = f"JSON.stringify({button}?.getBoundingClientRect())"
        box = json.loads(wait_for(lambda: self.run(find, window)))
        with suppress(AssertionError):  # the click closes the window, at times before it can answer
            self.click(round(box["x"] + 9), round(box["y"] + 9), window)

    def paste(self):
        self.click()
        keys = [("keyDown", CONTROL), ("keyDown", "v"), ("keyUp", "v"), ("keyUp", CONTROL)]
        self.perform("key", [{"type": step, "value": key} for step, key in keys])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory, site, shared_daemon):
    folder = tmp_path_factory.mktemp("firefox")
    (folder / "user.js").write_text(
        "".join(f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    )
    command = [
        FIREFOX,
        "--headless",
        "--no-remote",
        "--profile",
        folder,
        "--remote-debugging-port=0",
        "--remote-allow-system-access",
    ]
    with launch(command, folder / "output.txt", "/session") as remote:
        remote.call("session.new", {"capabilities": {"alwaysMatch": {"unhandledPromptBehavior": {"file": "dismiss"}}}})
        remote.call("session.subscribe", {"events": ["input.fileDialogOpened"]})
        archive = {"type": "archivePath", "path": str(write(folder).firefox_zip)}
        remote.call("webExtension.install", {"extensionData": archive})
        firefox = Firefox(remote, site)
        pairing = json.dumps({"daemonUrl": shared_daemon.url, "token": shared_daemon.token})
        firefox.run(f"chrome.storage.local.set({pairing})", firefox.window("welcome"))
        firefox.tab = remote.call("browsingContext.create", {"type": "tab"})["context"]
        yield firefox


@pytest.mark.parametrize(
    "way",
    ["input", "detached-click", "closed-shadow", "cross-origin-frame", "written-frame", "react-dropzone", "dropzone"],
)
def test_a_picked_photo_arrives_protected(firefox, daemon, libraries, photo, way):
    visit = firefox.open(way)
    firefox.pick(photo, in_frame=way.endswith("-frame"))
    assert visit.got_only_protected()


@pytest.mark.parametrize("way", ["paste", "editor"])
def test_a_photo_in_pasted_html_arrives_protected(firefox, daemon, photo, way):
    """The clipboard of a headless Firefox holds no images."""
    visit = firefox.open(way)
    firefox.run(copying("text/html", html_with(photo).encode()))
    firefox.paste()
    assert visit.got_only_protected()


def test_an_unreadable_image_is_held_until_the_user_sends_it(firefox, daemon, save):
    visit = firefox.open("input")
    firefox.pick(save("a.raf", RAW))
    # Automation cannot reach into the card's frame, so the card is opened in a window, as the toolbar popup would.
    ask = """chrome.tabs.query({url: "http://*/*"})
        .then(([{id}]) => chrome.runtime.sendMessage({type: "popOut", tabId: id}))"""
    wait_for(lambda: firefox.run(ask, firefox.window("welcome")))
    assert visit.got_nothing()
    firefox.choose("Send as it is", firefox.window("card"))
    assert visit.wait("uploaded")[0].data == RAW
