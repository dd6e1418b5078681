"""The originals of what was replaced in place: plain files, each with a JSON record, and no database."""

import hashlib
import itertools
import json
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock
from pydantic import Field, SkipValidation, TypeAdapter

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import (
    Attributes,
    Content,
    OnDisk,
    digest,
    digest_at,
    stamp_at,
    sweep,
    sync_directory,
    write_file,
)
from photoveil_daemon.files.walk import is_video, named_as_photo
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings.file import load_settings
from photoveil_daemon.store.settings.vault_places import load_places

VERSION = 1
PLAIN = "The vault holds plain originals: not protected, and not encrypted."
_RECORD = ".photoveil.json"
_NAME = re.compile(r"(.*-[0-9a-f]{8}/.*-)[0-9a-f]{16}(\.[^.]*)?", re.DOTALL)
_NOTE_NAME = "About this Photoveil vault.txt"
_NOTE = b"""These are the ORIGINALS of photos and videos that Photoveil replaced: not protected, and not encrypted.
Do not share or sync this folder.

`photoveil restore PATH` brings a photo or a folder back. You can also copy a file out by hand:
the JSON file next to it says where it came from.
"""


@dataclass(frozen=True)
class VaultEntry:
    """An original's record. The fields with a default are optional in the JSON."""

    name: SkipValidation[str]
    """Its file, below the vault. Like any file's name, it need not be valid Unicode."""
    path: Path
    """Where it was taken from."""
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    stored: float
    attributes: Attributes
    replaced_by: tuple[str, ...] = ()
    """The SHA-256 of each protected version, by which that is known under any name."""
    completes: tuple[str, ...] = ()
    """The SHA-256 of each stored beginning of this file, if its writer went on after a replace."""
    jobs: tuple[str, ...] = ()
    """The ids of the jobs that replaced it."""
    copy_of: str | None = None
    """The SHA-256 of a protected version, if this is no true original but that version, tagged or saved again."""
    new_photo: bool = False
    """Its name was free before it came, so it is no edit of an earlier photo of that name."""
    film_of: str | None = None
    """The SHA-256 of a protected Live Photo, if this is its film, and was taken out of the folder."""


_RECORDS = TypeAdapter(VaultEntry)


class Unlisted(DaemonError):
    def __init__(self, file: Path) -> None:
        super().__init__(
            "bad_store",
            f"The record of the original {file} is missing or damaged, but the original is still there. "
            "Restore the photo that it belongs to, or move that file out of the vault.",
        )


def vault_lock(home: Home) -> FileLock:
    return FileLock(home.root / "vault.lock")


@contextmanager
def open_vault(home: Home) -> Iterator["Vault"]:
    """The vault, locked against other threads and processes."""
    with vault_lock(home):
        yield find_vault(home)


def find_vault(home: Home) -> "Vault":
    """The vault, for looking only."""
    try:
        moved = load_settings(home).vault
    except DaemonError:
        moved = load_places(home).now
        if not moved and not home.vault.exists():  # only the broken settings know
            raise
    if moved and not Vault(moved).exists():
        raise DaemonError(
            "file_error", f"There is no vault at {moved}. Connect its drive, or use `photoveil vault move`."
        )
    return Vault(moved or home.vault)


@dataclass(frozen=True)
class Vault:
    root: Path

    def exists(self) -> bool:
        """The folder alone may be the empty mount point of a drive that is away."""
        return (self.root / _NOTE_NAME).exists() or any(self.root.glob(f"*/*{_RECORD}"))

    def create(self) -> None:
        note = self.root / _NOTE_NAME
        if note.is_symlink() or not note.exists():  # a link may lead into a vault that is being given up
            self.root.mkdir(parents=True, exist_ok=True)
            with suppress(PermissionError):
                self.root.chmod(0o700)
            write_file(note, _NOTE, over=stamp_at(note))
            sync_directory(self.root.parent)

    def remove_if_empty(self) -> None:
        if not self.names():
            with suppress(OSError):
                (self.root / _NOTE_NAME).unlink(missing_ok=True)
                self.root.rmdir()

    def make_room(self, name: str) -> Path:
        """Returns where the original of this name goes."""
        file = self.root / name
        self.create()
        if not file.parent.exists():
            file.parent.mkdir(mode=0o700)
            sync_directory(self.root)
        return file

    def store(self, original: VaultEntry, data: Content) -> None:
        """Storing the same photo from the same place again adds to its record."""
        file = self.make_room(original.name)
        self.write_record(original)  # first: a kill then never leaves an original that nothing lists
        if not file.exists() or digest_at(file) != original.sha256:
            write_file(file, data, over=stamp_at(file), attributes=replace(original.attributes, mode=0o600))

    def write_record(self, original: VaultEntry) -> None:
        with suppress(Unlisted):
            if earlier := self.find(original.name):
                replaced_by, jobs = {*earlier.replaced_by, *original.replaced_by}, {*earlier.jobs, *original.jobs}
                original = replace(original, replaced_by=tuple(replaced_by), jobs=tuple(jobs))
        fields = {"version": VERSION, **asdict(original), "path": str(original.path)}
        del fields["name"]
        record = self.record_of(original.name)
        write_file(record, json.dumps(fields, indent=2).encode(), over=stamp_at(record))

    def record_of(self, name: str) -> Path:
        return self.root / (name + _RECORD)

    def find(self, name: str) -> VaultEntry | None:
        """None if there is no such original. Raises if there is one, and its record cannot be read."""
        if not (self.root / name).exists():
            return None
        try:
            fields = json.loads(self.record_of(name).read_bytes())
            if fields["version"] > VERSION:
                raise DaemonError("bad_store", f"{self.record_of(name)} was written by a newer Photoveil.")
            return _RECORDS.validate_python(fields | {"name": name, "path": Path(fields["path"])})
        except (OSError, ValueError, KeyError, TypeError):
            raise Unlisted(self.root / name) from None

    def names(self) -> list[str]:
        """Of every original, with a record or without."""
        files = {f"{Path(entry).parent.name}/{entry.name}" for entry in self._entries() if entry.is_file()}
        return sorted(
            name
            for name in files
            if name + _RECORD in files or _NAME.fullmatch(name) or (named_as_photo(Path(name)) and "/." not in name)
        )

    def contents(self) -> tuple[list[VaultEntry], dict[str, DaemonError]]:
        """The originals whose records can be read; and by name, what is wrong with those of the others."""
        originals, unlisted = [], {}
        for name in self.names():
            try:
                if original := self.find(name):
                    originals.append(original)
            except DaemonError as error:
                unlisted[name] = error
        return originals, unlisted

    def relist(self, name: str, path: Path, sha256: str, replaced_by: tuple[str, ...] = ()) -> VaultEntry:
        """Give an original a new record."""
        status = (self.root / name).stat()
        self.write_record(
            original := VaultEntry(name, path, sha256, status.st_ctime, Attributes.of(status), replaced_by)
        )
        return original

    def read(self, original: VaultEntry) -> Content:
        file = self.root / original.name
        data = OnDisk.of(file) if is_video(file) else file.read_bytes()
        if digest(data) != original.sha256:
            advice = "Put back a backup of it, or move it out of the vault and see what it still shows."
            raise DaemonError("bad_store", f"{file} is no longer as it was stored. {advice}")
        return data

    def delete(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)
        self.record_of(name).unlink(missing_ok=True)
        with suppress(OSError):
            (self.root / name).parent.rmdir()

    def empty(self, older_than_days: int | None = None) -> int:
        """An original without a record has no age, so it goes only with all the others."""
        if older_than_days:
            before = time.time() - older_than_days * 86400
            doomed = [original.name for original in self.contents()[0] if original.stored < before]
        else:
            doomed = self.names()
        for name in doomed:
            self.delete(name)
        return len(doomed)

    def size(self) -> dict[str, Any]:
        sizes = [(self.root / name).stat().st_size for name in self.names()]
        return {"path": str(self.root), "originals": len(sizes), "bytes": sum(sizes)}

    def folders(self) -> dict[Path, int]:
        """How many originals came from each folder and those below it. It reads one record for each folder."""
        counts: Counter[Path] = Counter()
        for _, group in itertools.groupby(self.names(), lambda name: name.partition("/")[0]):
            names = list(group)
            for name in names:
                with suppress(DaemonError):
                    if original := self.find(name):
                        counts[original.path.parent] += len(names)
                        break
        topmost: Counter[Path] = Counter()
        for folder, count in sorted(counts.items()):
            topmost[next(above for above in (*reversed(folder.parents), folder) if above in counts)] += count
        return topmost

    def tidy(self) -> None:
        """Clear away what a kill left: drafts, and records whose original never arrived."""
        for entry in [*self._top(), *self._entries()]:
            sweep(entry)
            if entry.name.endswith(_RECORD) and not os.path.lexists(entry.path.removesuffix(_RECORD)):
                Path(entry).unlink()

    def _top(self) -> list[os.DirEntry[str]]:
        return list(os.scandir(self.root)) if self.root.exists() else []

    def _entries(self) -> Iterator[os.DirEntry[str]]:
        for folder in self._top():
            if folder.is_dir() and not folder.name.startswith("."):
                with suppress(FileNotFoundError):  # emptied meanwhile
                    yield from list(os.scandir(folder))


def name_for(path: Path, sha256: str) -> str:
    """Where an original goes: named so that a person finds it, and short enough for any file system."""
    place = hashlib.sha256(bytes(path.parent)).hexdigest()[:8]
    version = hashlib.sha256(bytes(path) + sha256.encode()).hexdigest()[:16]
    return f"{path.parent.name[:40].lstrip('.')}-{place}/{path.stem[:40]}-{version}{path.suffix[:10]}"


def name_pattern(name: str) -> str:
    """What the names of all the originals from one path have in common."""
    return _NAME.sub(r"\1\2", name)
