"""Options and reporting that several verbs share."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

Model = Annotated[Path | None, Option(help="A model folder, instead of the shipped one.")]
Device = Annotated[str, Option(help="auto, cuda or cpu.")]
MinScore = Annotated[float | None, Option(help="The least score that gives a pose, instead of the model's own.")]
Threads = Annotated[int | None, Option(help="CPU threads for the network. By default one for each core, up to 4.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def complain(error: object) -> None:
    echo(f"error: {error}", err=True)
