"""Which guess answers for which fruit. A batch's fruit come as one list, in the order of their images."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from transpose_ros.networks.guess import Guess, overlap
from transpose_ros.networks.pyramid import STRIDES
from transpose_ros.networks.queries import Dense
from transpose_ros.training.sample import Targets

L1_WEIGHT, GIOU_WEIGHT = 5.0, 2.0
_CELLS_PER_FRUIT = 7


def patch_cost(box: Tensor, true_box: Tensor, image_size: Tensor) -> Tensor:
    """The paper's patch loss (its Eq. 3), for boxes that broadcast."""
    low, high = ((box - true_box) / image_size.repeat(2)).chunk(2, -1)
    l1 = ((low + high).abs() / 2 + (high - low).abs()).sum(-1)  # on centre and size
    return L1_WEIGHT * l1 + GIOU_WEIGHT * (1 - overlap(box, true_box)[1])


@torch.no_grad()
def hungarian(guess: Guess, fruits: Targets, images: Tensor, image_size: Tensor) -> tuple[Tensor, Tensor]:
    """The cheapest one-to-one pairs in each image, as indices of queries and of fruit."""
    chances = guess.log_probabilities.exp()[images, :, fruits.label]
    costs = (patch_cost(guess.box[images], fruits.box[:, None], image_size) - chances).nan_to_num(1e4).cpu().numpy()
    pairs = []
    for rows in np.split(np.arange(len(costs)), np.flatnonzero(np.diff(images.cpu().numpy())) + 1):
        matched, queries = linear_sum_assignment(costs[rows])
        pairs.append([queries, rows[matched]])
    return tuple(torch.as_tensor(np.hstack(pairs), device=images.device))  # type: ignore[return-value]


@torch.no_grad()
def aligned_cells(dense: Dense, fruits: Targets, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Give each fruit the few central cells that already answer best.

    Returns indices of cells and of fruit, and the score in 0..1 that each cell should learn.
    """
    guess, centres, strides = dense
    low, high = fruits.box[:, None, :2], fruits.box[:, None, 2:]
    reach = torch.maximum(0.35 * (high - low), 0.6 * strides[:, None])
    off_centre = ((centres - (low + high) / 2).abs() / reach).amax(-1)
    cells_across = (high - low).prod(-1).sqrt() / strides
    fits = ((cells_across > 2.5) | (strides == STRIDES[0])) & ((cells_across < 9) | (strides == STRIDES[-1]))
    iou = overlap(guess.box[images], fruits.box[:, None])[0]
    merit = (iou + 0.02) ** 4 * guess.logits[images, :, fruits.label].sigmoid().sqrt() * torch.exp(-(off_centre**2))
    merit = merit * (fits & (off_centre < 1))
    merit = merit * (merit >= merit.topk(min(_CELLS_PER_FRUIT, len(centres))).values[:, -1:])
    best_iou = (iou * (merit > 0)).amax(1, keepdim=True).clamp(min=0.3)
    score = (merit / merit.amax(1, keepdim=True).clamp(min=1e-20)).sqrt() * best_iou
    highest = torch.zeros_like(guess.log_size).scatter_reduce(0, images[:, None].expand_as(score), score, "amax")
    fruit, cells = ((score > 0) & (score == highest[images])).nonzero().T
    return cells, fruit, score[fruit, cells]
