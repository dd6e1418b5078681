"""The originals of photos that were replaced in place: plain files, each with a JSON record, and no database."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from photoveil_daemon.config.home import Home
from photoveil_daemon.config.settings_file import change_settings, load_settings
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Attributes, digest_at, stamp_at, sweep, sync_directory, write_file

VERSION = 1
PLAIN = "The vault holds plain originals: not protected, and not encrypted."
_RECORD = ".photoveil.json"
_NOTE_NAME = "About this Photoveil vault.txt"
_NOTE = b"""These are the ORIGINALS of photos that Photoveil replaced: not protected, and not encrypted.
Do not share or sync this folder.

`photoveil restore PATH` brings a photo or a folder back. You can also copy a file out by hand:
the JSON file next to it says where it came from.
"""


@dataclass(frozen=True)
class Original:
    name: str
    """Its file, below the vault."""
    path: Path
    """Where it was taken from."""
    sha256: str
    stored: float
    attributes: Attributes
    replaced_by: tuple[str, ...] = ()
    """The SHA-256 of each protected version, by which that is known under any name."""
    completes: tuple[str, ...] = ()
    """The SHA-256 of each stored beginning of this file, if its writer went on after a replace."""


@contextmanager
def open_vault(home: Home) -> Iterator["Vault"]:
    """The vault, locked against other threads and processes."""
    with FileLock(home.root / "vault.lock"):
        yield find_vault(home)


def find_vault(home: Home) -> "Vault":
    """The vault, for looking only."""
    moved = load_settings(home).vault
    if moved and not (moved / _NOTE_NAME).exists():
        raise DaemonError(
            "file_error", f"There is no vault at {moved}. Connect its drive, or use `photoveil vault move`."
        )
    return Vault(moved or home.vault)


def move_vault(home: Home, root: Path) -> None:
    """Copy, check, switch over, and only then delete, so that a kill at any point leaves one whole vault."""
    with FileLock(home.root / "vault.lock"):
        old, new = Vault((load_settings(home).vault or home.vault).resolve()), Vault(root)
        if old.root != root and (root.is_relative_to(old.root) or old.root.is_relative_to(root)):
            raise DaemonError("bad_request", "One vault cannot lie inside the other.")
        if root.exists() and not (root / _NOTE_NAME).exists() and any(root.glob("[!.]*")):
            raise DaemonError("conflict", f"{root} holds other files. Choose a new or empty folder.")
        new.create()
        originals = list(old.originals()) if old.root != root else []
        fresh = [original for original in originals if not new.find(original.name)]
        try:
            for original in originals:
                new.store(original, old.read(original))
                new.read(original)
            change_settings(home, lambda _: {"vault": None if root == home.vault else root})
        except Exception:
            for original in fresh:
                new.discard(original)
            raise
        for original in originals:
            old.discard(original)
        if old.root != root:
            with suppress(OSError):
                (old.root / _NOTE_NAME).unlink()
                old.root.rmdir()


@dataclass(frozen=True)
class Vault:
    root: Path

    def create(self) -> None:
        if not (self.root / _NOTE_NAME).exists():
            self.root.mkdir(parents=True, exist_ok=True)
            with suppress(PermissionError):
                self.root.chmod(0o700)
            write_file(self.root / _NOTE_NAME, _NOTE, over=None)
            sync_directory(self.root.parent)

    def store(self, original: Original, data: bytes) -> None:
        """Storing the same photo from the same place again adds to its record."""
        file = self.root / original.name
        if earlier := self.find(original.name):
            original = replace(original, replaced_by=tuple({*earlier.replaced_by, *original.replaced_by}))
        self.create()
        if not file.parent.exists():
            file.parent.mkdir(mode=0o700)
            sync_directory(self.root)
        fields = {"version": VERSION, **asdict(original), "path": str(original.path)}
        del fields["name"]
        # The record goes first: a kill then never leaves an original that nothing lists.
        record = _record_of(file)
        write_file(record, json.dumps(fields, indent=2).encode(), over=stamp_at(record))
        if not earlier or digest_at(file) != original.sha256:
            write_file(file, data, over=stamp_at(file), attributes=replace(original.attributes, mode=0o600))

    def find(self, name: str) -> Original | None:
        record = _record_of(self.root / name)
        if not (self.root / name).exists() or not record.exists():
            return None
        try:
            fields = json.loads(record.read_bytes())
            if fields["version"] > VERSION:
                raise DaemonError("bad_store", f"{record} was written by a newer Photoveil.")
            attributes = Attributes(**fields["attributes"])
            links = tuple(fields["replaced_by"]), tuple(fields["completes"])
            return Original(name, Path(fields["path"]), fields["sha256"], fields["stored"], attributes, *links)
        except (ValueError, KeyError, TypeError):
            raise DaemonError(
                "bad_store", f"{record} is damaged. Move it and the original next to it out of the vault."
            ) from None

    def originals(self) -> Iterator[Original]:
        for entry in self._entries():
            if entry.name.endswith(_RECORD):
                name = f"{Path(entry).parent.name}/{entry.name.removesuffix(_RECORD)}"
                if original := self.find(name):
                    yield original

    def read(self, original: Original) -> bytes:
        data = (self.root / original.name).read_bytes()
        if hashlib.sha256(data).hexdigest() != original.sha256:
            raise DaemonError("bad_store", f"{self.root / original.name} is no longer as it was stored.")
        return data

    def discard(self, original: Original) -> None:
        file = self.root / original.name
        file.unlink(missing_ok=True)
        _record_of(file).unlink(missing_ok=True)
        with suppress(OSError):
            file.parent.rmdir()

    def empty(self, older_than_days: int | None = None) -> int:
        before = time.time() - (older_than_days or 0) * 86400
        doomed = [original for original in self.originals() if not older_than_days or original.stored < before]
        for original in doomed:
            self.discard(original)
        return len(doomed)

    def size(self) -> dict[str, Any]:
        sizes = [
            entry.stat().st_size
            for entry in self._entries()
            if not entry.name.endswith(_RECORD) and not entry.name.startswith(".")
        ]
        return {"path": str(self.root), "originals": len(sizes), "bytes": sum(sizes)}

    def tidy(self) -> None:
        """Clear away what a kill left: drafts, and records whose original never arrived."""
        for entry in self._entries():
            sweep(entry)
            if entry.name.endswith(_RECORD) and not Path(entry.path.removesuffix(_RECORD)).exists():
                Path(entry).unlink()

    def _entries(self) -> Iterator[os.DirEntry[str]]:
        if self.root.exists():
            for entry in list(os.scandir(self.root)):
                if entry.name.startswith("."):
                    yield entry
                elif entry.is_dir():
                    yield from list(os.scandir(entry))


def name_for(path: Path, sha256: str) -> str:
    """Where an original goes: named so that a person finds it, and short enough for any file system."""
    place = hashlib.sha256(bytes(path.parent)).hexdigest()[:8]
    version = hashlib.sha256(bytes(path) + sha256.encode()).hexdigest()[:16]
    return f"{path.parent.name[:40].lstrip('.')}-{place}/{path.stem[:40]}-{version}{path.suffix[:10]}"


def _record_of(file: Path) -> Path:
    return file.with_name(file.name + _RECORD)
