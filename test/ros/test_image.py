import array

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.image import decode, decode_compressed, decode_depth, image_doubts

R, G, B = COLOUR = (200, 90, 30)
YUV = (116, 85, 181)  # the same colour in BT.601, video range


def message(encoding, tile, padding=0, dtype="u1"):
    """A 6x4 image that repeats a tile of 2x2 pixels, given as two rows of values."""
    rows = np.tile(np.array(tile, dtype), (2, 3)).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    data = array.array("B", rows.tobytes())
    return Image(height=4, width=6, encoding=encoding, step=rows.shape[1], data=data, is_bigendian=int(">" in dtype))


TILES = {
    "rgb": [[R, G, B] * 2] * 2,
    "bgr": [[B, G, R] * 2] * 2,
    "rgba": [[R, G, B, 7] * 2] * 2,
    "bgra": [[B, G, R, 7] * 2] * 2,
    "bayer_rggb": [[R, G], [G, B]],
    "bayer_bggr": [[B, G], [G, R]],
    "bayer_gbrg": [[G, B], [R, G]],
    "bayer_grbg": [[G, R], [B, G]],
}


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize("layout", TILES)
def test_every_colour_layout_gives_the_same_rgb(layout, dtype, padding):
    bits = 8 * np.dtype(dtype).itemsize
    rgb = decode(message(f"{layout}{bits}", np.array(TILES[layout]) << (bits - 8), padding, dtype))
    assert rgb.dtype == np.uint8 and rgb.flags.c_contiguous
    np.testing.assert_array_equal(rgb, np.full((4, 6, 3), COLOUR))


@pytest.mark.parametrize(
    ("encoding", "value", "dtype"),
    [("mono8", 0x80, "u1"), ("8UC1", 0x80, "u1"), ("mono16", 0x8000, "<u2"), ("mono16", 0x8000, ">u2")],
)
def test_mono_gives_grey(encoding, value, dtype):
    rgb = decode(message(encoding, [[value] * 2] * 2, dtype=dtype))
    np.testing.assert_array_equal(rgb, np.full((4, 6, 3), 128))


@pytest.mark.parametrize(
    ("encoding", "order"), [("yuyv", "YUYV"), ("yuv422_yuy2", "YUYV"), ("uyvy", "UYVY"), ("yuv422", "UYVY")]
)
def test_yuv_gives_the_colour(encoding, order):
    pair = [YUV["YUV".index(letter)] for letter in order]
    np.testing.assert_allclose(decode(message(encoding, [pair] * 2, padding=4)), np.full((4, 6, 3), COLOUR), atol=2)


@pytest.mark.parametrize("padding", [0, 2])
@pytest.mark.parametrize("whole_step", [False, True])
@pytest.mark.parametrize(("encoding", "pair", "every"), [("nv12", "UV", 2), ("nv21", "VU", 2), ("nv24", "UV", 1)])
def test_planar_yuv_puts_each_colour_in_its_place(encoding, pair, every, whole_step, padding):
    yuv, rgb = np.full((4, 6, 3), (235, 128, 128), np.uint8), np.full((4, 6, 3), 255)
    yuv[2:, :2], rgb[2:, :2] = YUV, COLOUR
    chroma = yuv[::every, ::every, ["YUV".index(letter) for letter in pair]].reshape(4 // every, -1)
    planes = [(yuv[..., 0], padding), (chroma, 2 * padding // every)]
    data = array.array("B", b"".join(np.pad(plane, ((0, 0), (0, more))).tobytes() for plane, more in planes))
    step = len(data) // 4 if whole_step else 6 + padding
    np.testing.assert_allclose(decode(Image(height=4, width=6, encoding=encoding, step=step, data=data)), rgb, atol=2)


@pytest.mark.parametrize(
    ("encoding", "layout", "dtype", "guessed"),
    [
        ("8UC3", "bgr", "u1", True),
        ("8UC4", "bgra", "u1", True),
        ("16UC3", "bgr", ">u2", True),
        ("RGB8", "rgb", "u1", False),
    ],
)
def test_opencvs_types_are_taken_in_its_order_with_a_warning(encoding, layout, dtype, guessed):
    image = message(encoding, np.array(TILES[layout]) << (0 if dtype == "u1" else 8), dtype=dtype)
    np.testing.assert_array_equal(decode(image), np.full((4, 6, 3), COLOUR))
    assert ["which channel is red" in doubt for doubt in image_doubts(image, decode(image))] == [True] * guessed


def test_twelve_bits_at_the_bottom_of_sixteen_are_doubted():
    image = message("mono16", [[4095] * 2] * 2, dtype="<u2")
    (doubt,) = image_doubts(image, decode(image))
    assert "all 16 bits" in doubt


def test_packed_rgb_keeps_its_pixels_in_place_and_is_not_copied():
    image = Image(height=2, width=3, encoding="rgb8", step=9, data=array.array("B", range(18)))
    rgb = decode(image)
    np.testing.assert_array_equal(rgb, np.arange(18).reshape(2, 3, 3))
    assert np.shares_memory(rgb, np.frombuffer(image.data, np.uint8))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"step": 0}, "step 0, but a row needs 18"),
        ({"height": 5}, "72 bytes, but step \\* height is 90"),
        ({"height": 3}, "72 bytes, but step \\* height is 54"),
        ({"width": 0}, "empty"),
        ({"encoding": "16UC1"}, "encoding '16UC1'"),
        ({"encoding": "8UC2"}, "encoding '8UC2'"),
        ({"width": 20_000, "height": 20_000}, "the limit is"),
        ({"encoding": "nv12", "height": 3}, "odd height"),
        ({"encoding": "nv12", "step": 6}, "72 bytes, but its planes need 36"),
        ({"encoding": "yuyv", "width": 5}, "odd width"),
    ],
)
def test_a_malformed_image_is_refused(changes, words):
    image = message("rgb8", TILES["rgb"])
    for field, value in changes.items():
        setattr(image, field, value)
    with pytest.raises(InputError, match=words):
        decode(image)


def compressed(extension, keep=None):
    data = cv2.imencode(extension, np.full((32, 48, 3), COLOUR[::-1], np.uint8))[1].tobytes()
    return CompressedImage(format="yuv422_yuy2; jpeg compressed mono8", data=array.array("B", data[:keep]))


@pytest.mark.parametrize("extension", [".jpg", ".png"])
def test_a_compressed_image_is_read_by_its_content(extension):
    np.testing.assert_allclose(decode_compressed(compressed(extension)), np.full((32, 48, 3), COLOUR), atol=2)


@pytest.mark.parametrize(
    ("kind", "tile", "colour"),
    [
        ("rgb8; png compressed bgr8", [[(B, G, R)] * 2] * 2, COLOUR),
        ("bgr8; png compressed rgb8", [[COLOUR] * 2] * 2, COLOUR),
        ("bgra8; png compressed bgr8", [[(B, G, R, 9)] * 2] * 2, COLOUR),
        ("bayer_grbg8; png compressed ", TILES["bayer_grbg"], COLOUR),
        ("bayer_rggb16; png compressed", TILES["bayer_rggb"], COLOUR),
        ("bayer_rggb8; png compressed mono8", [[G, G], [G, G]], (G, G, G)),
    ],
)
def test_the_format_gives_the_stored_order(kind, tile, colour):
    pixels = np.tile(np.atleast_3d(tile), (3, 3, 1))
    pixels = (pixels * 257).astype(np.uint16) if "16" in kind else pixels.astype(np.uint8)
    image = CompressedImage(format=kind, data=array.array("B", cv2.imencode(".png", pixels)[1].tobytes()))
    np.testing.assert_array_equal(decode_compressed(image), np.full((6, 6, 3), colour))


@pytest.mark.parametrize(("extension", "keep"), [(".jpg", 0), (".jpg", 20), (".jpg", -10), (".png", 40)])
def test_a_cut_off_compressed_image_is_refused(extension, keep):
    with pytest.raises(InputError, match=r"cut[ -]off"):
        decode_compressed(compressed(extension, keep))


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "dtype", "values", "metres"),
    [
        ("16UC1", "<u2", [500, 0], [0.5, 0]),
        ("16UC1", ">u2", [500, 65535], [0.5, 65.535]),
        ("32FC1", "<f4", [0.5, np.nan], [0.5, np.nan]),
        ("32FC1", ">f4", [0.5, np.inf], [0.5, np.inf]),
    ],
)
def test_the_depth_encoding_sets_the_unit(encoding, dtype, values, metres, padding):
    depth = decode_depth(message(encoding, [values] * 2, padding, dtype))
    assert depth.dtype == np.float32
    np.testing.assert_allclose(depth, np.tile(metres, (4, 3)), rtol=1e-6)


@pytest.mark.parametrize(("encoding", "words"), [("mono8", "16UC1 and 32FC1"), ("32FC1", "a row needs 24 bytes")])
def test_a_bad_depth_image_is_refused(encoding, words):
    with pytest.raises(InputError, match=words):
        decode_depth(message(encoding, [[1, 1]] * 2))
