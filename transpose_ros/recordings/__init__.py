"""Bags and videos through the pipeline, with no ROS running or installed."""
