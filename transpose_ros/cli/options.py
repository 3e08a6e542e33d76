"""Options and reporting that several verbs share."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

Model = Annotated[Path | None, Option(help="A model folder, instead of the shipped one.")]
Device = Annotated[str, Option(help="auto, cuda or cpu.")]
MinScore = Annotated[float | None, Option(help="The least score that gives a pose, instead of the model's own.")]
Threads = Annotated[int | None, Option(help="CPU threads for the network. By default one for each core, up to 4.")]
Crops = Annotated[int, Option(help="How many fruit of each image get FusionNet's second look. 0 turns it off.")]
Config = Annotated[str, Option(help="fast or paper.")]
Steps = Annotated[int | None, Option(min=1, help="Length of the run in steps, instead of minutes.")]
Bf16 = Annotated[bool, Option(help="Mixed precision: faster on GPUs and on CPUs that have bfloat16.")]
Processes = Annotated[int, Option(min=1, help="GPUs to use; on a CPU, processes that share its cores.")]
Workers = Annotated[int, Option(min=0, help="Loading processes for each of those. Worth it with a GPU.")]
Objects = Annotated[list[int] | None, Option("--object", help="A BOP object's id; can be repeated. By default all.")]
Without = Annotated[
    list[str] | None,
    Option(help="A part of FusionNet to leave out: attention, encoder, sine-positions, blocks or pretraining."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def complain(error: object) -> None:
    echo(f"error: {error}", err=True)
