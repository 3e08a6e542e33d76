"""TransPose (Abdulsalam, Ahiska and Aouf, 2024): a detection transformer beside a depth network."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from transpose_ros.networks.config import Config
from transpose_ros.networks.depth import DepthHead
from transpose_ros.networks.graft import Graft
from transpose_ros.networks.guess import Guess
from transpose_ros.networks.pyramid import STRIDES, Pyramid, Trunk, normalised
from transpose_ros.networks.queries import PATCH_CHANNELS, PATCH_SIDE, Dense, DenseQueries, LearntQueries
from transpose_ros.networks.rounding import BYTE_STEP, BYTE_ZERO, Roundings
from transpose_ros.networks.transformer import Decoder, Encoder, cell_centres, sine_code
from transpose_ros.perception.species import SPECIES, Species


class Prediction(NamedTuple):
    guesses: list[Guess]  # (B, Q) for each decoder layer; the last is the answer
    depth: Tensor  # (B, 3, H / 4, W / 4)
    dense: Dense | None


class TransPose(nn.Module):
    """`crop` has the classes that a graft corrects. Its taught ones follow the built-in ones in `species`.

    A `rounded` one imitates 8-bit arithmetic, to which `quantise` fits its weights.
    """

    def __init__(
        self, config: Config, crop: tuple[Species, ...] = (), pretrained: bool = False, rounded: bool = False
    ) -> None:
        super().__init__()
        self.config, self.crop = config, tuple(sorted(crop, key=lambda each: each.taught))
        self.species = (*SPECIES, *(each for each in self.crop if each.taught))
        classes, names = len(self.species), [each.name for each in self.species]
        self.trunk = Trunk(config, pretrained)
        self.depth_trunk = None if config.shared_trunk else Trunk(config, pretrained)
        *fine, coarsest = self.trunk.channels
        self.encoder = Encoder(config, coarsest)
        self.pyramid = Pyramid([*fine, config.hidden if config.shared_trunk else coarsest], config.pyramid)
        self.queries = (DenseQueries if config.dense_queries else LearntQueries)(config, classes)
        self.decoder = Decoder(config, classes, PATCH_SIDE**2 * PATCH_CHANNELS)
        self.depth_head = DepthHead(config)
        channels = [count + config.pyramid for count in (*fine, config.hidden)]
        self.graft = Graft(channels, tuple(names.index(each.name) for each in self.crop)) if crop else None
        self.roundings = self._roundings() if rounded else None

    def forward(self, rgb: Tensor) -> Prediction:
        """Take uint8 images (B, H, W, 3) whose sides are multiples of 32."""
        places, maps, levels = self.features(rgb)
        if self.config.dense_queries:
            dense, queries, read = self.queries(
                levels, self.graft and partial(self.graft, self.graft_maps(maps, levels))
            )
        else:
            dense, queries, read = None, self.queries(rgb), maps[-1].permute(0, 2, 3, 1).flatten(1, 2)
        guesses = self.decoder(*queries, read, places)
        return Prediction(guesses, self.depth_head(levels[0]), dense)

    def features(self, rgb: Tensor) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The codes of the coarsest cells' places, the trunk's maps with the coarsest encoded, and the pyramid's."""
        image = (rgb.permute(0, 3, 1, 2).float() - BYTE_ZERO) * BYTE_STEP if self.config.integer else normalised(rgb)
        *fine, coarsest = self.trunk(image)
        places = sine_code(cell_centres(coarsest, STRIDES[-1]), self.config.hidden)
        maps = [*fine, self.encoder(coarsest, places).unflatten(1, coarsest.shape[2:]).permute(0, 3, 1, 2)]
        return places, maps, self.pyramid(self.depth_trunk(image) if self.depth_trunk else maps)

    def copy(self, crop: tuple[Species, ...] = (), rounded: bool = False) -> TransPose:
        """A network with all the weights that it shares with this one."""
        other = TransPose(self.config, crop, rounded=rounded)
        other.load_state_dict(self.state_dict(), strict=False)
        return other

    def integer_convolutions(self) -> dict[nn.Module, nn.Module]:
        """Each with its batch norm. The transformer, the heads and a graft stay in floating point."""
        layers = [layer for part in (self.trunk, *self._blocks()) for layer in part.modules()]
        return {conv: norm for conv, norm in pairwise(layers) if isinstance(conv, nn.Conv2d)}

    def _blocks(self) -> list[nn.Module]:
        assert isinstance(self.queries, DenseQueries)
        pyramid, queries = [*self.pyramid.lateral, *self.pyramid.smooth], [*self.queries.towers, self.queries.narrow]
        return [self.encoder.narrow, *pyramid, *queries, *self.depth_head.convs]

    def _roundings(self) -> Roundings:
        norms_and_sums = [
            each
            for each in self.trunk.modules()
            if isinstance(each, nn.BatchNorm2d) or getattr(each, "has_skip", False)
        ]
        norms_and_sums[0] = self.trunk.body.get_submodule("act1")  # the first norm alone has its ReLU apart
        before = [self.pyramid.lateral[-1], *self.pyramid.smooth[:-1]]  # type: ignore[misc]
        return Roundings([*norms_and_sums, *self._blocks()], before)

    @staticmethod
    def graft_maps(maps: list[Tensor], levels: list[Tensor]) -> list[Tensor]:
        return [torch.cat(pair, 1) for pair in zip(maps, levels, strict=True)]
