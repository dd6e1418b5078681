"""Moving the vault. A source is deleted only when a separate copy of it has been read back."""

from contextlib import suppress
from pathlib import Path

from photoveil_daemon.delivery.vault import Vault, vault_lock
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Attributes, OnDisk, digest_at, draft_name, stamp_at, write_file
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings.file import change_settings, load_settings


def move_vault(home: Home, root: Path) -> None:
    """Copy, check, switch over, and only then delete, so that a kill at any point leaves one whole vault."""
    with vault_lock(home):
        old, new = Vault((load_settings(home).vault or home.vault).resolve()), Vault(root)
        if old.root != root and (root.is_relative_to(old.root) or old.root.is_relative_to(root)):
            raise DaemonError("bad_request", "One vault cannot lie inside the other.", "path")
        if root.exists() and not root.is_dir():
            raise DaemonError("conflict", f"{root} is a file. Choose a new or empty folder.", "path")
        if not new.exists() and any(root.glob("[!.]*")):
            raise DaemonError("conflict", f"{root} holds other files. Choose a new or empty folder.", "path")
        names = old.names() if old.root != root else []
        _refuse_alias(old, new, {Path(name).parent for name in names})
        new.create()
        fresh = [name for name in names if stamp_at(root / name) is None]
        try:
            for name in names:
                _carry(old, new, name)
            change_settings(home, lambda _: {"vault": None if root == home.vault else root})
        except Exception:
            if (load_settings(home).vault or home.vault).resolve() != root:
                for name in fresh:
                    new.delete(name)
            raise
        for name in names:
            old.delete(name)
        if old.root != root:
            old.remove_if_empty()


def _refuse_alias(old: Vault, new: Vault, folders: set[Path]) -> None:
    for folder in Path(), *folders:
        if new.root != old.root and _same_folder(old.root / folder, new.root / folder):
            message = f"{new.root / folder} is only another way to {old.root / folder}. Choose a new or empty folder."
            raise DaemonError("conflict", message, "path")


def _same_folder(one: Path, other: Path) -> bool:
    """By a file that shows in both. Devices and inodes differ when one folder is mounted twice over a network."""
    if not one.is_dir() or not other.is_dir():
        return False
    probe = other / draft_name()
    probe.touch()
    try:
        return (one / probe.name).exists()
    finally:
        probe.unlink()


def _carry(old: Vault, new: Vault, name: str) -> None:
    """Byte for byte, however damaged an original or its record is."""
    source, target = old.root / name, new.make_room(name)
    original = None
    with suppress(DaemonError):
        original = old.find(name)
    content = digest_at(source)
    if target.exists() and (there := digest_at(target)) != content:  # one of the two is damaged, and both are kept
        if not original or original.sha256 != content:
            return _copy(source, target.with_stem(f"{target.stem}-{content[:8]}"))
        _copy(target, target.with_stem(f"{target.stem}-{there[:8]}"))
    if original:
        new.write_record(original)
    elif old.record_of(name).is_file() and not _own_file(new.record_of(name)):
        _copy(old.record_of(name), new.record_of(name))
    _copy(source, target)


def _own_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _copy(source: Path, target: Path) -> None:
    """Also over a file that looks the same, as that may be a link to the source."""
    data = OnDisk.of(source)
    write_file(target, data, over=stamp_at(target), attributes=Attributes.of(source.stat()))
    if digest_at(target) != data.digest:
        raise DaemonError("file_error", f"{target} does not read back as it was written. The vault stays where it was.")
