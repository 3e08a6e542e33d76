"""Photos, as cameras, phones and editors save them."""

from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image

from transpose_ros import Camera, InputError
from transpose_ros.perception.photos import FieldOfView, read_photo

CAMERA = Camera(60, 60, 32, 24, 64, 48)
RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (64, 48))
GREY = np.dstack([cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)] * 3)


def encoded(kind, mode="RGB", rgb=RGB, orientation=1, **options):
    file, exif = BytesIO(), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(rgb).convert(mode).save(file, kind, exif=exif, quality=100, **options)
    return file.getvalue()


def deep(suffix, factor=257):
    return cv2.imencode(suffix, RGB[..., ::-1].astype(np.uint16) * factor)[1].tobytes()


@pytest.fixture
def read(tmp_path):
    def photo(data, lens=CAMERA):
        (tmp_path / "pomme mûre.jpg").write_bytes(data)
        return read_photo(tmp_path / "pomme mûre.jpg", lens)

    return photo


def shows(photo, rgb):
    return photo.rgb.shape == rgb.shape and np.abs(photo.rgb - rgb.astype(int)).mean() < 3


FILES = {
    "progressive": (encoded("JPEG", progressive=True), RGB),
    "cmyk": (encoded("JPEG", "CMYK"), RGB),
    "grey": (encoded("JPEG", "L"), GREY),
    "with a video": (encoded("JPEG") + b"ftypmp42\xff\xda", RGB),
    "with a thumbnail": (encoded("JPEG", icc_profile=encoded("JPEG", rgb=RGB[:8, :8])), RGB),
    "alpha": (encoded("PNG", "RGBA"), RGB),
    "grey and alpha": (encoded("PNG", "LA"), GREY),
    "16-bit png": (deep(".png"), RGB),
    "16-bit tiff": (deep(".tif"), RGB),
    "webp": (encoded("WEBP", lossless=True), RGB),
    "bmp": (encoded("BMP"), RGB),
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_gives_the_same_pixels_and_is_refused_when_cut_off(read, name):
    data, rgb = FILES[name]
    photo = read(data)
    assert shows(photo, rgb) and (photo.camera, photo.doubts) == (CAMERA, [])
    for kept in (0, 0.1, 0.5, 0.9):
        with pytest.raises(InputError, match=r"pomme mûre\.jpg: .*cut.off"):
            read(data[: int(kept * len(data))])


@pytest.mark.parametrize(
    ("stored", "orientation", "lens", "doubt"),
    [
        (np.rot90(RGB), 6, CAMERA, None),
        (np.rot90(RGB, 3), 8, FieldOfView(60), None),
        (RGB, 6, CAMERA, "as stored, and so are the poses"),
        (np.rot90(RGB, 2), 3, CAMERA, "fits it both ways"),
        (RGB[:, ::-1], 2, CAMERA, "fits it both ways"),
    ],
)
def test_the_calibration_decides_whether_a_photo_is_turned(read, stored, orientation, lens, doubt):
    photo = read(encoded("JPEG", rgb=stored, orientation=orientation), lens)
    assert shows(photo, RGB) and photo.camera == lens.resized(64, 48)
    assert [doubt in each for each in photo.doubts] == [True] * bool(doubt)


def test_a_calibration_that_fits_neither_way_is_named(read):
    with pytest.raises(InputError, match=r"mûre\.jpg: the image is 48x64 but the calibration is for 64x36"):
        read(encoded("JPEG", orientation=6), Camera(60, 60, 32, 18, 64, 36))


def test_twelve_bits_in_sixteen_are_named(read):
    assert "12 bits" in read(deep(".png", 16)).doubts[0]


def test_no_damage_gives_anything_but_a_photo_or_a_refusal(read):
    rng, refused = np.random.default_rng(0), 0
    for data in [encoded("JPEG", orientation=3), *(data for data, _ in FILES.values())] * 30:
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(-100, 200, 3)] = rng.integers(0, 256, 3)
        try:
            assert read(damaged.tobytes()).rgb.shape[2] == 3
        except InputError as error:
            refused += "mûre.jpg" in str(error)
    assert refused > 50
