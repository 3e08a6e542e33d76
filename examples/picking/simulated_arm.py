"""An arm with a camera in a rendered scene."""

import math
from dataclasses import replace

import numpy as np
from std_msgs.msg import Header

from transpose_ros.ros import messages
from transpose_ros.ros.client import FRAME, Client, info_message, time_at
from transpose_ros.scenes.frames import photograph
from transpose_ros.scenes.moves import Move
from transpose_ros.scenes.sensor import Sensor
from transpose_ros.scenes.shading import Stage

PERIOD = 0.1  # seconds between images
SPEED = 0.2  # metres a second
SHORTEST_MOVE = 1.5  # seconds
FORGIVEN = 0.015  # metres by which the gripper may miss a fruit's centre


class SimulatedArm:
    """Publishes images and TF. Rendering is slow, so its clock moves on only once pose_node has answered."""

    def __init__(self, stage: Stage, client: Client, rng: np.random.Generator) -> None:
        self._stage, self._client, self._rng = stage, client, rng
        self._camera, self._pose = stage.scene.home.camera, stage.scene.home.pose.copy()
        self._frames = 0
        self.last_miss = math.nan  # metres from where the gripper went to the nearest fruit's true centre

    def now(self) -> float:
        return self._frames * PERIOD

    def camera_pose(self) -> np.ndarray:
        return self._pose.copy()

    def move_camera(self, pose: np.ndarray) -> None:
        seconds = max(np.linalg.norm(pose[:3, 3] - self._pose[:3, 3]) / SPEED, SHORTEST_MOVE)
        move = Move(self._pose, [(seconds, pose)])
        for time in move.times(1 / PERIOD)[1:]:
            self._pose = move.at(time)
            self._take_picture()

    def hold(self, seconds: float) -> None:
        for _ in range(round(seconds / PERIOD)):
            self._take_picture()

    def pick(self, centre: np.ndarray, diameter: float) -> bool:
        scene = self._stage.scene
        misses = [np.linalg.norm(s.fruit.pose[:3, 3] - centre) if s.fruit else math.inf for s in scene.surfaces]
        nearest = int(np.argmin(misses))
        self.last_miss = float(misses[nearest])
        if self.last_miss > FORGIVEN:
            return False
        self._stage = Stage(replace(scene, surfaces=scene.surfaces[:nearest] + scene.surfaces[nearest + 1 :]))
        return True

    def _take_picture(self) -> None:
        self._frames += 1
        rgb = photograph(self._stage, self._camera, self._pose, Sensor(), self._rng).rgb
        image, info = messages.image(Header(frame_id=FRAME), rgb), info_message(self._camera)
        self._client.ask(image, info, ["fruit_poses"], time_at(self.now()), self._pose)
