"""What is known of each kind of fruit before any image is seen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Species:
    """A class of fruit. Its frame has +z from the centre to the stem, and a banana's +x to its outer curve."""

    name: str
    diameter: float  # metres, of the sphere with a typical fruit's volume
    spread: float  # standard deviation of log diameter from fruit to fruit
    extents: tuple[float, float, float]  # along x, y and z, in diameters
    symmetric: bool  # about z


SPECIES = (
    Species("apple", 0.075, 0.13, (1.03, 1.03, 0.95), True),
    Species("avocado", 0.073, 0.13, (0.90, 0.90, 1.36), True),
    Species("banana", 0.068, 0.13, (0.90, 0.53, 2.70), False),
    Species("orange", 0.073, 0.14, (1.01, 1.01, 0.98), True),
    Species("lemon", 0.061, 0.12, (0.93, 0.93, 1.27), True),
)
