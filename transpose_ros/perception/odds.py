"""Log odds and chances. SciPy has both, but importing it would take a third of the time to the first pose."""

import numpy as np


def to_chances(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)  # which cannot overflow


def to_log_odds(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances))
