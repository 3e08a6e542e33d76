"""Random changes of framing, light and camera."""

import cv2
import numpy as np

from transpose_ros.scenes.chance import log_uniform
from transpose_ros.training.sample import Sample

_SMALLEST_FRUIT = 18  # pixels
_ZOOM = (0.3, 3.5)
_CLOSE_UPS = 0.22


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], cells: int, spread: float) -> np.ndarray:
    """Gains (H, W, 1) near 1 that change slowly across an image."""
    gains = np.exp(rng.normal(0, spread, (cells, cells))).astype(np.float32)
    return cv2.resize(gains, shape[1::-1])[..., None]


def reframed(sample: Sample, width: int, height: int, rng: np.random.Generator, upright: bool = False) -> Sample:
    """A random view of a sample, mostly around one of its fruit and at a scale that shows that fruit whole."""
    size, canvas = np.array(sample.rgb.shape[1::-1]), np.array([width, height])
    linear = np.diag([rng.choice([-1.0, 1.0]), 1.0])
    if not upright and rng.random() < 0.2:
        linear = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), rng.integers(1, 4)) @ linear
    span = np.abs(linear) @ size
    fit = float(min(canvas / span))
    focus, zoom = rng.uniform(0, size), log_uniform(rng, 0.9 * fit, max(1.5, 1.5 * fit))
    subjects = sample.fruits.box if len(sample.fruits.box) else sample.decoys
    if not len(subjects) and rng.random() < _CLOSE_UPS:  # or whatever is large and soft would be a fruit
        zoom = log_uniform(rng, 1.5, _ZOOM[1])
    if len(subjects) and rng.random() < 0.85:
        box = subjects[rng.integers(len(subjects))]
        side = max(box[2:] - box[:2])
        filling = 1.05 * min(canvas) / side
        zoom = filling * rng.uniform(0.4, 1) if rng.random() < _CLOSE_UPS else log_uniform(rng, 0.5, 1.6)
        zoom = float(np.clip(np.clip(zoom, _SMALLEST_FRUIT / side, filling), *_ZOOM))
        focus = (box[:2] + box[2:]) / 2 + rng.uniform(-0.5, 0.5, 2) * (canvas / zoom - 0.6 * side).clip(0)
    # The middle of the image lands here. It moves no further than keeps the canvas full, or the image whole.
    slack = np.abs(span * zoom - canvas) / 2
    middle = canvas / 2 + np.clip(zoom * linear @ (size / 2 - focus), -slack, slack)
    return sample.warped(np.column_stack([zoom * linear, middle - zoom * linear @ size / 2]), width, height)


def relit(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another exposure, white balance, focus, sensor and compression."""
    saturation = log_uniform(rng, 0.6, 1.3)
    rgb = cv2.transform(rgb, saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]]))
    if rng.random() < 0.25:
        dapple = smooth_noise(rng, rgb.shape, int(rng.integers(2, 12)), 0.35)
        rgb = cv2.multiply(rgb, cv2.merge([dapple] * 3), dtype=cv2.CV_8U)
    warmth = rng.normal(0, 0.08)
    gain = np.exp(np.array([warmth, rng.normal(0, 0.025), -warmth]))
    gain *= log_uniform(rng, 0.35, 0.8) if rng.random() < 0.15 else log_uniform(rng, 0.75, 1.3)
    haze = rng.uniform(0, 0.18) * (rng.random() < 0.3)
    curve = (np.linspace(0, 1, 256)[:, None] ** log_uniform(rng, 0.7, 1.45) * gain + haze) / (1 + haze)
    rgb = cv2.LUT(rgb, (curve.clip(0, 1) * 255).astype(np.uint8)[None])
    if rng.random() < 0.3:
        blurred = cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.4, 1.4), sigmaY=rng.uniform(0.4, 1.4))
        rgb = blurred if rng.random() < 0.6 else cv2.addWeighted(rgb, 2, blurred, -1, 0)
    if rng.random() < 0.25:
        level = int(rng.integers(2, 12))
        rgb = cv2.addWeighted(rgb, 1, rng.integers(0, 2 * level + 1, rgb.shape, np.uint8), 1, -level)
    if rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))]
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)
        rgb = cv2.cvtColor(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)  # type: ignore[arg-type]
    return rgb
