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
