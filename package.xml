<?xml version="1.0"?>
<package format="3">
  <name>transpose_ros</name>
  <version>0.1.0</version>
  <description>6D poses of fruit from one RGB camera, for picking robots.</description>
  <maintainer email="maintainers@users.noreply.transposeros.example">Transposeros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- The libraries outside ROS come from requirements.txt: see docs/install.md. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
