"""The entry point: its verbs, and errors without tracebacks."""

import sys

import typer

from transpose_ros.cli.bench import bench
from transpose_ros.cli.detect import detect
from transpose_ros.cli.doctor import doctor
from transpose_ros.cli.evaluate import evaluate
from transpose_ros.cli.export import export
from transpose_ros.cli.options import complain
from transpose_ros.cli.render import render
from transpose_ros.cli.rigid import rigid
from transpose_ros.cli.teach import teach
from transpose_ros.cli.track import track
from transpose_ros.cli.train import train
from transpose_ros.perception.errors import InputError

_EXTRAS = {
    **dict.fromkeys(["rosbags", "matplotlib"], "recordings"),
    **dict.fromkeys(["embreex", "trimesh"], "render"),
    **dict.fromkeys(["torch", "torchvision", "timm", "lightning", "safetensors", "onnx", "onnxscript"], "train"),
}

app = typer.Typer(
    help="6D poses of fruit from one camera.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for verb in (detect, track, doctor, bench, teach, render, train, export, evaluate, rigid):
    app.command()(verb)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        complain(error)
        sys.exit(1)
    except ModuleNotFoundError as error:
        if error.name == "rclpy":
            complain("this needs ROS: source its setup.bash first")
            sys.exit(1)
        if error.name not in _EXTRAS:
            raise
        complain(f"this needs {error.name}: in the checkout, run `pip install '.[{_EXTRAS[error.name]}]'`")
        sys.exit(1)


if __name__ == "__main__":
    main()
