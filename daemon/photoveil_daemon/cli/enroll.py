"""`photoveil enroll`."""

from pathlib import Path
from typing import Annotated

import typer

from photoveil.errors import PhotoveilError
from photoveil.options import FaceAction
from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.config.home import Home

app = typer.Typer()


@app.command(no_args_is_help=True)
def enroll(
    name: Annotated[str, typer.Argument(help="A person's name; or `list`; or `forget`, and then a name.")],
    photos: Annotated[list[str] | None, typer.Argument(help="Photos in which theirs is the main face.")] = None,
    action: Annotated[FaceAction | None, typer.Option(help="What to do with their face.")] = None,
) -> None:
    """Teach Photoveil a person's face, so that cloaks move away from the person and not from one photo."""
    from photoveil import Protector
    from photoveil_daemon.config import people
    from photoveil_daemon.config.settings import Naming, engine_options, validate
    from photoveil_daemon.config.settings_file import load_settings

    home = Home.find()
    if name == "list" and not photos:
        everyone = people.load_people(home)
        lines = [f"{printable(who)}: {known.action}, from {known.photos} photo(s)" for who, known in everyone.items()]
        typer.echo("\n".join(lines) or "Nobody is enrolled.")
    elif name == "forget" and photos:
        for who in photos:
            people.forget(home, who)
            typer.echo(f"Forgot {printable(who)}.")
    elif photos:
        name = validate(Naming, {"name": name}).name
        protector = Protector(engine_options(home, load_settings(home)))
        learnt = []
        for path in map(Path, photos):
            try:
                learnt.append(protector.enroll(name, [path.read_bytes()]))
            except PhotoveilError as error:
                raise PhotoveilError(error.code, f"{printable(path)}: {error} Nobody was enrolled.") from None
        for person in learnt:
            known = people.add(home, person, 1, action)
        typer.echo(f"{printable(name)} is enrolled from {known.photos} photo(s). Action: {known.action}.")
    elif action:
        people.set_action(home, name, action)
        typer.echo(f"Action for {printable(name)}: {action}.")
    else:
        raise typer.BadParameter("give photos of the person, a name to forget, or --action")
