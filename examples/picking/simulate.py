"""Pick a rendered tree with the real pose_node: `python examples/picking/simulate.py`."""

from itertools import islice
from typing import Annotated

import numpy as np
import rclpy
import typer
from orchard import Orchard
from picker import pick_all
from rclpy.signals import SignalHandlerOptions
from simulated_arm import SimulatedArm

from transpose_ros.ros.client import IN_LOCKSTEP, Client, NoAnswerError
from transpose_ros.ros.process import NodeProcess
from transpose_ros.scenes.assets import Assets
from transpose_ros.scenes.tree import random_tree


def main(
    seed: Annotated[int, typer.Option(min=0, help="Chooses the tree.")] = 0,
    picks: Annotated[int, typer.Option(min=1, help="Stop after trying this many fruit.")] = 3,
    leaves: Annotated[bool, typer.Option(help="Whether leaves may hide the fruit.")] = True,
) -> None:
    """Print how far each pick was from the fruit's true centre."""
    rng = np.random.default_rng(seed)
    stage = random_tree(rng, Assets(), in_the_open=not leaves)
    print("Starting pose_node. Every image is rendered, so each fruit takes a while.", flush=True)
    with NodeProcess(IN_LOCKSTEP) as node, Client(node) as client:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)  # so that Ctrl-C ends the run quietly
        orchard = Orchard(rclpy.create_node("picker", namespace=node.namespace), patience=120)
        orchard.connect()
        arm = SimulatedArm(stage, client, rng)
        results = []
        for target, picked in islice(pick_all(arm, orchard), picks):
            outcome = f"left alone: {target.state}"
            if target.ready:
                outcome = f"{'picked' if picked else 'missed'}, {1e3 * arm.last_miss:.1f} mm from its true centre"
            print(
                f"{arm.now():5.1f} s  fruit {target.id}, {1e3 * target.diameter:.0f} mm across: {outcome}", flush=True
            )
            results.append(picked)
        rclpy.shutdown()
    print(f"Picked {sum(results)} of the {len(results)} fruit tried.")


if __name__ == "__main__":
    try:
        typer.run(main)
    except (NoAnswerError, TimeoutError) as error:
        raise SystemExit(str(error)) from error
