"""`transpose doctor`"""

from collections.abc import Iterator
from typing import Annotated

from typer import Exit, Option, echo

from transpose_ros.cli.options import Device, Model, Threads
from transpose_ros.doctor.finding import Finding


def doctor(
    image: Annotated[str | None, Option(help="The image topic to check. By default the first camera found.")] = None,
    fixed_frame: Annotated[str | None, Option(help="Also check that TF places the camera in this frame.")] = None,
    seconds: Annotated[float, Option(min=0, max=600, help="How long to listen for topics. 0: not at all.")] = 3,
    model: Model = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Check the install, the model, the GPU and the live topics, and say what to do. A fault gives exit status 1."""
    from transpose_ros.doctor.install import check_ros, check_runtime
    from transpose_ros.doctor.model import check_model

    def findings() -> Iterator[Finding]:
        yield from check_runtime()
        yield from check_model(model, device, threads)
        yield (ros := check_ros())
        if ros.level == "ok" and seconds:
            from transpose_ros.doctor.live import check_live

            yield from check_live(image, fixed_frame, seconds)
        elif image or fixed_frame:
            yield Finding("fault", "camera", "not checked: that needs ROS, and --seconds above 0")

    faults = 0
    for level, part, text in findings():
        echo(f"{level:8}{part}: {text}")
        faults += level == "fault"
    raise Exit(min(faults, 1))
