"""`transpose render`."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from transpose_ros.cli.options import Objects, shown
from transpose_ros.perception.errors import InputError

_SIDES = range(64, 4097)


def render(
    out: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    frames: Annotated[int, typer.Option(min=1, help="How many frames to render.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same frames.")] = 0,
    workers: Annotated[int, typer.Option(min=1, help="Processes. Their number does not change the frames.")] = 1,
    size: Annotated[str, typer.Option(metavar="WIDTHxHEIGHT", help="Image size in pixels.")] = "640x480",
    assets: Annotated[Path | None, typer.Option(help="A folder with meshes/, foliage/ and hdri/.")] = None,
    backgrounds: Annotated[Path | None, typer.Option(help="Photos with no fruit, for backdrops and tables.")] = None,
    peel: Annotated[Path | None, typer.Option(help="RGBA cut-outs of real fruit, in a folder per class.")] = None,
    smallest: Annotated[int | None, typer.Option(min=8, help="Pixels across the smallest fruit in focus: 19.")] = None,
    lead: Annotated[str | None, typer.Option(help="The class of every frame's main fruit. By default any.")] = None,
    models: Annotated[Path | None, typer.Option(help="BOP meshes to render on tables, instead of fruit.")] = None,
    objects: Objects = None,
    clip: Annotated[bool, typer.Option("--clip", help="Render a clip of a camera going to one apple.")] = False,
) -> None:
    """Render orchard and table scenes with exact poses, depth and masks, in BOP's format."""
    from transpose_ros.scenes.clip import render_clip
    from transpose_ros.scenes.dataset import Series, render_dataset

    if objects and not models:
        raise InputError("--object needs --models")
    if clip and (models or backgrounds or smallest or lead):
        raise InputError("--clip films an apple tree: leave out --models, --backgrounds, --smallest and --lead")
    if models and (smallest or lead or peel):
        raise InputError("--models renders no fruit: leave out --smallest, --lead and --peel")
    series = Series(
        out,
        seed,
        _parse_size(size),
        assets,
        backgrounds,
        peel,
        smallest or Series.smallest,
        lead,
        models,
        tuple(objects or ()),
    )
    progress = partial(shown, doing="Rendering", total=frames)
    if clip:
        render_clip(series, frames, progress)
    else:
        render_dataset(series, frames, workers, progress)
    typer.echo(f"Wrote {frames} frame{'s' * (frames > 1)} to {out}")


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text.lower())
    if not match or not all(int(side) in _SIDES for side in match.groups()):
        raise InputError(f"--size is '{text}': give it like 640x480, with sides from {_SIDES[0]} to {_SIDES[-1]}")
    return int(match[1]), int(match[2])
