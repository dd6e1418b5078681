"""`photoveil enroll`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from photoveil.options import FaceAction, Person
from photoveil_daemon.cli.installation.models import fetch_needed
from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home

if TYPE_CHECKING:
    from photoveil_daemon.store.people import Enrolled

app = typer.Typer()


@app.command(no_args_is_help=True)
def enroll(
    name: Annotated[str, typer.Argument(help="A person's name; or `list`; or `forget`, and then a name.")],
    photos: Annotated[list[str] | None, typer.Argument(help="Best three, in which theirs is the main face.")] = None,
    action: Annotated[FaceAction | None, typer.Option(help="What to do with their face.")] = None,
) -> None:
    """Teach Photoveil a person's face from three photos, so that cloaks move away from them and not from one photo."""
    from photoveil_daemon.store import people
    from photoveil_daemon.store.settings import Naming, validate

    home = Home.find()
    if name == "list" and not photos:
        everyone = people.load_people(home)
        for who, known in everyone.items():
            typer.echo(f"{printable(who)}: {known.action}, from {known.photos} photo(s){_invitation(known, '. ')}")
        if not everyone:
            typer.echo("Nobody is enrolled. Three photos of you make your cloak work better:")
            typer.echo("  photoveil enroll NAME PHOTO PHOTO PHOTO")
    elif name == "forget" and photos:
        for who in photos:
            people.forget(home, who)
            typer.echo(f"Forgot {printable(who)}.")
    elif photos:
        name = validate(Naming, {"name": name}).name
        for person in _learn(home, name, [Path(photo) for photo in photos]):
            known = people.add(home, person, 1, action)
        enrolled = f"{printable(name)} is enrolled from {known.photos} photo(s). Action: {known.action}."
        typer.echo(enrolled + _invitation(known, " "))
        typer.echo("A small crop of the face is kept from each photo. `photoveil enroll forget NAME` deletes them.")
    elif action:
        people.set_action(home, name, action)
        typer.echo(f"Action for {printable(name)}: {action}.")
    else:
        raise typer.BadParameter("give three photos of the person, a name to forget, or --action")


def _invitation(known: "Enrolled", after: str) -> str:
    return f"{after}Add {known.photos_wanted} more: their cloak then works better." if known.photos_wanted else ""


def _learn(home: Home, name: str, paths: list[Path]) -> list[Person]:
    """The face in each photo, which must be of the same person as those before it, the stored ones included."""
    from photoveil_daemon.store import people
    from photoveil_daemon.store.settings import engine_options
    from photoveil_daemon.store.settings.file import load_settings
    from photoveil_daemon.worker import engine_calls
    from photoveil_daemon.worker.supervisor import Worker

    fetch_needed(home, load_settings(home))
    options = engine_options(home, load_settings(home))
    known = people.load_people(home).get(name) or people.Enrolled(action="cloak")
    learnt = []
    with Worker(home) as worker:
        for path in paths:
            so_far = replace(options, people=(known.as_person(name),))
            try:
                learnt.append(worker.call(engine_calls.enroll, name, path.read_bytes(), so_far))
            except DaemonError as error:
                raise DaemonError(error.code, f"{printable(path)}: {error} No photo was enrolled.") from None
            known.learn(learnt[-1], 1)
    return learnt
