"""`transpose train`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Folders = list[Path] | None


def train(
    run: Annotated[Path, Argument(help="Folder for checkpoints and weights. A run that is already there resumes.")],
    renders: Annotated[Folders, Option(help="Scenes from `transpose render`.")] = None,
    photos: Annotated[
        Folders, Option(help="COCO sets, found at any depth. Photos without boxes are negatives.")
    ] = None,
    cutouts: Annotated[Folders, Option(help="RGBA cut-outs in a folder for each class, and in other/.")] = None,
    unboxed: Annotated[Folders, Option(help="Photos full of one class, in a folder for each class.")] = None,
    start: Annotated[Path | None, Option(help="A model or run to start from, instead of an ImageNet trunk.")] = None,
    config: Annotated[str, Option(help="fast or paper.")] = "fast",
    minutes: Annotated[float, Option(min=0.01, help="Length of the run.")] = 60,
    steps: Annotated[int | None, Option(min=1, help="Length of the run in steps, instead of minutes.")] = None,
    batch: Annotated[int, Option(min=2, help="Crops of 256x256 in each process's step, or as many pixels.")] = 16,
    whole_frames: Annotated[float, Option(min=0, max=1, help="Share of the steps that take 640x480 frames.")] = 0.08,
    rate: Annotated[float, Option(min=0, help="Multiplies the learning rates.")] = 1,
    bf16: Annotated[bool, Option(help="Mixed precision: faster on GPUs and on CPUs that have bfloat16.")] = False,
    processes: Annotated[int, Option(min=1, help="GPUs to use; on a CPU, processes that share its cores.")] = 1,
    workers: Annotated[int, Option(min=0, help="Loading processes for each of those. Worth it with a GPU.")] = 0,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Train TransPose on renders, boxed photos and pasted cut-outs. Folder options can be repeated."""
    from transpose_ros.training import batches, loop

    folders = batches.Folders(renders or [], photos or [], cutouts or [], unboxed or [])
    recipe = loop.Recipe(config, minutes, steps, batch, whole_frames, rate, bf16, seed)
    loop.train(run, folders, recipe, start, processes, workers)
