"""Start pose_node, and RViz if asked."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

CONFIG = PathJoinSubstitution([FindPackageShare("transpose_ros"), "config"])
PARAMETERS = {
    "fixed_frame": "A frame in which trees stand still, such as base_link or odom",
    "depth_topic": "Depth images that are aligned to the image",
    "device": "auto, cpu, cuda or tensorrt",
    "model": "A model folder, such as one from `transpose teach`",
    "classes": "The classes to report, with commas between",
    "colours": "The colours to report, with commas between",
}


def pose_node(context: LaunchContext) -> list[Node]:
    # An argument left unset must not hide the parameter file's value.
    given = {name: LaunchConfiguration(name).perform(context) for name in PARAMETERS}
    overrides = [{name: value} for name, value in given.items() if value]
    # Given a missing file, launch_ros only warns, and the node would start on its defaults.
    params_file = Path(LaunchConfiguration("params_file").perform(context)).expanduser().resolve(strict=True)
    return [
        Node(
            package="transpose_ros",
            executable="pose_node",
            # With a name, the arguments are keyed by it. Under /** they would lose to a file's section for this node.
            name="pose_node",
            namespace=LaunchConfiguration("namespace"),
            parameters=[params_file, *overrides],
            remappings=[("image", LaunchConfiguration("image"))],
            output="screen",
        )
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("image", default_value="image", description="Image topic, beside its camera_info"),
            DeclareLaunchArgument("namespace", default_value="", description="Namespace of the node and its outputs"),
            *(
                DeclareLaunchArgument(name, default_value="", description=f"{meaning}; unset: as in params_file")
                for name, meaning in PARAMETERS.items()
            ),
            DeclareLaunchArgument(
                "params_file",
                default_value=PathJoinSubstitution([CONFIG, "pose_node.yaml"]),
                description="YAML file of the node's parameters",
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="Also start RViz"),
            OpaqueFunction(function=pose_node),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=LaunchConfiguration("namespace"),
                arguments=["-d", PathJoinSubstitution([CONFIG, "pose.rviz"])],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
