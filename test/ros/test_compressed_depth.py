import array
import struct

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.compressed_depth import decode_compressed_depth

LEVELS = np.array([[500, 501, 0, 0], [0, 65535, 1, 0], [0, 0, 0, 700]])


@pytest.mark.parametrize(
    "levels", [LEVELS, LEVELS[::-1], np.zeros((2, 2)), np.random.default_rng(0).integers(0, 9, (9, 9))]
)
@pytest.mark.parametrize("codec", ["png", "rvl", ""])
def test_whole_numbers_are_millimetres(pack_depth, codec, levels):
    depth = decode_compressed_depth(pack_depth(levels, "16UC1", codec))
    assert depth.dtype == np.float32
    np.testing.assert_allclose(depth, levels / 1e3, rtol=1e-6)


def test_rvl_is_read_from_the_top_of_each_word():
    # One hole, two pixels, then steps of +5 and -1, which are coded as 10 and 1.
    data = array.array("B", bytes(12) + struct.pack("<III", 3, 1, 0x12A11000))
    depth = decode_compressed_depth(CompressedImage(format="16UC1; compressedDepth rvl", data=data))
    np.testing.assert_allclose(depth, [[0, 0.005, 0.004]], rtol=1e-6)


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_floats_are_sent_as_inverse_depth(pack_depth, codec):
    image = pack_depth([[10100 / 0.5 - 1009, 10100 / 2 - 1009, 0]], "32FC1", codec, 10100, -1009)
    np.testing.assert_allclose(decode_compressed_depth(image), [[0.5, 2, 0]], rtol=1e-6)


def test_the_plain_compressed_transport_serves_only_with_16_bits():
    def plain(levels):
        data = array.array("B", cv2.imencode(".png", levels)[1].tobytes())
        return decode_compressed_depth(CompressedImage(format="16UC1; png compressed ", data=data))

    np.testing.assert_allclose(plain(LEVELS.astype(np.uint16)), LEVELS / 1e3, rtol=1e-6)
    with pytest.raises(InputError, match="16 bits"):
        plain(LEVELS.astype(np.uint8))


@pytest.mark.parametrize("codec", ["png", "rvl"])
@pytest.mark.parametrize("keep", [0, 15, 24, -20])
def test_a_cut_off_image_is_refused(pack_depth, codec, keep):
    image = pack_depth(LEVELS, "16UC1", codec)
    image.data = image.data[:keep]
    with pytest.raises(InputError, match="damaged"):
        decode_compressed_depth(image)


def test_no_unit_is_guessed_and_no_vast_image_unpacked(pack_depth):
    with pytest.raises(InputError, match="gives no unit"):
        decode_compressed_depth(pack_depth(LEVELS, "", "png"))
    image = pack_depth(LEVELS, "16UC1", "rvl")
    struct.pack_into("<II", image.data, 12, 60_000, 60_000)
    with pytest.raises(InputError, match="the limit is"):
        decode_compressed_depth(image)
