"""A node's callbacks in a thread of their own."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


@contextmanager
def spinning(node: Node) -> Iterator[Future]:
    """The future is done early only if a callback has raised, and the end of the block then raises that error."""
    executor, stopping = SingleThreadedExecutor(context=node.context), threading.Event()
    executor.add_node(node)
    wake = node.create_guard_condition(lambda: None)  # `executor.wake` does not end a `spin_once`

    def spin() -> None:
        # Not `executor.spin`: only `shutdown` ends that, and it destroys what the other thread is still using.
        while not stopping.is_set():
            executor.spin_once()

    with ThreadPoolExecutor(1) as thread:
        spun = thread.submit(spin)
        try:
            yield spun
        finally:
            stopping.set()
            wake.trigger()
    spun.result()
    executor.shutdown()
