"""Play the clip through the real node, and print what a subscriber receives: `python -m transpose_ros.ros.demo`."""

import sys
from pathlib import Path

from vision_msgs.msg import Detection3D

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.images import write_rgb
from transpose_ros.ros import clip
from transpose_ros.ros.client import Client, NoAnswerError, image_message, info_message
from transpose_ros.ros.image import decode
from transpose_ros.ros.process import NodeProcess

_FOLDER = Path("demo_output")
_OUTPUTS = ("fruit_detections", "fruit_image")


def main() -> None:
    info = info_message(Camera.from_yaml(clip.CALIBRATION))
    _FOLDER.mkdir(exist_ok=True)
    print(f"Starting pose_node and playing {len(clip.IMAGES)} rendered frames. Positions: x right, y down, z forward.")
    with NodeProcess() as node, Client(node, _OUTPUTS) as client:
        for path in clip.IMAGES:
            found, picture = client.ask(image_message(path), info, _OUTPUTS)
            print(f"\n{path.name}: {len(found.detections)} fruit in the frame '{found.header.frame_id}'")
            for detection in found.detections:
                print(_describe(detection))
            write_rgb(_FOLDER / path.name, decode(picture))
    print(f"\nThe annotated pictures are in {_FOLDER.resolve()}")


def _describe(detection: Detection3D) -> str:
    (result,) = detection.results
    p, q = result.pose.pose.position, result.pose.pose.orientation
    return (
        f"  {result.hypothesis.class_id:8} score {result.hypothesis.score:.2f}"
        f"  position ({p.x:+.3f}, {p.y:+.3f}, {p.z:+.3f}) m, z +/- {result.pose.covariance[14] ** 0.5:.3f}"
        f"  quaternion ({q.x:+.2f}, {q.y:+.2f}, {q.z:+.2f}, {q.w:+.2f})"
    )


if __name__ == "__main__":
    try:
        main()
    except NoAnswerError as error:
        sys.exit(str(error))
