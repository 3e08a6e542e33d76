"""From pixels to poses. Imports neither ROS nor torch."""
