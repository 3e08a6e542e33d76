import pytest

from transpose_ros.perception.errors import InputError
from transpose_ros.recordings.selection import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, TF, Request, Topics, select

ONE = {"/arm/image_raw/compressed": COMPRESSED_IMAGE, "/arm/camera_info": CAMERA_INFO}
TWO = ONE | {"/mast/image": IMAGE}


def test_the_only_image_is_found_with_its_calibration_and_its_own_robots_tf():
    types = TWO | dict.fromkeys(["/tf", "/arm/tf_static", "/other/tf"], TF)
    assert select(types, Request(depth="mast/image", fixed_frame="odom")) == Topics(
        "/arm/image_raw/compressed", "/arm/camera_info", "/mast/image", ["/tf"], ["/arm/tf_static"]
    )


@pytest.mark.parametrize(
    ("types", "asked", "words"),
    [
        ({"/tf": TF}, Request(), "no images to track. Its topics: /tf"),
        (TWO, Request(), "/arm/image_raw/compressed, /mast/image. Choose one with --image"),
        (TWO, Request(image="/typo"), "no images on /typo.*/mast/image"),
        (TWO, Request(image="/mast/image"), "no calibration on /mast/camera_info.*/arm/camera_info.*--camera"),
        (ONE, Request(depth="/arm/depth"), "no depth images on /arm/depth"),
        (ONE, Request(fixed_frame="odom"), "no /tf"),
    ],
)
def test_a_choice_that_cannot_be_made_says_what_there_is(types, asked, words):
    with pytest.raises(InputError, match=words):
        select(types, asked)
