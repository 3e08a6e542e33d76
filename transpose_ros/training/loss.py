"""TransPose's whole loss: the Hungarian loss on each decoder layer, the dense head's, and the depth network's."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, conv2d

from transpose_ros.networks.config import Config
from transpose_ros.networks.guess import Guess, overlap
from transpose_ros.networks.queries import Dense
from transpose_ros.networks.transpose import Prediction
from transpose_ros.perception.species import SPECIES, Species
from transpose_ros.training.batches import Batch
from transpose_ros.training.matching import aligned_cells, hungarian, patch_cost
from transpose_ros.training.pose_loss import SPREAD_WEIGHT, PoseLoss, laplace_loss
from transpose_ros.training.sample import Targets

_SOBEL = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
_OFF_FRUIT_WEIGHT = 0.06


class Loss(nn.Module):
    def __init__(self, config: Config, species: tuple[Species, ...] = SPECIES) -> None:
        super().__init__()
        self.no_object_weight = config.no_object_weight
        self.pose = PoseLoss(species)

    def forward(self, prediction: Prediction, batch: Batch, progress: float = 0.0) -> dict[str, Tensor]:
        """Named terms, to be summed."""
        size = prediction.depth.new_tensor(batch.rgb.shape[2:0:-1])
        terms = depth_loss(prediction.depth, batch.depth)
        for guess in prediction.guesses:
            for name, term in self._set_loss(guess, batch, size).items():
                terms[name] = terms.get(name, 0) + term / len(prediction.guesses)
        if prediction.dense:
            terms |= {f"dense_{name}": term for name, term in self._dense_loss(prediction.dense, batch, size).items()}
        return terms

    def _set_loss(self, guess: Guess, batch: Batch, size: Tensor) -> dict[str, Tensor]:
        fixed = guess.detach()
        queries, chosen = hungarian(fixed, batch.fruits, batch.fruit_images, size)
        index, fruits = (batch.fruit_images[chosen], queries), batch.fruits.select(chosen)
        weights, log_p = batch.weights[index[0]], guess.log_probabilities
        unmatched = self.no_object_weight * _counted(fixed.box_centre, guess, batch).amin(-1)
        unmatched[index] = 0
        # A poor box earns a lower score, so that the best boxes rank first.
        quality = ((overlap(fixed[index].box, fruits.box)[0] - 0.2) / 0.55).clamp(0.2, 1)
        matched = log_p[index]
        label = quality * matched.gather(1, fruits.label[:, None])[:, 0] + (1 - quality) * matched[:, -1]
        terms = self._pair_losses(guess[index], fruits, weights, size)
        terms["class"] = -1.5 * (weights @ label + (unmatched * log_p[..., -1] * batch.weights[:, None]).sum())
        return {name: term / (weights.sum() + 0.3 * len(batch.rgb)) for name, term in terms.items()}

    def _dense_loss(self, dense: Dense, batch: Batch, size: Tensor) -> dict[str, Tensor]:
        fixed, logits = dense.guess.detach(), dense.guess.logits
        cells, chosen, scores = aligned_cells(dense, batch.fruits, batch.fruit_images)
        index, fruits = (batch.fruit_images[chosen], cells), batch.fruits.select(chosen)
        weights = batch.weights[index[0]]
        wanted, counted = torch.zeros_like(logits), _counted(dense.centres.expand(len(logits), -1, -1), fixed, batch)
        wanted[(*index, fruits.label)] = scores
        counted[index] = 1
        # The fruit of a class-only photo are somewhere: most likely where the network already looks.
        unboxed = (batch.unboxed >= 0).nonzero()
        likely = unboxed, fixed.logits[unboxed[:, 0]].amax(-1).topk(3).indices
        wanted[(*likely, batch.unboxed[unboxed])], counted[likely] = 0.75, 1
        focus = (logits.sigmoid() - wanted) ** 2 * counted * batch.weights[:, None, None]
        terms = self._pair_losses(dense.guess[index], fruits, weights * scores, size)
        terms["class"] = 4 * (focus * binary_cross_entropy_with_logits(logits, wanted, reduction="none")).sum()
        return {name: term / (weights @ scores + len(batch.rgb)) for name, term in terms.items()}

    def _pair_losses(self, guess: Guess, fruits: Targets, weights: Tensor, size: Tensor) -> dict[str, Tensor]:
        return {"box": weights @ patch_cost(guess.box, fruits.box, size), **self.pose(guess, fruits, weights)}


def depth_loss(predicted: Tensor, target: Tensor) -> dict[str, Tensor]:
    """L1 and Sobel terms on log(z / f), mostly on fruit, and the terms of the map's spread and mask."""
    (log_depth, log_spread, fruit_logit), (truth, on_fruit) = predicted.unbind(1), target.unbind(-1)
    known, marked = truth.isfinite(), on_fruit.isfinite()
    weights = known * torch.where(on_fruit == 0, _OFF_FRUIT_WEIGHT, 1.0)
    weights = weights / (weights.sum((1, 2), keepdim=True) + 20) / len(truth)  # a close-up counts as one image
    error = (log_depth - truth.nan_to_num()) * known
    sobel = torch.stack([_SOBEL, _SOBEL.T])[:, None].to(error)
    surrounded = conv2d((~known)[:, None].to(error), sobel.abs().sum(0, keepdim=True) + 1, padding=1)[:, 0] < 0.5
    slopes = conv2d(error[:, None], sobel, padding=1).abs().sum(1) * surrounded
    mask = binary_cross_entropy_with_logits(fruit_logit, on_fruit.nan_to_num(), marked.to(error))
    values = 3 * error.abs() + 2 * slopes + SPREAD_WEIGHT * laplace_loss(error.abs(), log_spread)
    return {"depth": (weights * values).sum(), "mask": 2 * mask}


def _counted(points: Tensor, guess: Guess, batch: Batch) -> Tensor:
    """For points (B, N, 2), 1 for each class (B, N, C) whose absence there is certain, and otherwise 0."""
    at, boxes = points[batch.ignored_images], batch.ignored[:, None]
    inside = ((at >= boxes[..., :2]) & (at <= boxes[..., 2:])).all(-1).float()
    clear = torch.zeros_like(points[..., 0]).index_add(0, batch.ignored_images, inside) == 0
    boxed = batch.unboxed[:, None] != torch.arange(guess.logits.shape[-1], device=points.device)
    return (clear[..., None] & boxed[:, None]).float()
