"""The pose_node executable: start, run and stop."""

import gc
import signal
import sys

from transpose_ros.perception.errors import InputError

_STOP_CHECK = 0.25  # seconds; an image ends the wait at once
_SIGNALS = signal.SIGINT, signal.SIGTERM


def main() -> None:
    # A signal is only noted. rclpy's handlers would close the context under a frame that is being published,
    # and Python's would raise in the middle of an import.
    signals: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        _run(signals)
    except ModuleNotFoundError as error:
        sys.exit(f"pose_node cannot start: {sys.executable} has no module '{error.name}'; see docs/install.md")
    except InputError as error:
        sys.exit(f"pose_node cannot start: {error}")
    finally:
        # Python drops its handlers as it exits, and `ros2 launch` sends a second signal after the terminal's.
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)


def _run(signals: list[int]) -> None:
    import rclpy
    from rclpy.exceptions import ParameterException
    from rclpy.signals import SignalHandlerOptions

    from transpose_ros.ros import parameter_files, transport
    from transpose_ros.ros.node import PoseNode
    from transpose_ros.ros.spinning import spinning

    try:
        with transport.roomy():
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = PoseNode(parameter_files.named_in(sys.argv))
    except (RuntimeError, ParameterException) as error:  # ROS's arguments, a parameter file or use_sim_time
        raise InputError(parameter_files.explained(error)) from error
    gc.freeze()  # or each full collection would walk all that was imported, which takes longer than an image
    with spinning(node) as spun:
        try:
            while not signals and not spun.done():
                node.step(_STOP_CHECK)
        finally:
            node.withdraw("the node has stopped")
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
