import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from rclpy.qos import qos_profile_sensor_data

from transpose_ros.doctor.install import check_ros
from transpose_ros.doctor.live import check_live
from transpose_ros.ros.client import raw_message


def test_the_doctor_hears_a_camera_and_names_what_it_lacks(start, image, info, rgb):
    assert check_ros().level == "ok"
    node, client = start(image_qos=qos_profile_sensor_data)
    client.ask(image, info, ["fruit_poses"])
    topic = f"{node.namespace}/image"

    def examine(info, name, frame=None, seconds=2):
        with ThreadPoolExecutor(1) as thread:
            findings = thread.submit(lambda: list(check_live(name, frame, seconds)))
            while not findings.done():
                client.send(image, info, camera_pose=np.eye(4))
                client.spin_until(time.monotonic() + 0.1)
        return findings.result()

    image = raw_message(np.zeros_like(rgb))
    findings = examine(info, topic, "odom", 5)  # the node reports once a second, and only after discovery
    assert f"{node.namespace[1:]}/pose_node: tracker" in [each.part for each in findings]
    assert findings[-3][:2] == ("ok", "camera")
    assert findings[-3].text == f"{topic} gives calibrated 640x480 images in 'camera_optical', best_effort"
    assert findings[-2].level == "warning" and "the image is black" in findings[-2].text
    assert findings[-1].level == "fault" and "odom" in findings[-1].text

    assert f"no camera_info on {node.namespace}/camera_info" in examine(None, None)[-1].text
    assert any(f"remap it to one of {topic}" in each.text for each in examine(info, "/no/camera"))
