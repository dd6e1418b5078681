"""Hands out the browser extension: a folder to load and a zip for the store, for Chromium and for Firefox."""

import json
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_IN_WHEEL = Path(__file__).with_name("browser_extension")
SOURCE = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "extension"
_SHIPPED = {".css", ".html", ".js", ".json", ".png", ".svg"}
_CHROMIUM_ONLY = {"incognito", "message_serialization", "minimum_chrome_version"}
_SNAPS = Path("/snap/bin")
_SNAP_BROWSERS = ("firefox", "chromium", "brave", "opera", "vivaldi.vivaldi-stable")
_PORT_IT_TRIES = 7345
BROWSERS = {"chromium": "Chrome, Edge, Brave and other Chromium browsers", "firefox": "Firefox", "safari": "Safari"}
"""By its code, the heading of each browser's steps."""


@dataclass(frozen=True)
class ExtensionFolder:
    folder: Path
    chromium_zip: Path
    firefox_folder: Path
    firefox_zip: Path
    firefox_to_sign: Path
    """With an id of this user's own: Mozilla signs an id only for the account that first submitted it."""


def usual_place(folder: Path) -> Path:
    """`folder`, unless a snap browser is installed, which may not read the hidden folders of the user's home."""
    hidden = folder.is_relative_to(Path.home()) and str(folder.relative_to(Path.home())).startswith(".")
    snap = any((_SNAPS / browser).exists() for browser in _SNAP_BROWSERS)
    return Path.home() / "Photoveil extension" if hidden and snap else folder


def _own_id(out: Path) -> str:
    """Kept, so that the next version is an update of the same add-on."""
    path = out / "firefox-id.txt"
    if not path.exists() or not path.read_text().strip():
        path.write_text(f"photoveil-{uuid.uuid4().hex}@photoveil")
    return path.read_text().strip()


def _firefox_manifest(manifest: dict[str, Any], id: str = "photoveil@photoveil") -> dict[str, Any]:
    gecko = {
        "id": id,
        "strict_min_version": "148.0",  # for Element.setHTML
        "data_collection_permissions": {"required": ["none"]},
    }
    return {key: value for key, value in manifest.items() if key not in _CHROMIUM_ONLY} | {
        "background": {"scripts": [manifest["background"]["service_worker"]], "type": "module"},
        "browser_specific_settings": {"gecko": gecko},
    }


def _write_one(files: dict[str, bytes], folder: Path, archive: Path) -> None:
    # A browser may have the folder loaded, so a file that is already right is left alone.
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)
    _zip(files, archive)


def _zip(files: dict[str, bytes], archive: Path) -> None:
    with ZipFile(archive, "w") as packed:
        for name, content in files.items():
            packed.writestr(ZipInfo(name), content, ZIP_DEFLATED)  # undated, so the same source gives the same zip


def write(out: Path) -> ExtensionFolder:
    """Writes both builds below `out`, over earlier ones. It deletes nothing."""
    out = out.expanduser().resolve()
    paths = sorted(path for path in SOURCE.rglob("*") if path.suffix in _SHIPPED)
    files = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in paths}
    written = ExtensionFolder(
        folder=out / "photoveil-chromium",
        chromium_zip=out / "photoveil-chromium.zip",
        firefox_folder=out / "photoveil-firefox",
        firefox_zip=out / "photoveil-firefox.zip",
        firefox_to_sign=out / "photoveil-firefox-to-sign.zip",
    )
    for_firefox = json.dumps(_firefox_manifest(json.loads(files["manifest.json"])), indent=2).encode()
    _write_one(files, written.folder, written.chromium_zip)
    _write_one(files | {"manifest.json": for_firefox}, written.firefox_folder, written.firefox_zip)
    to_sign = json.dumps(_firefox_manifest(json.loads(files["manifest.json"]), _own_id(out)), indent=2).encode()
    _zip(files | {"manifest.json": to_sign}, written.firefox_to_sign)
    return written


def remove(out: Path) -> None:
    """What `write` put there, and the folder if that was all."""
    for build in "chromium", "firefox":
        shutil.rmtree(out / f"photoveil-{build}", ignore_errors=True)
    for file in [*out.glob("photoveil-*.zip"), out / "firefox-id.txt"]:
        file.unlink(missing_ok=True)
    with suppress(OSError):
        out.rmdir()


def steps(written: ExtensionFolder, port: int = _PORT_IT_TRIES) -> dict[str, list[str]]:
    """How to load it, by browser, and connect it to the daemon on this port."""
    other_port = "" if port == _PORT_IT_TRIES else f' "Photoveil runs on another port", enter {port} and choose'
    connect = f"In the tab that opens, choose{other_port} Connect, then confirm on Photoveil's page."
    return {
        BROWSERS["chromium"]: [
            "Open chrome://extensions and switch on Developer mode.",
            f"Choose Load unpacked, and pick {written.folder}",
            f"{connect} The extension stays for as long as that folder does.",
        ],
        BROWSERS["firefox"]: [
            "Open about:debugging#/runtime/this-firefox and choose Load Temporary Add-on.",
            f"Pick {written.firefox_zip}",
            connect,
            "That is only a trial: the add-on is GONE when Firefox restarts, and uploads are then NOT PROTECTED, with "
            "no warning.",
            "To keep it, sign in at addons.mozilla.org/developers (free), submit a new add-on, choose "
            f'"On your own", and upload {written.firefox_to_sign} which has an id that is yours alone. Open the '
            "signed file from Mozilla in Firefox, and remove the trial.",
            "Firefox ESR and Developer Edition need no signing: set xpinstall.signatures.required to false in "
            f"about:config, and in about:addons choose Install Add-on From File, with {written.firefox_zip}",
        ],
        BROWSERS["safari"]: [
            "Safari is not supported. Protect photos first, with a watched folder or on Photoveil's page."
        ],
    }
