"""Options and reporting that several verbs share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from rich.console import Console
from rich.progress import track
from typer import Option, echo

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.colours import COLOURS
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.photos import FieldOfView, Lens

Item = TypeVar("Item")
SAVE_EVERY = 120.0  # seconds

Model = Annotated[Path | None, Option(help="A model folder, instead of the shipped one.")]
Fov = Annotated[
    float | None,
    Option(help="With no calibration: the field of view in degrees, across the longer side. Poses are less certain."),
]
Device = Annotated[str, Option(help="auto, cuda, tensorrt or cpu.")]
MinScore = Annotated[float | None, Option(help="The least score that gives a pose, instead of the model's own.")]
Threads = Annotated[int | None, Option(help="CPU threads for the network. By default one for each core, up to 4.")]
Crops = Annotated[int, Option(help="How many fruit of each image get FusionNet's second look. 0 turns it off.")]
Config = Annotated[str, Option(help="fast or paper.")]
Steps = Annotated[int | None, Option(min=1, help="Length of the run in steps, instead of minutes.")]
Bf16 = Annotated[bool, Option(help="Mixed precision: faster on GPUs and on CPUs that have bfloat16.")]
Processes = Annotated[int, Option(min=1, help="GPUs to use; on a CPU, processes that share its cores.")]
Workers = Annotated[int, Option(min=0, help="Loading processes for each of those. Worth it with a GPU.")]
Nodes = Annotated[int, Option(min=1, help="Machines. Run the command on each, with MASTER_ADDR and NODE_RANK set.")]
SaveEvery = Annotated[float, Option(min=0, help="Seconds between checkpoints.")]
Objects = Annotated[list[int] | None, Option("--object", help="A BOP object's id; can be repeated. By default all.")]
Without = Annotated[
    list[str] | None,
    Option(help="A part of FusionNet to leave out: attention, encoder, sine-positions, blocks or pretraining."),
]
Renames = Annotated[list[str] | None, Option(metavar="OLD=NEW", help="Read a class by another name. Can be repeated.")]
Classes = Annotated[list[str] | None, Option("--class", help="Only this class. Can be repeated.")]
Colours = Annotated[list[str] | None, Option("--colour", help=f"Only fruit of these colours: {', '.join(COLOURS)}.")]
ColourShare = Annotated[float, Option(help="The least share of the skin that has those colours.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def complain(error: object) -> None:
    echo(f"error: {error}", err=True)


def lens(camera: Path | None, fov: float | None) -> Lens | None:
    if camera and fov is not None:
        raise InputError("--camera and --fov both describe the lens: leave out --fov, which is only a guess")
    if fov is not None:
        return FieldOfView(fov)
    return Camera.from_yaml(camera) if camera else None


def pairs(
    option: str, texts: list[str] | None, convert: Callable[[str], Any] = str, example: str = "mandarin=orange"
) -> dict:
    """The values of a repeated option, by the names before their `=`."""
    try:
        return {name.strip(): convert(value) for name, value in (text.split("=") for text in texts or [])}
    except ValueError:
        raise InputError(f"{option} is '{' '.join(texts or [])}': give it like {example}") from None


def shown(items: Iterable[Item], doing: str, total: int | None = None) -> Iterable[Item]:
    """With a progress bar, where there is a terminal for one. `total` is for items that have no length."""
    console = Console(stderr=True)
    return track(items, doing, total, console=console, transient=True, disable=not console.is_terminal)
