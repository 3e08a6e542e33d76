from transpose_ros.ros.frame_names import POOL, FrameNames, is_fruit_frame


def test_a_fruit_keeps_its_name_and_a_freed_name_is_not_the_next_one_given():
    names = FrameNames()
    assert names.assign([7, 9], "/") == ["fruit_0", "fruit_1"]
    assert names.assign([12, 9], "/left") == ["left/fruit_2", "left/fruit_1"]


def test_a_thousand_fruit_come_and_go_within_the_pool():
    names = FrameNames()
    given = [names.assign([n, n + 1, n + 2], "") for n in range(1000)]
    assert all(len(set(each)) == 3 for each in given)
    assert len(set().union(*given)) == POOL


def test_the_pool_grows_only_to_the_largest_crowd():
    names, crowd = FrameNames(), POOL + 10
    first, second = names.assign(range(crowd), ""), names.assign(range(crowd, 2 * crowd), "")
    assert len(set(first)) == crowd
    assert set(first) == set(second)


def test_only_our_own_frames_are_recognised():
    assert all(map(is_fruit_frame, ["fruit_0", "left/fruit_12"]))
    assert not any(map(is_fruit_frame, ["fruit_bin", "grapefruit_1", "fruit_1/camera"]))
