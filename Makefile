# Both `make demo` and `make test` set up .venv first. They need Python 3.10 to 3.14 with its headers, and g++.
# ONNX Runtime and rclpy have no build for 3.15 yet, so the version in .python-version goes before the system's.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
PACKAGING := setup.py package.xml requirements.txt

# .venv holds a ROS of its own, which must not mix with one that the shell has sourced.
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH PYTHONPATH RMW_IMPLEMENTATION
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: demo pick test lint bench fuzz soak
.NOTPARALLEL:

demo: .venv/.runtime
	$(BIN)/python -m transpose_ros.ros.demo

pick: .venv/.render
	$(BIN)/python examples/picking/simulate.py

# On a busy machine, torch's threads would spin for each other and take ten times as long.
test: .venv/.extras
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest

lint: .venv/.extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.runtime
	$(BIN)/transpose bench --node

fuzz: .venv/.runtime
	$(BIN)/python -m transpose_ros.ros.fuzz

soak: .venv/.runtime
	$(BIN)/python -m transpose_ros.ros.soak

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.ros: tools/ros-wheels.txt tools/build_interfaces.sh $(shell find tools/interfaces -type f) | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement tools/ros-wheels.txt
	tools/build_interfaces.sh .venv
	@touch $@

.venv/.runtime: $(PACKAGING) | .venv/.ros
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.render: $(PACKAGING) | .venv/.ros
	$(BIN)/pip install --quiet --editable '.[render]'
	@touch $@ .venv/.runtime

.venv/.extras: $(PACKAGING) | .venv/.ros
	$(BIN)/pip install --quiet --editable '.[recordings,render,train,dev]'
	@touch $@ .venv/.runtime .venv/.render
