"""Bringing originals back from the vault, without losing what was done to the files since."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from photoveil_daemon.delivery.copies import content_of
from photoveil_daemon.delivery.vault import Vault, VaultEntry, kin_of, name_for, open_vault
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.files.live_photos import film_of
from photoveil_daemon.files.replace import digest_at, stamp_at, write_file
from photoveil_daemon.files.walk import is_photo, is_video, online_only, walk
from photoveil_daemon.store.history import History
from photoveil_daemon.store.history.outputs import Outputs
from photoveil_daemon.store.home import Home

Spare = Callable[[Path, str], None]
"""Is told each name and digest before it is written, so that a watched folder leaves the file alone."""

_NOT_ORIGINAL = "This is not the original: Photoveil had protected it before, and the vault lists nothing earlier."
_UNLISTED = " It may be among the originals that have lost their record, which `photoveil doctor` names."
_LATER_VERSION = "It is as it was saved over a protected photo, so it may still hold that protection."


@dataclass(frozen=True)
class Restored:
    path: Path
    outcome: Literal["restored", "beside", "unchanged", "not_original", "failed", "left"]
    """`left` is a deleted photo that was not asked for."""
    message: str


def restore(home: Home, path: Path, spare: Spare, earlier_ones: bool = True, deleted: bool = False) -> list[Restored]:
    """Restore a file, or all below a folder. Photos that are gone come back only by name, or with `deleted`."""
    files = [Path(entry) for entry in walk(path)] if path.is_dir() else _with_its_film(path)
    with _restoring(home, spare, files) as restoring:
        results = [*restoring.failures, *filter(None, map(restoring.in_place, files))]
        results += restoring.films()
        if earlier_ones:
            results += restoring.earlier_ones(path, deleted)
    return restoring.some(results, path)


def restore_job(home: Home, path: Path, spare: Spare, job: str, before: float = math.inf) -> list[Restored]:
    """Restore only the photo that one job replaced, which is or was at `path`.

    A record may name no job, as when it was lost and made again. Then the job's is the last one of that path
    `before` the path's next job began.
    """
    with _restoring(home, spare, [path]) as restoring:
        candidates = [stored for stored in restoring.originals if job in stored.jobs] or [
            stored
            for stored in restoring.originals
            if stored.path == path and not stored.jobs and stored.stored < before
        ]
        if not candidates:
            return restoring.some(restoring.failures, path)
        original = restoring.earliest(candidates[-1])
        photo = restoring.in_place(path, only=original) or restoring.beside(original, path)
        film = film_of(path) if photo.outcome == "restored" else None
        treated = restoring.in_place(film) if film else None
        return [*filter(None, [photo, treated]), *restoring.films()]


def _with_its_film(path: Path) -> list[Path]:
    return [path, film] if (film := film_of(path)) else [path]


@contextmanager
def _restoring(home: Home, spare: Spare, files: list[Path]) -> Iterator["_Restoring"]:
    with ExitStack() as stack:
        outputs = None
        with suppress(DaemonError):  # the vault is enough by itself
            outputs = stack.enter_context(closing(History(home))).outputs
        yield _Restoring(stack.enter_context(open_vault(home)), outputs, spare, files)


class _Restoring:
    def __init__(self, vault: Vault, outputs: Outputs | None, spare: Spare, files: list[Path]) -> None:
        self.vault = vault
        self.outputs = outputs
        self.spare = spare
        self.originals, self.unlisted = vault.contents()
        self.failures = list(self.relist(files)) if self.unlisted else []
        self.originals.sort(key=lambda original: original.stored)
        self.by_content = {original.sha256: original for original in self.originals}
        self.first_at = {original.path: original for original in reversed(self.originals)}
        self.behind: defaultdict[str, list[VaultEntry]] = defaultdict(list)
        for original in self.originals:
            for digest in original.replaced_by:
                self.behind[digest].append(original)
        self.present = {digest for original in self.originals for digest in original.completes}
        self.back_at: dict[str, Path] = {}
        """Where the original of each protected version has been put."""

    @cached_property
    def has_videos(self) -> bool:
        return any(is_video(self.vault.root / name) for name in self.vault.names())

    def replaceable(self, file: Path) -> bool:
        """Reading a folder's videos takes long, and is in vain if none was ever replaced."""
        if not file.is_file() or file.is_symlink() or online_only(file):
            return False
        return is_photo(file) or (is_video(file) and self.has_videos)

    def relist(self, files: list[Path]) -> Iterator[Restored]:
        """Takes in the originals of these files that have lost their records.

        The history may know what a file was made from. If not, an original's name may prove that it lay there.
        """
        contents = {name: content_of(self.vault.root / name) for name in self.unlisted}
        by_content, kin = {content: name for name, content in contents.items()}, defaultdict(list)
        for name in contents:
            kin[kin_of(name)].append(name)
        for file in files:
            try:
                for version, origin in self.origins(file):
                    if (name := by_content.get(origin, "")) in self.unlisted:
                        self.take_in(self.vault.relist(name, file, origin, (version,)))
                for name in self.unlisted.keys() & kin[kin_of(name_for(file, ""))]:
                    if name_for(file, content := contents[name] or "") != name:
                        raise self.unlisted[name]
                    self.take_in(self.vault.relist(name, file, content))
            except (OSError, DaemonError) as error:
                yield _failed(file, error)

    def take_in(self, original: VaultEntry) -> None:
        self.originals.append(original)
        del self.unlisted[original.name]

    def origins(self, file: Path) -> Iterator[tuple[str, str]]:
        """The protected versions that this file is, or is a copy of, each with the digest of what it was made from."""
        versions = [content_of(file) if self.replaceable(file) else None]
        for version in versions:
            behind = (each for each in self.originals if version in (each.sha256, *each.replaced_by))
            versions += {each.copy_of for each in behind} - {*versions}
            with suppress(DaemonError):
                if self.outputs and (output := self.outputs.find(version)) and output.origin:
                    yield output.digest, output.origin

    def some(self, results: list[Restored], path: Path) -> list[Restored]:
        if not results:
            raise DaemonError("not_found", f"The vault lists no original of {path}.{_UNLISTED * bool(self.unlisted)}")
        return results

    def in_place(self, file: Path, only: VaultEntry | None = None) -> Restored | None:
        """If the file is still as Photoveil left it, under whatever name."""
        try:
            stamp = stamp_at(file)
            if not self.replaceable(file):
                return None
            digest = digest_at(file)
            original = self.first_original(digest, file, file.stat().st_mtime_ns)
            if not original and digest in self.by_content:
                original = self.earliest(self.by_content[digest])
            if not original or (only and original.sha256 != only.sha256):
                return None
            self.present.add(original.sha256)
            if original.sha256 == digest:
                return self.unchanged(original, file)
            self.write(original, file, stamp)
            return self.with_caveat(original, Restored(file, "restored", "Restored."))
        except (OSError, DaemonError) as error:
            return _failed(file, error)

    def films(self) -> Iterator[Restored]:
        """Those that were left out of the Live Photos which have come back."""
        for film in self.originals:
            if film.film_of in self.back_at and film.sha256 not in self.present:
                self.present.add(film.sha256)
                yield self.beside(film, self.back_at[film.film_of].with_suffix(film.path.suffix))

    def earlier_ones(self, path: Path, deleted: bool) -> Iterator[Restored]:
        """The originals of what was edited, moved away or deleted. The newest gets the name, if that is free."""
        gone: dict[Path, bool] = {}
        for stored in reversed(self.originals):
            place, original = stored.path, self.earliest(stored)
            if not place.is_relative_to(path):
                continue
            gone.setdefault(place, place != path and stamp_at(place) is None)
            if original.sha256 not in self.present:
                self.present.add(original.sha256)
                if gone[place] and not deleted:
                    what = "film was left out" if stored.film_of else "photo was deleted or moved away"
                    yield Restored(place, "left", f"This {what}. Its original stays in the vault.")
                else:
                    yield self.beside(original, place)
            gone[place] |= stored.new_photo

    def earliest(self, stored: VaultEntry) -> VaultEntry:
        return (
            self.first_original(stored.copy_of or stored.sha256, stored.path, stored.attributes.modified_ns) or stored
        )

    def first_original(self, digest: str, path: Path, modified_ns: int) -> VaultEntry | None:
        """What the protected version `digest` was made from, even if that was protected before.

        Photos that differ only in their metadata are cleaned to the same bytes. Their dates and names tell them apart.
        """
        chain: list[VaultEntry] = []
        while candidates := [original for original in self.behind.get(digest, ()) if original not in chain]:
            chain.append(
                max(
                    candidates,
                    key=lambda each: (each.attributes.modified_ns == modified_ns, each.path == path, each.stored),
                )
            )
            digest = chain[-1].copy_of or chain[-1].sha256
        return chain[-1] if chain else None

    def beside(self, original: VaultEntry, path: Path) -> Restored:
        """At `path` if that is free."""
        numbered = (f"{path.stem}.original-{number}" for number in itertools.count(2))
        try:
            for stem in itertools.chain([path.stem, f"{path.stem}.original"], numbered):
                target = path.with_name(stem + path.suffix)
                if stamp_at(target) is None:
                    break
                if target.is_file() and digest_at(target) == original.sha256:
                    return self.unchanged(original, target)
            target.parent.mkdir(parents=True, exist_ok=True)
            self.write(original, target, None)
        except (OSError, DaemonError) as error:
            return _failed(path, error)
        if target == path:
            how = "left out of its Live Photo" if original.film_of else "moved or deleted"
            return self.with_caveat(original, Restored(target, "restored", f"Restored. It had been {how}."))
        cause = "has changed since" if original.replaced_by or original.film_of else "had lost its record in the vault"
        return self.with_caveat(
            original, Restored(target, "beside", f"{path.name} {cause}, so this is restored next to it.")
        )

    def write(self, original: VaultEntry, target: Path, over: str | None) -> None:
        data = self.vault.read(original)
        with suppress(DaemonError):  # without the folders' database, nothing is watched either
            self.spare(target, original.sha256)
        write_file(target, data, over=over, attributes=original.attributes)
        self.back_at |= dict.fromkeys(original.replaced_by, target)

    def unchanged(self, original: VaultEntry, path: Path) -> Restored:
        return self.with_caveat(original, Restored(path, "unchanged", "It is restored already."))

    def is_output(self, original: VaultEntry) -> bool:
        """A record need not say so, as when it was lost and made again."""
        with suppress(DaemonError):
            return bool(self.outputs and self.outputs.find(original.sha256, changed=True))
        return False

    def with_caveat(self, original: VaultEntry, restored: Restored) -> Restored:
        """With what the user must know, if what came back is not surely the photo as it was taken."""
        if original.copy_of or self.is_output(original):
            return Restored(restored.path, "not_original", _NOT_ORIGINAL + _UNLISTED * bool(self.unlisted))
        if not original.new_photo and self.first_at[original.path] is not original:
            return Restored(restored.path, restored.outcome, f"{restored.message} {_LATER_VERSION}")
        return restored


def _failed(path: Path, error: Exception) -> Restored:
    return Restored(path, "failed", explain(error)["message"])
