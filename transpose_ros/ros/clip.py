"""The rendered clip that comes with the package."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "demo_clip"
IMAGES = sorted(FOLDER.glob("*.jpg"))
CALIBRATION = FOLDER / "camera.yaml"
TRUTH = FOLDER / "truth.json"
