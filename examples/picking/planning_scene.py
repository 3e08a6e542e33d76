"""Keep a sphere in MoveIt's planning scene for each ready fruit: `python3 planning_scene.py`.

Unmeasured: this file has never been run, since MoveIt and moveit_msgs are not among the packages of the tests.
"""

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Pose
from moveit_msgs.msg import CollisionObject, PlanningScene
from rclpy.node import Node
from shape_msgs.msg import SolidPrimitive
from vision_msgs.msg import Detection3D, Detection3DArray

MARGIN = 0.015  # metres added to each radius: pose_node's tolerance


class FruitSpheres(Node):
    """A sphere is named after its fruit's id, and goes when the fruit stops being ready."""

    def __init__(self) -> None:
        super().__init__("fruit_spheres")
        self._scene = self.create_publisher(PlanningScene, "/planning_scene", 10)
        self._ready: list[Detection3D] = []
        self._shown: set[str] = set()
        self.create_subscription(Detection3DArray, "fruit_detections_ready", self._keep, 1)
        self.create_subscription(DiagnosticArray, "fruit_status", self._update, 1)

    def _keep(self, message: Detection3DArray) -> None:
        self._ready = message.detections

    def _update(self, report: DiagnosticArray) -> None:
        diameters = {
            status.name: next(float(entry.value) for entry in status.values if entry.key == "diameter")
            for status in report.status
            if status.level == DiagnosticStatus.OK
        }
        spheres = [_sphere(each, diameters[each.id]) for each in self._ready if each.id in diameters]
        shown = {sphere.id for sphere in spheres}
        gone = [
            CollisionObject(header=report.header, id=name, operation=CollisionObject.REMOVE)
            for name in self._shown - shown
        ]
        self._shown = shown
        if spheres or gone:
            scene = PlanningScene(is_diff=True)
            scene.robot_state.is_diff = True
            scene.world.collision_objects = spheres + gone
            self._scene.publish(scene)


def _sphere(detection: Detection3D, diameter: float) -> CollisionObject:
    return CollisionObject(
        header=detection.header,
        id=f"fruit_id_{detection.id}",
        pose=detection.bbox.center,
        primitives=[SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[diameter / 2 + MARGIN])],
        primitive_poses=[Pose()],
        operation=CollisionObject.ADD,  # replaces an object of the same id
    )


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(FruitSpheres())
