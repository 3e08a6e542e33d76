"""`transpose export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def export(
    run: Annotated[Path, Argument(help="The folder of a training run, or of a model.")],
    out: Annotated[Path, Argument(help="The model folder to write.")],
    photos: Annotated[
        list[Path] | None, Option(help="As given to `train`. Their held-out tenth sets the threshold.")
    ] = None,
    renders: Annotated[Path | None, Option(help="Renders that were not trained on. They set the spreads.")] = None,
    credits: Annotated[Path | None, Option(help="Markdown for the card that credits this run's data.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a model that is already there.")] = False,
) -> None:
    """Write a model folder: the ONNX graph, its weights, a manifest and a card."""
    from transpose_ros.evaluation.calibration import calibrate
    from transpose_ros.evaluation.card import card
    from transpose_ros.networks.export import export_graph
    from transpose_ros.networks.staging import CARD, staged_model
    from transpose_ros.networks.weights import WEIGHTS, load_weights, save_weights
    from transpose_ros.perception.model import GRAPH, Manifest
    from transpose_ros.training.photos import read_boxed
    from transpose_ros.training.renders import read_renders

    network, history = load_weights(run)
    boxed = [photo for folder in photos or [] for photo in read_boxed(folder)]
    rendered = read_renders(renders) if renders else []
    if credits:
        history[-1]["credits"] = credits.read_text("utf-8-sig")
    with staged_model(out, overwrite) as folder:
        save_weights(network, history, folder / WEIGHTS)
        export_graph(network, folder / GRAPH)
        figures = calibrate(folder, boxed, rendered)
        (folder / CARD).write_text(card(Manifest.read(folder), history, figures), "utf-8")
    echo(f"Wrote {out}")
    if not (photos and renders):
        echo("Give both --photos and --renders to calibrate the threshold and the covariance.", err=True)
