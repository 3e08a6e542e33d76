"""The node's parameters. Each is defined here, once."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterValueException, InvalidTopicNameException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.validate_topic_name import validate_topic_name

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import CROPS, MOST_CROPS
from transpose_ros.perception.species import SPECIES
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.ros.depth import SLOP

AUTO = "auto"


class Rule(NamedTuple):
    """The values that a parameter takes besides its default, in words and as a test."""

    words: str
    allows: Callable[[Any], bool]


class Definition(NamedTuple):
    default: str | float
    rule: Rule
    description: str
    live: bool = False  # may change while the node runs


def _one_of(*choices: str) -> Rule:
    return Rule(f"{AUTO}, {' or '.join(choices)}", lambda value: value in choices)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_topic(value: Any) -> bool:
    try:
        return type(value) is str and validate_topic_name(value)
    except InvalidTopicNameException:
        return False


def _is_box(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 6 and all(map(_is_number, value))


def _tracking(values: Mapping[str, Any]) -> Settings:
    """The tracker's settings from the parameters that are not at their defaults."""
    chosen = {name: value for name, value in values.items() if value != DEFINITIONS[name].default}
    diameters = {label: float(chosen[name]) for name, label in _DIAMETERS.items() if name in chosen}
    workspace = tuple(map(float, chosen["workspace"])) if "workspace" in chosen else None
    numbers = {name: float(chosen[name]) for name in _TRACKER_NUMBERS if name in chosen}
    return Settings(workspace=workspace, diameters=diameters, **numbers)


# `type` rather than isinstance, since a bool is an int.
_TEXT = Rule("a string", lambda value: type(value) is str)
_SWITCH = Rule("auto, true or false", lambda value: type(value) is bool)
_COUNT = Rule("auto or a whole number from 1", lambda value: type(value) is int and value >= 1)
_CROPS = Rule(f"a whole number from 0 to {MOST_CROPS}", lambda value: type(value) is int and 0 <= value <= MOST_CROPS)
_SHARE = Rule("auto or a number from 0 to 1", lambda value: _is_number(value) and 0 <= value <= 1)
_FRAME = Rule("a frame's name with no leading slash", lambda value: type(value) is str and not value.startswith("/"))
_TOPIC = Rule("a topic's name", _is_topic)
_WAIT = Rule("seconds from 0 to 10", lambda value: _is_number(value) and 0 <= value <= 10)
_PERIOD = Rule("seconds above 0", lambda value: _is_number(value) and value > 0)
# Settings holds the defaults and the ranges of the tracker's parameters.
_NUMBER = Rule("a number", _is_number)
_LENGTH = Rule("auto or a number", _is_number)
_BOX = Rule("an empty string or six numbers", _is_box)

_TRACKER_NUMBERS = {
    "tolerance": "Metres. A ready fruit's 95% bound is under this.",
    "min_visible": "The least visible share of a ready fruit.",
    "hand_eye_degrees": "The error in the camera's mounting angle.",
    "hand_eye_metres": "The error in the camera's mounting position.",
    "focal_error": "The error in the focal length, as a share of it.",
    "sway": "Metres by which fruit may sway.",
}
_DIAMETERS = {f"diameters.{species.name}": species.name for species in SPECIES}
_TRACKER = {
    **{
        name: Definition(getattr(Settings(), name), _NUMBER, text, live=True) for name, text in _TRACKER_NUMBERS.items()
    },
    "workspace": Definition("", _BOX, "xmin, ymin, zmin, xmax, ymax, zmax of ready fruit. Empty: anywhere.", live=True),
    **dict.fromkeys(_DIAMETERS, Definition(AUTO, _LENGTH, "The crop's mean, in metres. auto: learnt.", live=True)),
}

DEFINITIONS = {
    "model": Definition("", _TEXT, "A model folder. Empty: the shipped model."),
    "device": Definition(AUTO, _one_of("cpu", "cuda"), "Where the network runs."),
    "threads": Definition(AUTO, _COUNT, "CPU threads for the network."),
    "crops": Definition(CROPS, _CROPS, "How many fruit of each image get FusionNet's second look. 0: none."),
    "min_score": Definition(AUTO, _SHARE, "The lowest score of a reported fruit. auto: the model's own.", live=True),
    "rectified": Definition(AUTO, _SWITCH, "Whether P applies, not K and D. auto: by the topic's name.", live=True),
    "reliability": Definition(AUTO, _one_of("reliable", "best_effort"), "Of the image. auto: as its publisher."),
    "frame_id": Definition("", _TEXT, "The camera's optical frame. Empty: the image's frame.", live=True),
    "tf_prefix": Definition("", _TEXT, "Goes before the fruit's frame names. Empty: the namespace.", live=True),
    "fixed_frame": Definition("", _FRAME, "The frame of the results, in which trees stand still. Empty: the image's."),
    "max_wait": Definition(0.2, _WAIT, "How long an image waits for its TF, and for its depth image.", live=True),
    "ready_timeout": Definition(0.3, _PERIOD, "How long fruit stay ready once images stop.", live=True),
    "depth_topic": Definition("", _TOPIC, "Depth images that are aligned to the image. Empty: none."),
    "depth_slop": Definition(SLOP, _WAIT, "How far a depth image's stamp may be from the image's."),
    "gripper_mask": Definition("", _TEXT, "An image file that is white where the gripper is. Empty: none."),
    **_TRACKER,
}


class Parameters:
    """Declares the parameters on a node, and reads them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._tracking: tuple[dict[str, Any], Settings] = {}, Settings()
        node.add_on_set_parameters_callback(_check)
        for name, definition in DEFINITIONS.items():
            # With static types rclpy would refuse 1 for 1.0, and `auto` for a number.
            descriptor = ParameterDescriptor(
                description=definition.description,
                additional_constraints=definition.rule.words,
                read_only=not definition.live,
                dynamic_typing=True,
            )
            try:
                node.declare_parameter(name, definition.default, descriptor)
            except InvalidParameterValueException as error:
                raise InputError(str(error)) from error

    def get(self, name: str, otherwise: Any = None) -> Any:
        """The user's choice, or `otherwise` while the parameter is at its default."""
        value = self._node.get_parameter(name).value
        return otherwise if value == DEFINITIONS[name].default else value

    def number(self, name: str) -> float:
        return float(self._node.get_parameter(name).value)

    def tracking(self) -> Settings:
        values = {name: self._node.get_parameter(name).value for name in _TRACKER}
        if values != self._tracking[0]:
            self._tracking = values, _tracking(values)
        return self._tracking[1]


def _check(parameters: list[Parameter]) -> SetParametersResult:
    for parameter in parameters:
        if parameter.name in DEFINITIONS and (fault := _fault(parameter.name, parameter.value)):
            return SetParametersResult(successful=False, reason=f"the parameter '{parameter.name}' {fault}")
    return SetParametersResult(successful=True)


def _fault(name: str, value: Any) -> str | None:
    definition = DEFINITIONS[name]
    if value != definition.default and not definition.rule.allows(value):
        return f"must be {definition.rule.words}, not {value!r}"
    if name in _TRACKER:
        try:
            _tracking({name: value})
        except InputError as error:
            return f"is refused: {error}"
    return None
