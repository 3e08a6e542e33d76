"""The entry point: its verbs, and errors without tracebacks."""

import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from transpose_ros.cli.options import complain
from transpose_ros.perception.errors import InputError

# Each is the function of that name, in the module of that name.
_VERBS = ("detect", "track", "doctor", "bench", "teach", "render", "train", "export", "evaluate", "rigid")
_EXTRAS = {
    **dict.fromkeys(["rosbags", "matplotlib"], "recordings"),
    **dict.fromkeys(["embreex", "trimesh"], "render"),
    **dict.fromkeys(["torch", "torchvision", "timm", "lightning", "safetensors", "onnx", "onnxscript"], "train"),
}


class _Verbs(TyperGroup):
    """Imports only the verb that is asked for, so that none waits for another's libraries."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_VERBS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for verb in [cmd_name] if cmd_name in _VERBS else _VERBS:  # a typo is compared with them all
            alone = typer.Typer(add_completion=False)
            alone.command()(getattr(import_module(f"transpose_ros.cli.{verb}"), verb))
            self.add_command(typer.main.get_command(alone))
        return super().get_command(ctx, cmd_name)


app = typer.Typer(cls=_Verbs, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _transpose() -> None:
    """6D poses of fruit from one camera."""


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
