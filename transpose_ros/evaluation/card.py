"""A model's card: what it learnt from, how, and what was measured."""

from transpose_ros.networks.config import CONFIGS
from transpose_ros.perception.model import Manifest

_RECIPE = ("minutes", "steps", "images", "batch", "whole_frames", "rate", "seed")


def card(manifest: Manifest, history: list[dict], figures: dict[str, float]) -> str:
    config = history[-1]["config"]
    runs = [
        [number, *(run[key] for key in _RECIPE), ", ".join(f"{n} {kind}" for kind, n in run["data"].items() if n)]
        for number, run in enumerate(history, 1)
    ]
    classes = [[each.name, f"{each.diameter * 1000:g}", f"{each.spread:.0%}"] for each in manifest.species]
    measured = [[name, f"{value:.4g}"] for name, value in {"Threshold": manifest.min_score, **figures}.items()]
    sections = [
        f"# TransPose `{config}`",
        f"Its trunk began as timm's `{CONFIGS[config].trunk}`, pretrained on ImageNet.",
        _table(["Class", "Typical diameter, mm", "Spread"], classes),
        "## Recipe",
        "Each run of `transpose train` started from the one before.",
        _table(["Run", *(key.replace("_", " ").capitalize() for key in _RECIPE), "Data"], runs),
        "## Figures",
        "Measured on the data that set the threshold and the spreads, and so a little hopeful."
        if figures
        else "Nothing was measured: the threshold and the spreads are uncalibrated.",
        _table(["Measure", "Value"], measured),
        "## Data and credits",
        *([run["credits"].strip() for run in history if "credits" in run] or ["None were given."]),
    ]
    return "\n\n".join(sections) + "\n"


def _table(header: list[str], rows: list[list]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])
