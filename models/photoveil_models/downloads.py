"""Fetching several models, each of which stands alone."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from photoveil_models import hub
from photoveil_models.errors import ModelError
from photoveil_models.pack import PackFile
from photoveil_models.search_models import SearchFile

Model = PackFile | SearchFile


def lacking(models: Iterable[Model], folder: Path, *, hashed: bool = False) -> list[Model]:
    """`folder` is the pack's, here and below."""
    return [model for model in models if model.state(folder, hashed=hashed) != "ready"]


def refusal_of(model: Model, folder: Path) -> str | None:
    """Why it is not worth trying now. A file that was put there by hand since is."""
    path = model.path(folder)
    by_hand = path.exists() and path.stat().st_size == model.bytes
    return None if by_hand else hub.refusal(model.on_hub, path)


def forget_refusals(models: Iterable[Model], folder: Path) -> None:
    for model in models:
        hub.forget_refusal(model.path(folder))


def advice(failures: Sequence[tuple[Model, str]], folder: Path) -> str:
    """Each cause once, and then each file's address and place."""
    causes = " ".join(dict.fromkeys(why for _, why in failures))
    files = "".join(f"\n  {hub.by_hand(model.on_hub, model.path(folder))}" for model, _ in failures)
    return f"{causes} The built-in models carry on. Run `photoveil models get` to try again, or first, by hand,{files}"


def download(models: Sequence[Model], folder: Path, arrived: hub.Arrived) -> None:
    """Fetch each model that can be had, telling how many bytes have `arrived`; then raise ModelError for the rest."""
    failures, before = [], 0
    for number, model in enumerate(models):
        try:
            hub.download(model.on_hub, model.path(folder), lambda count, before=before: arrived(before + count))  # type: ignore[misc]
            model.put_to_use(folder)
        except hub.HubError as error:
            failures.append((model, str(error)))
            for later in models[number + 1 :] if isinstance(error, hub.Unreachable) else ():
                hub.remember(later.on_hub, later.path(folder), error)
        before += model.bytes
    if failures:
        raise ModelError(advice(failures, folder))
