import threading

import pytest
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.client import time_at
from transpose_ros.ros.inbox import Inbox


def test_only_the_newest_image_is_taken_and_only_once():
    inbox = Inbox()
    inbox.put_info("info")
    for image in ("first", "second", "third"):
        inbox.put_image(image)
    assert inbox.take(0) == "third"
    assert inbox.take(0) is None
    assert (inbox.received, inbox.dropped) == (3, 2)


def test_an_image_waits_for_the_first_calibration():
    inbox = Inbox()
    inbox.put_image("image")
    assert inbox.take(0) is None
    inbox.put_info("info")
    assert inbox.take(0) == "image"


def test_a_new_size_is_not_paired_with_the_old_modes_calibration():
    inbox, large, small = Inbox(), CameraInfo(width=640, height=480), CameraInfo(width=320, height=240)
    inbox.put_info(large)
    assert inbox.info_for((640, 480), time_at(1), 0) is large
    threading.Timer(0.05, inbox.put_info, [small]).start()
    assert inbox.info_for((320, 240), time_at(2), 60) is small
    with pytest.raises(InputError, match="the image is 640x480, camera_info 320x240"):
        inbox.info_for((640, 480), time_at(3), 0)
    assert inbox.info_for((640, 480), time_at(4), 0) is small  # a mismatch that lasts is a scaled image
    inbox.put_info(paired := CameraInfo(header=Header(stamp=time_at(5)), width=1280, height=960))
    assert inbox.info_for((640, 480), time_at(5), 0) is paired
