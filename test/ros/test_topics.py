import pytest

from transpose_ros.ros import topics


@pytest.mark.parametrize(
    ("image", "info", "rectified", "compressed"),
    [
        ("/image", "/camera_info", False, False),
        ("/camera/color/image_raw", "/camera/color/camera_info", False, False),
        ("/camera/image_rect_color", "/camera/camera_info", True, False),
        ("/zed/rgb/rect/image", "/zed/rgb/rect/camera_info", True, False),
        ("/direct/image_corrected", "/direct/camera_info", False, False),
        ("/depth/image/compressedDepth", "/depth/camera_info", False, True),
        ("/camera/image_rect/compressed", "/camera/camera_info", True, True),
    ],
)
def test_what_a_name_says(image, info, rectified, compressed):
    assert topics.camera_info_beside(image) == info
    assert topics.is_rectified(image) == rectified
    assert topics.is_compressed(image) == compressed
