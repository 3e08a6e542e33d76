"""Which guess answers for which fruit."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from transpose_ros.networks.guess import Guess, overlap
from transpose_ros.networks.pyramid import STRIDES
from transpose_ros.training.sample import Targets

L1_WEIGHT, GIOU_WEIGHT = 5.0, 2.0
_CELLS_PER_FRUIT = 7


def patch_cost(box: Tensor, true_box: Tensor, image_size: Tensor) -> Tensor:
    """The paper's patch loss (its Eq. 3), for boxes that broadcast."""
    low, high = ((box - true_box) / image_size.repeat(2)).chunk(2, -1)
    l1 = ((low + high).abs() / 2 + (high - low).abs()).sum(-1)  # on centre and size
    return L1_WEIGHT * l1 + GIOU_WEIGHT * (1 - overlap(box, true_box)[1])


@torch.no_grad()
def hungarian(guess: Guess, fruits: Targets, image_size: Tensor) -> tuple[Tensor, Tensor]:
    """The cheapest one-to-one pairs in one image, as indices of queries and of fruit."""
    cost = patch_cost(guess.box[:, None], fruits.box[None], image_size) - guess.log_probabilities.exp()[:, fruits.label]
    queries, matched = linear_sum_assignment(cost.nan_to_num(1e4).cpu().numpy())
    return torch.as_tensor(queries, device=cost.device), torch.as_tensor(matched, device=cost.device)


@torch.no_grad()
def aligned_cells(guess: Guess, centres: Tensor, strides: Tensor, fruits: Targets) -> tuple[Tensor, Tensor, Tensor]:
    """Give each fruit of one image the few central cells that already answer best.

    Returns indices of cells and of fruit, and the score in 0..1 that each cell should learn.
    """
    if not len(fruits.box):
        return fruits.label, fruits.label, centres.new_zeros(0)
    low, high = fruits.box[:, None, :2], fruits.box[:, None, 2:]
    off_centre = ((centres - (low + high) / 2).abs() / torch.maximum(0.35 * (high - low), 0.6 * strides[:, None])).amax(
        -1
    )
    cells_across = (high - low).prod(-1).sqrt() / strides
    fits = ((cells_across > 2.5) | (strides == STRIDES[0])) & ((cells_across < 9) | (strides == STRIDES[-1]))
    iou = overlap(guess.box[None], fruits.box[:, None])[0]
    merit = (iou + 0.02) ** 4 * guess.logits.sigmoid().T[fruits.label].sqrt() * torch.exp(-(off_centre**2))
    merit = merit * (fits & (off_centre < 1))
    merit = merit * (merit >= merit.topk(min(_CELLS_PER_FRUIT, len(centres))).values[:, -1:])
    best_iou = (iou * (merit > 0)).amax(1, keepdim=True).clamp(min=0.3)
    score, fruit = ((merit / merit.amax(1, keepdim=True).clamp(min=1e-20)).sqrt() * best_iou).max(0)
    cells = score.nonzero()[:, 0]
    return cells, fruit[cells], score[cells]
