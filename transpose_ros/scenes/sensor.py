"""What a lens and a sensor do to the light. None of it moves a pixel, so the truth stays exact."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from transpose_ros.scenes.chance import log_uniform, pick
from transpose_ros.scenes.shading import Exposure


@dataclass(frozen=True)
class Sensor:
    brightness: float = 0.22  # the mean linear level that auto-exposure aims for
    white_balance: tuple[float, ...] = (1.0, 1.0, 1.0)
    vignetting: float = 0.1  # light lost in the corners
    glare: float = 0.0  # light spread evenly over the frame
    softness: float = 0.6  # pixels of blur everywhere, which also smooths jagged edges
    defocus: float = 1.5  # pixels of blur far behind the subject
    motion: tuple[float, ...] = (0.0, 0.0)  # pixels that the image moves by while the shutter is open
    contrast: float = 0.3  # from a plain gamma at 0 to a full S-curve at 1
    saturation: float = 0.95
    noise: float = 1.0  # grey levels
    jpeg_quality: int = 80

    @classmethod
    def random(cls, rng: np.random.Generator) -> Sensor:
        dark = rng.random() < 0.1
        return cls(
            brightness=log_uniform(rng, 0.03, 0.12) if dark else log_uniform(rng, 0.14, 0.36),
            white_balance=tuple(np.exp(rng.normal(0, 0.08) * np.array([1, 0, -1]) + rng.normal(0, 0.025, 3))),
            vignetting=rng.uniform(0, 0.45),
            glare=pick(rng, [0, 0, 0.004, 0.03]) * rng.random(),
            softness=rng.uniform(0.5, 0.75) if rng.random() < 0.85 else rng.uniform(0.8, 1.8),
            defocus=log_uniform(rng, 0.6, 6),
            motion=tuple(rng.normal(0, 4, 2) * (rng.random() < 0.15)),
            contrast=rng.uniform(0, 0.7),
            saturation=min(rng.uniform(0.85, 1.06), 1),
            noise=log_uniform(rng, 0.6, 5) * (1.8 if dark else 1),
            jpeg_quality=int(rng.integers(55, 96)),
        )

    def develop(self, exposure: Exposure, focus: float, rng: np.random.Generator) -> np.ndarray:
        """RGB bytes, with the lens focused at `focus` metres."""
        height, width = exposure.depth.shape
        # Like a camera's auto-exposure, this goes only part of the way.
        gain = self.brightness / 0.22 * (0.22 / (np.mean(cv2.mean(exposure.radiance)[:3]) + 0.01)) ** 0.42
        colours = np.diag(self.white_balance) @ (self.saturation * np.eye(3) + (1 - self.saturation) / 3)
        light = cv2.transform(exposure.radiance, np.column_stack([colours * gain, [self.glare] * 3]))
        x, y = np.linspace(-1, 1, width, dtype=np.float32), np.linspace(-1, 1, height, dtype=np.float32)[:, None]
        light = light * cv2.merge([1 - self.vignetting / 2 * (x * x + y * y)] * 3)
        # Bytes hold levels up to twice white, which the tone curve then rolls off.
        image = cv2.convertScaleAbs(cv2.sqrt(cv2.max(light, 0.0)), alpha=180)
        nearness = np.divide(focus, exposure.depth, out=np.zeros_like(exposure.depth), where=exposure.depth > 0)
        blurred = cv2.blur(np.clip(1.6 * np.abs(1 - nearness) - 0.25, 0, 1), (3, 3))
        image = cv2.blendLinear(image, cv2.GaussianBlur(image, (0, 0), self.defocus), 1 - blurred, blurred)
        image = cv2.GaussianBlur(image, (0, 0), self.softness)
        if any(self.motion):
            image = cv2.filter2D(image, -1, self._streak())
        grain = rng.integers(-128, 128, image.shape, np.int8)
        return cv2.addWeighted(cv2.LUT(image, self._tone_curve()), 1, grain, self.noise / 74, 0, dtype=cv2.CV_8U)

    def _streak(self) -> np.ndarray:
        """A line through the kernel's centre, so that the pose is the one at mid-exposure."""
        offsets = np.rint(np.linspace(-0.5, 0.5, 32)[:, None] * self.motion).astype(int)
        reach = np.abs(offsets).max()
        kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
        np.add.at(kernel, (offsets[:, 1] + reach, offsets[:, 0] + reach), 1 / len(offsets))
        return kernel

    def _tone_curve(self) -> np.ndarray:
        level = np.arange(256) / 180
        level = np.where(level < 0.8, level, 0.8 + 0.2 * np.tanh((level - 0.8) / 0.2))
        return np.rint(255 * (level + self.contrast * (level**2 * (3 - 2 * level) - level))).astype(np.uint8)
