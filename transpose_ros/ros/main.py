"""The pose_node executable: start, run and stop."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

from transpose_ros.perception.errors import InputError

_STOP_CHECK = 0.25  # seconds; an image ends the wait at once


def main() -> None:
    # A signal is only noted. rclpy's handlers would close the context under a frame that is being published,
    # and Python's would raise in the middle of an import.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        _run(signals)
    except ModuleNotFoundError as error:
        sys.exit(f"pose_node cannot start: {sys.executable} has no module '{error.name}'; see docs/install.md")
    except InputError as error:
        sys.exit(f"pose_node cannot start: {error}")


def _run(signals: list[int]) -> None:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from transpose_ros.ros.node import PoseNode

    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # ROS arguments or a parameter file that do not parse
        raise InputError(str(error)) from error
    try:
        node, executor = PoseNode(), SingleThreadedExecutor()
        executor.add_node(node)
        with ThreadPoolExecutor(1) as thread:
            spinning = thread.submit(executor.spin)
            try:
                while not signals and not spinning.done():
                    node.step(_STOP_CHECK)
            finally:
                node.withdraw("the node has stopped")
                executor.shutdown()
        spinning.result()
        node.destroy_node()
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main()
