"""Play the clip through the real node, and print what a subscriber receives: `python -m transpose_ros.ros.demo`."""

import sys
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from vision_msgs.msg import Detection3D

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.images import write_rgb
from transpose_ros.ros import clip
from transpose_ros.ros.client import IN_LOCKSTEP, WORLD, Client, NoAnswerError, image_message, info_message, time_at
from transpose_ros.ros.image import decode
from transpose_ros.ros.process import NodeProcess

_FOLDER = Path("demo_output")
_OUTPUTS = ("fruit_detections", "fruit_status", "fruit_image")
_EVERY = 10  # frames between printed lines, unless a fruit turns ready or stops being so


def main() -> None:
    info, shots = info_message(Camera.from_yaml(clip.CALIBRATION)), clip.shots()
    centres = np.vstack([shot.centres for shot in shots])
    path = np.array([shot.camera_pose[:3, 3] for shot in shots])
    travel = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1).cumsum()
    _FOLDER.mkdir(exist_ok=True)
    print(f"Starting pose_node and playing {len(shots)} rendered frames, with TF, from a camera on an arm.")
    print("Each line follows the fruit in the middle of the view. 'off' is its distance from the truth.\n")
    print("  time    moved  found  ready  fruit         range     off  state")
    was_ready: list[str] = []
    with NodeProcess(IN_LOCKSTEP) as node, Client(node, _OUTPUTS) as client:
        for number, shot in enumerate(shots):
            found, report, picture = client.ask(
                image_message(shot.path), info, _OUTPUTS, time_at(shot.stamp), shot.camera_pose
            )
            ready = sorted(status.name for status in report.status if status.level == DiagnosticStatus.OK)
            if number % _EVERY == 0 or shot is shots[-1] or ready != was_ready:
                middle = _progress(found.detections, report.status, shot.camera_pose, centres) if report.status else ""
                counts = f"{len(report.status):5}  {len(ready):5}"
                print(f"{shot.stamp:4.1f} s  {100 * travel[number]:4.0f} cm  {counts}  {middle}")
                write_rgb(_FOLDER / shot.path.name, decode(picture))
            was_ready = ready
    print(f"\nAt the end, in the frame '{WORLD}':")
    for detection, status in zip(found.detections, report.status, strict=True):
        print(_describe(detection, status, centres))
    print(f"\nThe annotated pictures of those frames are in {_FOLDER.resolve()}")


def _progress(found: list[Detection3D], statuses: list[DiagnosticStatus], pose: np.ndarray, centres: np.ndarray) -> str:
    ways = np.array([_position(detection) for detection in found]) - pose[:3, 3]
    ranges = np.linalg.norm(ways, axis=1)
    i = np.argmax(ways @ pose[:3, 2] / ranges)
    return f"{_name(found[i])}  {ranges[i]:5.2f} m  {_miss(found[i], centres)}  {statuses[i].message}"


def _describe(detection: Detection3D, status: DiagnosticStatus, centres: np.ndarray) -> str:
    (x, y, z), q = _position(detection), detection.bbox.center.orientation
    diameter = next(float(entry.value) for entry in status.values if entry.key == "diameter")
    return (
        f"  {_name(detection)} at ({x:+.3f}, {y:+.3f}, {z:+.3f}) m, {_miss(detection, centres)} off,"
        f" quaternion ({q.x:+.2f}, {q.y:+.2f}, {q.z:+.2f}, {q.w:+.2f}),"
        f" {1e3 * diameter:.0f} mm across: {status.message}"
    )


def _name(detection: Detection3D) -> str:
    return f"{detection.results[0].hypothesis.class_id} {detection.id}".ljust(10)


def _position(detection: Detection3D) -> np.ndarray:
    point = detection.bbox.center.position
    return np.array([point.x, point.y, point.z])


def _miss(detection: Detection3D, centres: np.ndarray) -> str:
    return f"{1e3 * np.linalg.norm(centres - _position(detection), axis=1).min():3.0f} mm"


if __name__ == "__main__":
    try:
        main()
    except NoAnswerError as error:
        sys.exit(str(error))
