"""Calibration files, as ROS's camera_calibration, `ros2 topic echo`, OpenCV and Kalibr write them."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from transpose_ros.perception.files import read_text, yaml_documents

# Each field's name in camera_calibration's YAML, then the names that other tools give it.
_NAMES = {
    "camera_matrix": ("k", "cameramatrix", "mtx"),
    "distortion_coefficients": ("d", "distortion_coeffs", "distortion", "dist_coeffs", "distcoeffs", "dist"),
    "image_width": ("width",),
    "image_height": ("height",),
    "resolution": ("image_size", "cameraresolution"),
}
_USUAL_NAME = {other: name for name, others in _NAMES.items() for other in others}
_RADIAL, _FISHEYE = ("plumb_bob", "rational_polynomial", "radtan"), ("equidistant", "equi", "fisheye", "kannala_brandt")
_OST_ENTRY = re.compile(r"^[ \t]*([a-z][a-z ]{0,30}[a-z])[ \t]*\r?\n([-+.\deE\s]+)$", re.MULTILINE)
LEAST_FOCAL = 0.05  # in image widths: wider than any fisheye
MOST_SKEW = 0.01  # of the focal length


def read_calibration(path: Path) -> tuple[Any, ...]:
    """`Camera`'s arguments for the raw image. `files.reading` names the file in what this raises."""
    if path.name.endswith(".tar.gz"):
        raise ValueError("it is an archive: unpack it, and give its ost.yaml")
    cameras = {_arguments(fields) for document in _documents(read_text(path)) for fields in _cameras(document)}
    if len(cameras) > 1:
        raise ValueError(f"it holds {len(cameras)} different calibrations: keep only this camera's")
    return cameras.pop()


def usual_model(values: tuple[float, ...], model: str) -> tuple[tuple[float, ...], str] | None:
    """The coefficients and the model's name as `Camera` takes them, if it is a known one in lower case."""
    if model in _FISHEYE:
        return values if any(values[4:]) else values[:4], "equidistant"  # some drivers pad to five
    if model in ("", *_RADIAL) or (model == "none" and not any(values)):
        return values, "rational_polynomial" if len(values) > 5 else "plumb_bob"  # one model, with more or fewer terms
    return None


def _documents(text: str) -> list[dict]:
    if text.lstrip().startswith("<"):  # OpenCV's XML
        return [{each.tag: (each.findtext("data") or each.text or "") for each in ElementTree.fromstring(text)}]
    if "[image]" in text.split():  # ost.txt, in which each camera of a pair has such a section
        return [dict(_OST_ENTRY.findall(section)) for section in text.split("[image]")[1:]]
    return yaml_documents(text)


def _cameras(document: dict) -> list[dict]:
    """Kalibr keeps a chain of them."""
    chain = [fields for name, fields in document.items() if re.fullmatch(r"cam\d+", name)]
    return [{_usual(name): value for name, value in fields.items()} for fields in chain or [document]]


def _usual(name: str) -> str:
    name = name.lower().replace(" ", "_")
    return _USUAL_NAME.get(name, name)


def _arguments(fields: dict) -> tuple[Any, ...]:
    fx, fy, cx, cy = _intrinsics(fields)
    if "resolution" in fields and "image_width" not in fields:
        width, height = _numbers(fields, "resolution", 2)
    else:
        (width,), (height,) = _numbers(fields, "image_width", 1), _numbers(fields, "image_height", 1)
    if roi := fields.get("roi"):  # a CameraInfo's images show only this window
        x, y, across, down = (_numbers(roi, name, 1)[0] for name in ("x_offset", "y_offset", "width", "height"))
        cx, cy, width, height = cx - x, cy - y, across or width, down or height
    if not (width.is_integer() and height.is_integer()):
        raise ValueError(f"the image's size is {width:g}x{height:g}: it must be in whole pixels")
    if 0 < min(fx, fy) < LEAST_FOCAL * width:
        raise ValueError(f"its focal lengths are {fx:g} and {fy:g}: they must be pixels, not millimetres or shares")
    return fx, fy, cx, cy, int(width), int(height), *_distortion(fields)


def _intrinsics(fields: dict) -> list[float]:
    if "intrinsics" in fields and "camera_matrix" not in fields:
        if fields.get("camera_model", "pinhole") != "pinhole":
            raise ValueError(f"its camera_model is '{fields['camera_model']}': calibrate with a pinhole model")
        return _numbers(fields, "intrinsics", 4)
    if "camera_matrix" not in fields:
        raise ValueError("it has no 'camera_matrix', nor CameraInfo's 'k' or Kalibr's 'intrinsics'")
    fx, skew, cx, below, fy, cy, *last = _numbers(fields, "camera_matrix", 9)
    if fx and (below or last != [0, 0, 1] or abs(skew) > MOST_SKEW * abs(fx)):
        raise ValueError("camera_matrix must read fx, 0, cx, 0, fy, cy, 0, 0, 1. MATLAB's is the transpose of that")
    return [fx, fy, cx, cy]


def _distortion(fields: dict) -> tuple[tuple[float, ...], str]:
    model = "".join(fields.get("distortion_model", "")).strip().lower()
    if "fisheye_model" in fields:  # OpenCV's tutorial
        model = "equidistant" if _numbers(fields, "fisheye_model", 1)[0] else "plumb_bob"
    if "distortion_coefficients" not in fields:
        if model not in ("", "none") or any("dist" in name for name in fields.keys() - {"distortion_model"}):
            raise ValueError("it has no 'distortion_coefficients': for a lens without distortion, give five zeros")
        return (), "plumb_bob"
    values = tuple(_numbers(fields, "distortion_coefficients"))
    if not model and len(values) == 4 and any(values):
        raise ValueError("four coefficients suit two kinds of lens: add distortion_model, plumb_bob or equidistant")
    if usual := usual_model(values, model):
        return usual
    raise ValueError(f"its distortion_model is '{model}', and not one of {', '.join(_RADIAL + _FISHEYE)}")


def _numbers(fields: dict, name: str, count: int | None = None) -> list[float]:
    """From a number, a list, rows of lists, or a matrix with `data`."""
    if name not in fields:
        raise ValueError(f"it has no '{name}'")
    value = fields[name]
    if isinstance(value, dict):
        if count is None and {"rows", "cols"} <= value.keys():
            count = int(_numbers(value, "rows", 1)[0] * _numbers(value, "cols", 1)[0])
        value = value["data"]
    try:
        numbers = np.array(value.split() if isinstance(value, str) else value, object).astype(float).ravel()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, with a point for decimals and no NaN: {error}") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} holds NaN or infinity: calibrate the camera again")
    if count is not None and len(numbers) != count:
        hint = ". Decimals take a point, not a comma" * (len(numbers) > count)
        raise ValueError(f"{name} has {len(numbers)} numbers, and needs {count}{hint}")
    return numbers.tolist()
