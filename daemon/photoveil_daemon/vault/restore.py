"""Bringing originals back from the vault, without losing what was done to the files since."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from photoveil_daemon.config.home import Home
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.files.replace import digest_at, stamp_at, write_file
from photoveil_daemon.files.walk import is_photo, online_only, walk
from photoveil_daemon.vault.originals import Original, Vault, open_vault


@dataclass(frozen=True)
class Restored:
    path: Path
    outcome: Literal["restored", "beside", "unchanged", "failed"]
    message: str


def restore(home: Home, path: Path, spare: Callable[[Path, str], None], earlier_ones: bool = True) -> list[Restored]:
    """Restore a file, or all below a folder. `spare` is told each name and digest before it is written."""
    with open_vault(home) as vault:
        restoring = _Restoring(vault, spare)
        results = [*restoring.unedited(path), *(restoring.earlier_ones(path) if earlier_ones else ())]
    if not results:
        raise DaemonError("not_found", f"The vault has no original of {path}.")
    return results


class _Restoring:
    def __init__(self, vault: Vault, spare: Callable[[Path, str], None]) -> None:
        self.vault = vault
        self.spare = spare
        self.originals = sorted(vault.originals(), key=lambda original: original.stored)
        self.behind: defaultdict[str, list[Original]] = defaultdict(list)
        for original in self.originals:
            for digest in original.replaced_by:
                self.behind[digest].append(original)
        self.present = {digest for original in self.originals for digest in original.completes}

    def unedited(self, path: Path) -> Iterator[Restored]:
        """The files that are still as Photoveil left them, under whatever name."""
        stored = {original.sha256 for original in self.originals}
        for file in map(Path, walk(path)) if path.is_dir() else [path]:
            try:
                stamp = stamp_at(file)
                if file.is_symlink() or not file.is_file() or online_only(file) or not is_photo(file):
                    continue
                digest = digest_at(file)
                if original := self.first_original(digest, file, file.stat().st_mtime_ns):
                    self.present.add(original.sha256)
                    self.write(original, file, stamp)
                    yield Restored(file, "restored", "Restored.")
                elif digest in stored:
                    self.present.add(digest)
                    yield _unchanged(file)
            except (OSError, DaemonError) as error:
                yield Restored(file, "failed", explain(error)["message"])

    def earlier_ones(self, path: Path) -> Iterator[Restored]:
        """The originals of what was edited, moved away or deleted. The newest gets the name, if that is free."""
        for stored in reversed(self.originals):
            original = self.first_original(stored.sha256, stored.path, stored.attributes.modified_ns) or stored
            if stored.path.is_relative_to(path) and original.sha256 not in self.present:
                self.present.add(original.sha256)
                try:
                    yield self.write_beside(original, stored.path)
                except (OSError, DaemonError) as error:
                    yield Restored(stored.path, "failed", explain(error)["message"])

    def first_original(self, digest: str, path: Path, modified_ns: int) -> Original | None:
        """What the protected version `digest` was made from, even if that was protected before.

        Photos that differ only in their metadata are cleaned to the same bytes. Their dates and names tell them apart.
        """
        chain: list[Original] = []
        while candidates := [original for original in self.behind.get(digest, ()) if original not in chain]:
            chain.append(
                max(
                    candidates,
                    key=lambda each: (each.attributes.modified_ns == modified_ns, each.path == path, each.stored),
                )
            )
            digest = chain[-1].sha256
        return chain[-1] if chain else None

    def write_beside(self, original: Original, path: Path) -> Restored:
        numbered = (f"{path.stem}.original-{number}" for number in itertools.count(2))
        for stem in itertools.chain([path.stem, f"{path.stem}.original"], numbered):
            target = path.with_name(stem + path.suffix)
            if stamp_at(target) is None:
                break
            if target.is_file() and digest_at(target) == original.sha256:
                return _unchanged(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        self.write(original, target, None)
        if target == path:
            return Restored(target, "restored", "Restored. It had been moved or deleted.")
        return Restored(target, "beside", f"{path.name} has changed since, so its earlier original is next to it.")

    def write(self, original: Original, target: Path, over: str | None) -> None:
        data = self.vault.read(original)
        self.spare(target, original.sha256)
        write_file(target, data, over=over, attributes=original.attributes)


def _unchanged(path: Path) -> Restored:
    return Restored(path, "unchanged", "It is the original already.")
