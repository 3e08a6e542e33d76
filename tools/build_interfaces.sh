#!/bin/sh
# Compile the message packages that have no wheel into a virtual environment: build_interfaces.sh VENV
# Their names and fields are those of a stock install, so both talk to each other.
set -eu

prefix=$(cd "$1" && pwd)
export PATH="$prefix/bin:$PATH" AMENT_PREFIX_PATH="$prefix"
site=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for package in tf2_msgs vision_msgs; do
    echo "Compiling $package"
    cmake -S "$(dirname "$0")/interfaces/$package" -B "$scratch/$package" -Wno-dev --log-level=ERROR \
        -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_PREFIX_PATH="$prefix" \
        -DPython3_EXECUTABLE="$prefix/bin/python" -DPYTHON_INSTALL_DIR="$site" >/dev/null
    cmake --build "$scratch/$package" --target install --parallel "$(nproc)" >/dev/null
done
