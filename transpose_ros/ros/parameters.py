"""The node's parameters. Each is defined here, once."""

import math
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterValueException, InvalidTopicNameException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.validate_topic_name import validate_topic_name

from transpose_ros.perception.colours import COLOURS
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import CROPS, MOST_CROPS
from transpose_ros.perception.species import SPECIES
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.perception.wanted import Wanted
from transpose_ros.ros import stereo
from transpose_ros.ros.depth import SLOP
from transpose_ros.ros.parameter_files import unused_sections

AUTO = "auto"
_NEAR_MISS = 0.8  # difflib's ratio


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
    return Rule(f"{', '.join([AUTO, *choices[:-1]])} or {choices[-1]}", lambda value: value in choices)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_topic(value: Any) -> bool:
    try:
        return type(value) is str and validate_topic_name(value)
    except InvalidTopicNameException:
        return False


def _is_box(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 6 and all(map(_is_number, value))


def _choices(chosen: Mapping[str, Any]) -> tuple[Settings, Wanted]:
    """From the parameters that are not at their defaults."""
    diameters = {name.removeprefix(_DIAMETERS): float(chosen[name]) for name in chosen if name.startswith(_DIAMETERS)}
    workspace = tuple(map(float, chosen["workspace"])) if "workspace" in chosen else None
    numbers = {name: float(chosen[name]) for name in _TRACKER_NUMBERS if name in chosen}
    wanted = Wanted(**{name: chosen[name] for name in _WANTED if name in chosen})
    return Settings(workspace=workspace, diameters=diameters, **numbers), wanted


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
# Settings and Wanted hold the defaults and the ranges of their parameters.
_NUMBER = Rule("a number", _is_number)
_LENGTH = Rule("auto or a number", _is_number)
_LIMIT = Rule("an empty string or a number", _is_number)
_NAMES = Rule("a name or a list of names", lambda value: isinstance(value, Sequence))
_BOX = Rule("an empty string or six numbers", _is_box)

_TRACKER_NUMBERS = {
    "tolerance": "Metres. A ready fruit's 95% bound is under this.",
    "min_visible": "The least visible share of a ready fruit.",
    "hand_eye_degrees": "The error in the camera's mounting angle.",
    "hand_eye_metres": "The error in the camera's mounting position.",
    "focal_error": "The error in the focal length, as a share of it.",
    "sway": "Metres by which fruit may sway.",
}
_DIAMETERS = "diameters."
_DIAMETER = Definition(AUTO, _LENGTH, "The crop's mean, in metres. auto: learnt.", live=True)
_TRACKER = {
    **{
        name: Definition(getattr(Settings(), name), _NUMBER, text, live=True) for name, text in _TRACKER_NUMBERS.items()
    },
    "workspace": Definition("", _BOX, "xmin, ymin, zmin, xmax, ymax, zmax of ready fruit. Empty: anywhere.", live=True),
    **{_DIAMETERS + species.name: _DIAMETER for species in SPECIES},
}
_WANTED = {
    "classes": Definition("", _NAMES, "The classes to report. Empty: all.", live=True),
    "min_diameter": Definition("", _LIMIT, "Metres. No smaller fruit is ready. Empty: no limit.", live=True),
    "max_diameter": Definition("", _LIMIT, "Metres. No larger fruit is ready. Empty: no limit.", live=True),
    "colours": Definition("", _NAMES, f"The colours to report, of {', '.join(COLOURS)}. Empty: all.", live=True),
    "min_colour_share": Definition(Wanted.min_colour_share, _NUMBER, "The share of the skin in those.", live=True),
}

DEFINITIONS = {
    "model": Definition("", _TEXT, "A model folder. Empty: the shipped model."),
    "device": Definition(AUTO, _one_of("cpu", "cuda", "tensorrt"), "Where the network runs."),
    "threads": Definition(AUTO, _COUNT, "CPU threads for the network."),
    "crops": Definition(CROPS, _CROPS, "How many fruit of each image get FusionNet's second look. 0: none."),
    "min_score": Definition(AUTO, _SHARE, "The lowest score of a reported fruit. auto: the model's own.", live=True),
    "rectified": Definition(AUTO, _SWITCH, "Whether P applies, not K and D. auto: by the topic's name.", live=True),
    "stereo_frame": Definition(AUTO, _one_of(*stereo.FRAMES), "The frame that a rectified image names.", live=True),
    "compressed": Definition(AUTO, _SWITCH, "Whether the image is a CompressedImage. auto: by the topic's name."),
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
    **_WANTED,
}


class Parameters:
    """Declares the parameters on a node, and keeps their values at hand for every frame."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._definitions: dict[str, Definition] = {}
        self._classes: list[str] | None = None  # the model's, once it is loaded
        self._chosen: dict[str, Any] = {}  # the values that are not defaults
        self._choices = _choices({})
        self.ignored: list[str] = []  # what the user set in vain, as sentences
        node.add_on_set_parameters_callback(self._change)
        for name, definition in DEFINITIONS.items():
            self._declare(name, definition)

    def complete(self, classes: list[str], files: Sequence[Path]) -> None:
        """Give each of the model's classes its diameter, refuse any other class, and look for what was set in vain."""
        self._classes = classes
        for name in classes:
            if _DIAMETERS + name not in self._definitions:
                self._declare(_DIAMETERS + name, _DIAMETER)
        self._choices[1].require_classes(classes)
        for path in files:
            self.ignored += unused_sections(path, self._node.get_fully_qualified_name(), self._definitions)
        # rclpy drops an override that nobody declares, and has no public list of them.
        unknown = [name for name in self._node._parameter_overrides if not self._node.has_parameter(name)]
        self.ignored += [self._stranger(name, classes) for name in unknown]
        for text in self.ignored:
            self._node.get_logger().warning(text)

    def get(self, name: str, otherwise: Any = None) -> Any:
        """The user's choice, or `otherwise` while the parameter is at its default."""
        return self._chosen.get(name, otherwise)

    def number(self, name: str) -> float:
        return float(self.get(name, self._definitions[name].default))

    def choices(self) -> tuple[Settings, Wanted]:
        return self._choices

    def _stranger(self, name: str, classes: list[str]) -> str:
        """A slip of the pen is refused. Any other name may be for another node that shares the file."""
        if name.startswith(_DIAMETERS.rstrip(".")):
            known = ", ".join(_DIAMETERS + each for each in classes)
            raise InputError(f"there is no parameter '{name}'; this model's classes have {known}")
        if meant := get_close_matches(name.lower().strip(), [*self._definitions, "use_sim_time"], 1, _NEAR_MISS):
            raise InputError(f"there is no parameter '{name}': did you mean '{meant[0]}'?")
        if name in ("image", "camera_info", "image_topic", "camera_info_topic"):
            raise InputError(
                f"there is no parameter '{name}': remap the topic, with -r {name.removesuffix('_topic')}:="
            )
        return f"there is no parameter '{name}', so it is ignored: `ros2 param list` shows those that there are"

    def _declare(self, name: str, definition: Definition) -> None:
        # With static types rclpy would refuse 1 for 1.0, and `auto` for a number.
        descriptor = ParameterDescriptor(
            description=definition.description,
            additional_constraints=definition.rule.words,
            read_only=not definition.live,
            dynamic_typing=True,
        )
        self._definitions[name] = definition
        try:
            self._node.declare_parameter(name, definition.default, descriptor)
        except InvalidParameterValueException as error:
            raise InputError(str(error)) from error

    def _change(self, changes: list[Parameter]) -> SetParametersResult:
        """Keeps what it accepts, since Humble has no callback after a change. rclpy's own checks come first."""
        ours, chosen = [each for each in changes if each.name in self._definitions], dict(self._chosen)
        for each in ours:
            definition = self._definitions[each.name]
            # A file's [] arrives as None. Later on, None would delete the parameter.
            empty_list = each.value is None and definition.rule in (_NAMES, _BOX) and self._classes is None
            if each.value == definition.default or empty_list:
                chosen.pop(each.name, None)
            elif definition.rule.allows(each.value):
                chosen[each.name] = each.value
            else:
                quote = ": put it in quotes" if definition.rule in (_TEXT, _FRAME) and _is_number(each.value) else ""
                return _refusal([each], f"must be {definition.rule.words}, not {each.value!r}{quote}")
        try:
            choices = _choices(chosen)
            if self._classes is not None:
                choices[1].require_classes(self._classes)
        except InputError as error:
            return _refusal(ours, f"is refused: {error}")
        self._chosen, self._choices = chosen, choices
        return SetParametersResult(successful=True)


def _refusal(parameters: list[Parameter], fault: str) -> SetParametersResult:
    names = " with ".join(f"'{each.name}'" for each in parameters)
    return SetParametersResult(successful=False, reason=f"the parameter {names} {fault}")
