"""`transpose export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from transpose_ros.cli.options import Renames, pairs


def export(
    run: Annotated[Path, Argument(help="The folder of a training run, or of a model.")],
    out: Annotated[Path, Argument(help="The model folder to write.")],
    photos: Annotated[
        list[Path] | None, Option(help="As given to `train`. Their held-out tenth sets the threshold.")
    ] = None,
    renders: Annotated[Path | None, Option(help="Renders that were not trained on. They set the spreads.")] = None,
    rename: Renames = None,
    base: Annotated[
        Path | None, Option(help="Has the network that the run lacks. By default the shipped model.")
    ] = None,
    credits: Annotated[Path | None, Option(help="Markdown for the card that credits this run's data.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a model that is already there.")] = False,
) -> None:
    """Write a model folder: the ONNX graphs, their weights, a manifest and a card."""
    from transpose_ros.datasets.opening import read_sets
    from transpose_ros.evaluation.assembly import assemble
    from transpose_ros.networks.staging import staged_model
    from transpose_ros.perception.model import shipped_model

    boxed = read_sets(photos or [], renames=pairs("--rename", rename))
    rendered = read_sets([renders]) if renders else []
    text = credits.read_text("utf-8-sig") if credits else ""
    with staged_model(out, overwrite) as folder:
        assemble(folder, run, base or shipped_model(), boxed, rendered, text)
    echo(f"Wrote {out}")
    if not (photos and renders):
        echo("Give both --photos and --renders to fit the 8 bits, the threshold and the covariance.", err=True)
