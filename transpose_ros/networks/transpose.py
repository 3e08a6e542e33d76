"""TransPose (Abdulsalam, Ahiska and Aouf, 2024): a detection transformer beside a depth network."""

from typing import NamedTuple

from torch import Tensor, nn

from transpose_ros.networks.config import Config
from transpose_ros.networks.depth import DepthHead
from transpose_ros.networks.guess import Guess
from transpose_ros.networks.pyramid import STRIDES, Pyramid, Trunk, normalised
from transpose_ros.networks.queries import PATCH_CHANNELS, PATCH_SIDE, Dense, DenseQueries, LearntQueries
from transpose_ros.networks.transformer import Decoder, Encoder, cell_centres, sine_code


class Prediction(NamedTuple):
    guesses: list[Guess]  # (B, Q) for each decoder layer; the last is the answer
    depth: Tensor  # (B, 3, H / 4, W / 4)
    dense: Dense | None


class TransPose(nn.Module):
    def __init__(self, config: Config, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.trunk = Trunk(config, pretrained)
        self.depth_trunk = None if config.shared_trunk else Trunk(config, pretrained)
        *fine, coarsest = self.trunk.channels
        self.encoder = Encoder(config, coarsest)
        self.pyramid = Pyramid([*fine, config.hidden if config.shared_trunk else coarsest], config.pyramid)
        self.queries = (DenseQueries if config.dense_queries else LearntQueries)(config, classes)
        self.decoder = Decoder(config, classes, PATCH_SIDE**2 * PATCH_CHANNELS)
        self.depth_head = DepthHead(config)

    def forward(self, rgb: Tensor) -> Prediction:
        """Take uint8 images (B, H, W, 3) whose sides are multiples of 32."""
        image = normalised(rgb)
        *fine, coarsest = self.trunk(image)
        places = sine_code(cell_centres(coarsest, STRIDES[-1]), self.config.hidden)
        memory = self.encoder(coarsest, places)
        encoded = memory.unflatten(1, coarsest.shape[2:]).permute(0, 3, 1, 2)
        levels = self.pyramid(self.depth_trunk(image) if self.depth_trunk else [*fine, encoded])
        dense, queries, read = (
            self.queries(levels) if self.config.dense_queries else (None, self.queries(image), memory)
        )
        return Prediction(self.decoder(*queries, read, places), self.depth_head(levels[0]), dense)
