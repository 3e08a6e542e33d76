"""The node's parameters. Each is defined here, once."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from transpose_ros.perception.errors import InputError

AUTO = "auto"


class Rule(NamedTuple):
    """The values that a parameter takes besides its default, in words and as a test."""

    words: str
    allows: Callable[[Any], bool]


class Definition(NamedTuple):
    default: str
    rule: Rule
    description: str
    live: bool = False  # may change while the node runs


def _one_of(*choices: str) -> Rule:
    return Rule(f"{AUTO}, {' or '.join(choices)}", lambda value: value in choices)


# `type` rather than isinstance, since a bool is an int.
_TEXT = Rule("a string", lambda value: type(value) is str)
_SWITCH = Rule("auto, true or false", lambda value: type(value) is bool)
_COUNT = Rule("auto or a whole number from 1", lambda value: type(value) is int and value >= 1)
_SHARE = Rule("auto or a number from 0 to 1", lambda value: type(value) in (int, float) and 0 <= value <= 1)

DEFINITIONS = {
    "model": Definition("", _TEXT, "A model folder. Empty: the shipped model."),
    "device": Definition(AUTO, _one_of("cpu", "cuda"), "Where the network runs."),
    "threads": Definition(AUTO, _COUNT, "CPU threads for the network."),
    "min_score": Definition(AUTO, _SHARE, "The lowest score of a reported fruit. auto: the model's own.", live=True),
    "rectified": Definition(AUTO, _SWITCH, "Whether P applies, not K and D. auto: by the topic's name.", live=True),
    "reliability": Definition(AUTO, _one_of("reliable", "best_effort"), "Of the image. auto: as its publisher."),
    "frame_id": Definition("", _TEXT, "The camera's optical frame. Empty: the image's frame.", live=True),
    "tf_prefix": Definition("", _TEXT, "Goes before the fruit's frame names. Empty: the namespace.", live=True),
}


class Parameters:
    """Declares the parameters on a node, and reads them."""

    def __init__(self, node: Node) -> None:
        self._node = node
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


def _check(parameters: list[Parameter]) -> SetParametersResult:
    for parameter in parameters:
        definition = DEFINITIONS.get(parameter.name)
        if definition and parameter.value != definition.default and not definition.rule.allows(parameter.value):
            reason = f"the parameter '{parameter.name}' must be {definition.rule.words}, not {parameter.value!r}"
            return SetParametersResult(successful=False, reason=reason)
    return SetParametersResult(successful=True)
