cmake_minimum_required(VERSION 3.21)
project(vision_msgs)
include(../generate.cmake)
