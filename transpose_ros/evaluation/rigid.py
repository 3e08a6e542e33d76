"""FusionNet's measures on rigid objects, whose boxes are given."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import torch

from transpose_ros.evaluation.poses import add, add_s, degrees_between, passes, reprojection
from transpose_ros.networks.fusion.fusionnet import FusionNet
from transpose_ros.networks.fusion.pnp import solve
from transpose_ros.perception.crops import crop, homography
from transpose_ros.training.fusion.rigid import Instance

_MOST_POINTS = 3000
_STEPS = 10


@torch.no_grad()
def estimated_pose(network: FusionNet, instance: Instance) -> tuple[np.ndarray, np.ndarray]:
    """The rotation, and the position in metres."""
    subject = instance.subject()
    frame, span = subject.framing(np.eye(3))
    rgb = crop(subject.rgb, homography(subject.camera, frame, span), network.config.crop)
    reading = network(torch.from_numpy(rgb)[None], torch.tensor([span]))
    (rotation, position), _ = solve(reading.matches, reading.start, _STEPS)
    return frame @ rotation[0].numpy(), frame @ position[0].numpy() * instance.thing.diameter


def judged(instance: Instance, rotation: np.ndarray, position: np.ndarray) -> dict[str, bool]:
    """A symmetric object is scored by ADD-S, and in the other measures against the nearest of its listed poses."""
    thing = instance.thing
    points = thing.vertices[:: -(-len(thing.vertices) // _MOST_POINTS)]
    twins = np.reshape([np.eye(4).ravel(), *thing.info.get("symmetries_discrete", [])], (-1, 4, 4))
    truths = [
        (instance.rotation @ twin[:3, :3], instance.rotation @ twin[:3, 3] / 1000 + instance.position) for twin in twins
    ]
    placed = points @ rotation.T + position
    if not np.isfinite(placed).all():
        placed, rotation, position = points, np.eye(3), np.zeros(3)  # in the lens, where it passes nothing
    true_rotation, true_position = min(truths, key=lambda truth: add(points @ truth[0].T + truth[1], placed))
    true = points @ true_rotation.T + true_position
    symmetric = len(twins) > 1 or bool(thing.info.get("symmetries_continuous"))
    distance = add_s(points @ instance.rotation.T + instance.position, placed) if symmetric else add(true, placed)
    degrees, metres = degrees_between(rotation, true_rotation), float(np.linalg.norm(position - true_position))
    return passes(distance / thing.diameter, reprojection(true, placed, instance.matrix), degrees, metres)


def score(network: FusionNet, instances: Iterable[Instance]) -> dict[str, dict[str, float]]:
    """Percentages for each object by its id, and their mean."""
    results = defaultdict(list)
    for instance in instances:
        results[instance.thing.id].append(judged(instance, *estimated_pose(network, instance)))
    rows = {
        str(number): {
            "poses": len(each),
            **{name: 100 * float(np.mean([row[name] for row in each])) for name in each[0]},
        }
        for number, each in sorted(results.items())
    }
    mean = {name: float(np.mean([row[name] for row in rows.values()])) for name in next(iter(rows.values()))}
    return rows | {"mean": mean | {"poses": sum(map(len, results.values()))}}
